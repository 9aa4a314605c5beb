//! Proxies: a test's own view of a manager.
//!
//! From the bottom up:
//!
//! | File | Job |
//! |---|---|
//! | `ledger/` | Who owns which session, as a state machine without I/O |
//! | `manager_state` | A manager's ledger and journal, which all of its proxies share |
//! | `state` | One test's side of one manager. It knows the type of the id, and no other |
//! | `rivals` | Other tests' creates, which may have been given an id that this test knows |
//! | `session_cleanup`, `cleanup`, `describe` | How that test's sessions are torn down, and shown in its report |
//! | `method`, `enclosing` | A method's roles, and the call that the running code is part of |
//! | `call/` | The protocol of one call. What a role does at run time is there |
//! | `track/` | How a call on the manager itself finds its test's `state`, and becomes such a call |
//! | `definition` | What `#[session_proxy]` declares, and the handle that ties it to a `state` |
//! | `per_test`, `shared` | The two lives that a manager can have |
//! | `audit`, `sweep` | Sessions that no test created, and those that a dead run left |
//! | `public`, `exclusive`, `injection` | What users name |

mod audit;
mod call;
mod cleanup;
mod definition;
mod describe;
mod enclosing;
#[warn(missing_docs, missing_debug_implementations)]
mod exclusive;
mod external;
#[warn(missing_docs, missing_debug_implementations)]
mod injection;
mod ledger;
mod manager_state;
mod method;
mod per_test;
#[warn(missing_docs, missing_debug_implementations)]
mod public;
mod rivals;
mod session_cleanup;
mod shared;
mod state;
mod sweep;
mod track;

pub use self::call::{BuiltCall, Call, EagerCall, Pause, Refused, Shield};
pub use self::definition::{
    AbsentRoles, Audit, Cleanup, Declared, Exists, Handle, OwnsAll, SharedSlot, Sharing, Shutdown,
};
pub use self::exclusive::Exclusive;
pub use self::external::External;
pub use self::injection::{ErrorType, Injected, Injection, InjectionTarget};
pub use self::ledger::{CloseKind, Creates, SessionId};
pub use self::method::{Ids, Method};
pub use self::per_test::set_up_per_test;
pub use self::public::{Event, Proxy};
pub use self::shared::{declare_needs, set_up_shared};
pub use self::track::{
    DeclaredCloses, Level, Levels, Place, Receiver, Stopped, Tracked, TrackedMethod,
};
