//! What outlives a process, on disk: project dirs, journals, and the queue for locks.

pub(crate) mod board;
mod ended_runs;
pub(crate) mod journal;
pub(crate) mod late_errors;
pub(crate) mod layout;
pub mod leftovers;
pub(crate) mod lock_file;
pub(crate) mod remove;
pub(crate) mod runs;
mod sweeps;
