//! What a failing test prints: plain data, its wording, and its bounds.

mod block;
mod bounded;
pub(crate) mod callers;
mod failure;
mod remedy;
mod session;
mod timeline;

pub(crate) use self::block::{Excerpt, OUTPUT_LINES, Report, SESSIONS};
pub(crate) use self::bounded::Bounded;
pub(crate) use self::failure::{Failure, Loss, Spawned, StepError, StepFailure};
pub(crate) use self::remedy::{OutOfReach, STRAY_CURES};
pub use self::session::EventKind;
pub(crate) use self::session::{Fate, Refusal, SessionRow, Site, session_name};
pub(crate) use self::timeline::{EVENTS, Timeline};
