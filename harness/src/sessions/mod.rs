//! Who owns which session, and how it is closed.
//!
//! Each manager *instance* has one ledger for each kind of session. A test that calls the manager has an
//! *account* in it. Proxies and tracked methods are two ways to the same account.
//!
//! From the bottom up:
//!
//! | File | Job |
//! |---|---|
//! | `id` | An id without its type |
//! | `method`, `block` | What the macros say about a method, and about a tracked manager |
//! | `place`, `borrow` | Whether a value is a certain manager, and how to call it then |
//! | `ledger/` | Who owns which session, as a state machine without I/O |
//! | `torn_down` | The ids that teardowns have closed |
//! | `books`, `instance` | A ledger with its journal, and the manager that it belongs to |
//! | `registry`, `unnamed`, `unplaced`, `early` | The instances that the harness has been given, and the others |
//! | `account`, `injection` | One test's side of one manager |
//! | `rivals`, `enclosing` | Others' creates in flight, and the calls around the running code |
//! | `hooks`, `verify`, `cleanup` | The user's close, the check that it has closed, and the rules by which teardown calls it |
//! | `teardown`, `describe` | What the scope asks of an account when its test ends |
//! | `creator`, `strays`, `audit`, `external/`, `stand_in` | Sessions that no running test owns |
//! | `call/` | The protocol of one call. `call/late` says what becomes of a create during teardown |
//! | `naming` | `shared = …`, fixtures and `Scope::manage` |
//! | `unit_only` | A `track` that the tests cannot see |

mod account;
mod audit;
mod block;
mod books;
mod borrow;
mod call;
mod cleanup;
mod creator;
mod describe;
mod early;
mod enclosing;
mod external;
mod hooks;
mod id;
#[warn(missing_docs, missing_debug_implementations)]
mod injection;
mod instance;
mod ledger;
mod method;
mod naming;
mod place;
mod registry;
mod rivals;
mod stand_in;
mod strays;
mod teardown;
mod torn_down;
mod unit_only;
mod unnamed;
mod unplaced;
mod verify;

pub(crate) use self::account::{Account, ProxyHooks, Seat, View};
pub(crate) use self::audit::Audit;
pub use self::block::{
    Access, Block, Callbacks, CloseFn, ExistsFn, Lines, Question, QuestionFn, Registered, Subject,
};
pub(crate) use self::books::Books;
pub use self::borrow::{borrow, locate, without_lock};
pub(crate) use self::call::adopt;
pub use self::call::{BuiltCall, Call, EagerCall, Pause, Refused, Shield, Stopped};
pub(crate) use self::enclosing::seeing_everything;
pub use self::enclosing::{OwnMethod, seeing_everything_now};
pub use self::external::External;
pub(crate) use self::external::{Secret, sweep};
pub(crate) use self::hooks::SharedView;
pub(crate) use self::id::{Borrowed, Key};
pub use self::id::{Id, SessionId};
pub use self::injection::{ErrorType, Injected, Injection, InjectionTarget};
pub(crate) use self::instance::Keeper;
pub use self::instance::Pointer;
pub(crate) use self::method::Invocation;
pub use self::method::{CloseKind, Creates, Declarer, Ids, Method, Role, Tracked};
pub use self::naming::{Building, start_fixture, start_global};
pub(crate) use self::naming::{
    Naming, name_fixture_that_is_a_handle, name_shared, start_globals, starting,
};
pub use self::place::{Level, Levels, Place, Receiver};
pub(crate) use self::registry::{Named, shared_manager_used_by};
pub(crate) use self::stand_in::StandIn;
pub(crate) use self::strays::check_at_exit as check_strays_at_exit;
pub(crate) use self::unit_only::blind_check;
pub use self::unit_only::note_unit_only_track;
pub(crate) use self::unnamed::take_over_earlier_sessions;
