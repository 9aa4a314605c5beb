//! Running a stock libtest binary, with nothing but its stable flags.
//!
//! An [`Invocation`] runs the binary once, and returns a [`Trial`]. That holds a [`Verdict`] for
//! each test that ended, and an [`Incident`] if the binary as a whole ended badly.

mod ignored;
mod incident;
mod invocation;
mod log;
mod teardown;
mod trial;

pub use self::ignored::IgnoredTests;
pub use self::incident::Incident;
pub use self::invocation::{HangTimeout, Invocation, JITTER_VAR, threads_flag};
pub use self::log::Verdict;
pub use self::trial::Trial;
