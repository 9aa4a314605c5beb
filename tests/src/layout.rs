//! The variables and files through which a check and its subjects talk.

use std::path::{Path, PathBuf};

/// Holds the path of the sandbox's `outside` directory.
pub(crate) const OUTSIDE_VARIABLE: &str = "SUBJECT_OUTSIDE";

/// Holds the number that tells a run's marks from those of other runs in the sandbox. A process id
/// would not do, as a subject with `isolate` has a process of its own.
pub(crate) const RUN_VARIABLE: &str = "SUBJECT_RUN";

pub(crate) fn log_file(outside: &Path) -> PathBuf {
    outside.join("log")
}

pub(crate) fn sessions_dir(outside: &Path) -> PathBuf {
    outside.join("sessions")
}

/// The file that a subject creates when it reaches `point`.
pub(crate) fn mark_file(outside: &Path, run: usize, point: &str) -> PathBuf {
    outside.join(format!("{run}.{point}"))
}

/// The file that a check creates to let subjects go on from `point`.
pub(crate) fn resume_file(outside: &Path, run: usize, point: &str) -> PathBuf {
    outside.join(format!("{run}.{point}.resume"))
}
