//! The directories in which state is kept. Each is created on request, private to the user.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::process::{settings, shortage};
use crate::sys;
use crate::util::error::Error;

/// Returns the directory that holds this run.
pub(super) fn runs_dir() -> Result<PathBuf, Error> {
    private_dir(settings::get()?.runs_dir())
}

/// Returns the state directory itself.
pub(super) fn root() -> Result<PathBuf, Error> {
    private_dir(&settings::get()?.state_dir)
}

/// Returns the directory in which all of the user's processes queue.
pub(crate) fn queue_dir() -> Result<PathBuf, Error> {
    let parent = private_dir(&settings::get()?.queue_dir)?;
    private_dir(&parent.join("queue"))
}

/// Creates the directory, or makes sure that nobody else has put something in its place. Returns
/// its canonical path.
pub(super) fn private_dir(path: &Path) -> Result<PathBuf, Error> {
    // This drops a trailing slash, which would make the check for a link follow the link.
    let path = path.components().as_path();
    if let Err(error) = sys::create_private_dir(path)
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(io_error("create", path, error));
    }
    let metadata = fs::symlink_metadata(path).map_err(|error| io_error("read", path, error))?;
    let flaw = if metadata.is_symlink() {
        Some("is a symbolic link")
    } else if !metadata.is_dir() {
        Some("is not a directory")
    } else {
        sys::why_not_private(&metadata)
    };
    if let Some(flaw) = flaw {
        return Err(Error::new(format_args!(
            "refusing to keep state in {}, which {flaw}; \
             remove it, or set SESSION_TEST_STATE_DIR to another path",
            path.display()
        )));
    }
    sys::canonicalize(path).map_err(|error| io_error("resolve", path, error))
}

/// Describes an I/O error in the state directory, with the remedy.
pub(crate) fn io_error(verb: &str, path: &Path, cause: io::Error) -> Error {
    let advice = if shortage::is_one(&cause) {
        "run fewer tests at once, or raise the limit"
    } else if cause.kind() == ErrorKind::NotFound {
        "create the directory above it, or set SESSION_TEST_STATE_DIR to another path"
    } else {
        "make that place writable with room to spare, or set SESSION_TEST_STATE_DIR to another path"
    };
    Error::io(verb, path, cause).with_advice(advice)
}
