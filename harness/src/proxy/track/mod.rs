//! Sends a call on a manager's own, tracked method to the test that it is for.
//!
//! A proxy knows its test, and a tracked method knows only its `self`. So it looks for a proxy of
//! that very instance, and from there on it is an ordinary [`Call`](super::Call).
//!
//! | File | Job |
//! |---|---|
//! | `receiver` | Whether a method's `self` is a proxy's manager |
//! | `registry` | The proxies that running tests hold |
//! | `method` | What `track` says about a method |
//! | `creators` | The creates of tests that hold none, for the audit to name |
//! | `unheld` | A call that no proxy gets, and what the ledgers learn from it |
//! | `refusal` | How a refused call returns to a caller that must not unwind |
//! | `route` | Which proxy gets a call, if any |
//! | `tracked` | The stages that generated code drives |

pub(super) mod creators;
mod method;
mod receiver;
mod refusal;
pub(super) mod registry;
mod route;
mod tracked;
mod unheld;

pub use self::method::TrackedMethod;
pub(super) use self::receiver::AnyManager;
pub use self::receiver::{DeclaredCloses, Level, Levels, Place, Receiver};
pub use self::refusal::Stopped;
pub use self::tracked::Tracked;
