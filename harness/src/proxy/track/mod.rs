//! Sends a call on a manager's own, tracked method to the test that it is for.
//!
//! A proxy knows its test, and a tracked method knows only its `self`. So it looks for a proxy of
//! that very instance, and from there on it is an ordinary [`Call`](super::Call).
//!
//! | File | Job |
//! |---|---|
//! | `receiver` | Whether a method's `self` is a proxy's manager |
//! | `registry` | The proxies that running tests hold |
//! | `unheld` | The creates of tests that hold none, for the audit to name |
//! | `route` | Which proxy gets a call, if any |
//! | `tracked` | The stages that generated code drives |

mod receiver;
pub(super) mod registry;
mod route;
mod tracked;
pub(super) mod unheld;

pub(super) use self::receiver::AnyManager;
pub use self::receiver::{DeclaredCloses, Level, Levels, Place, Receiver};
pub use self::route::TrackedMethod;
pub use self::tracked::{Refused, Stopped, Tracked};
