use std::io;
use std::path::PathBuf;

/// Why a request to the terminal server failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No session has this id.
    #[error("Session not found: {0}")]
    NotFound(String),
    /// The connection has neither started a session nor attached to one.
    #[error("this connection has no session")]
    Unbound,
    /// A shell cannot start there.
    #[error("{} is not a directory", .0.display())]
    NotADirectory(PathBuf),
    /// The size has no rows or no columns.
    #[error("a terminal needs at least one row and one column")]
    EmptySize,
    /// The shell has ended, and takes no more input.
    #[error("the shell has exited")]
    Exited,
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}
