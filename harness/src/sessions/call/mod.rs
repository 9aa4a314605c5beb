//! The protocol of one call on a manager, through a proxy or of a tracked method.
//!
//! | Stage | Method of [`Call`] | What happens |
//! |---|---|---|
//! | Route | `through_proxy`, `tracked` | The call is given to a test, or to none |
//! | Admit | `admit` | Exclusivity is checked, injected faults fire, another test's id is refused, and a create or close is entered in the ledger as in flight |
//! | Run | `run` | The manager's method runs with the test's scope current |
//! | Record | `succeeded` | The ledger and the journal learn the result |
//! | Cut | `keep_own` | A listing loses other tests' sessions |
//! | Leave | `leave` | A close is verified, a listing waits for what it could not decide, and the result waits at an injected `hold_after` |
//!
//! Dropping a `Call` before `succeeded` records that it failed, so a panic or a cancellation needs
//! no stage of its own. A sync method uses the `_blocking` forms.
//!
//! The macro only describes the method in a `Method`, and calls the stages in order. It cannot
//! hand over closures instead, because an `id` expression may read an argument that the call itself
//! has borrowed mutably.
//!
//! | File | Job |
//! |---|---|
//! | `protocol`, `eager`, `shield` | What generated code drives |
//! | `route` | Whose call it is |
//! | `for_test`, `admit` | A call for a test |
//! | `for_nobody` | A call for no test, and what the ledger learns from it |
//! | `late` | A create that comes after the body has ended |
//! | `repeat` | A close that comes after teardown's |
//! | `create`, `close`, `listing` | What each role does |
//! | `refusal` | How a call is kept from the manager |

mod admit;
mod close;
mod create;
mod eager;
mod for_nobody;
mod for_test;
mod late;
mod listing;
mod protocol;
mod refusal;
mod repeat;
mod route;
mod shield;

pub(crate) use self::create::adopt;
pub use self::eager::{BuiltCall, EagerCall};
pub use self::for_test::Pause;
pub use self::protocol::Call;
pub use self::refusal::{Refused, Stopped};
pub use self::shield::Shield;
