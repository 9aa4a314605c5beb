use std::io;
use std::path::PathBuf;

/// Why a request to the store failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No active session has this id.
    #[error("session {0} is not active")]
    NotActive(String),
    /// No saved session has this id.
    #[error("session {0} is not saved")]
    NotSaved(String),
    /// The listing has no such position.
    #[error("the listing has no entry {0}")]
    NoSuchEntry(usize),
    /// The session's project directory is gone.
    #[error("the project directory {} no longer exists", .0.display())]
    ProjectGone(PathBuf),
    /// There is no home directory to keep sessions in.
    #[error("HOME is not set")]
    NoHome,
    /// The sessions directory cannot be used, or a file in it is damaged.
    #[error(transparent)]
    Io(#[from] io::Error),
}
