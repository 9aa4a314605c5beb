//! What one test owns, and how that is undone.
//!
//! [`Scope`] is a handle on parts that know nothing of it, and that each own their methods:
//!
//! | Part | Keeps |
//! |---|---|
//! | `seal` | Whether the body has ended |
//! | `cleanups` | What must be undone, in order |
//! | `sessions` | The managers on which it has sessions, and its creates in flight |
//! | `fixture_set` | The instance of each fixture |
//! | `tasks` | The tasks and threads that are running |
//! | `diagnostics` | Failures, and all else that a report shows |
//! | `time` | The test's clock, and the state of tokio's |
//!
//! The scope knows no resource. Each pushes a [`Step`](crate::supervisor::Step), and a session an
//! [`Undo`] that becomes one.

mod cleanups;
mod current;
mod diagnostics;
mod early_cleanup;
mod extensions;
mod fixture;
mod fixture_set;
mod handle;
mod late;
mod leak_grace;
#[cfg(feature = "tracing")]
mod log_capture;
mod names;
mod needs;
mod observer;
mod on_failure;
mod outcome;
mod panic_log;
mod seal;
mod sessions;
mod spawn;
mod tasks;
mod teardown;
mod time;

pub(crate) use self::cleanups::{Cleanups, Group, Undo};
pub(crate) use self::current::{Caller, Privilege};
pub(crate) use self::diagnostics::{Awaited, AwaitedGuard, Diagnostics};
pub(crate) use self::early_cleanup::clean_up_early;
pub use self::fixture::Fixture;
pub use self::fixture_set::DropOrder;
pub use self::handle::Scope;
pub(crate) use self::handle::ScopeConfig;
pub(crate) use self::leak_grace::LeakGrace;
pub(crate) use self::names::tests_named_in;
pub use self::needs::Needs;
pub(crate) use self::observer::{judge_suspects, observe_panic};
pub(crate) use self::on_failure::OnFailure;
pub use self::outcome::Outcome;
pub use self::panic_log::TaskPanics;
pub(crate) use self::sessions::{OwnedSessions, Timing};
pub(crate) use self::spawn::{LateCreate, is_in_spawned_task};
pub use self::spawn::{Task, Thread};
pub(crate) use self::teardown::Teardown;
pub(crate) use self::time::Stamp;
