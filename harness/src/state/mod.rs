//! What outlives a process, on disk: project dirs, journals, and the queue for locks.

pub(crate) mod journal;
pub mod leftovers;
pub(crate) mod lock_file;
pub(crate) mod remove;
pub(crate) mod runs;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::{settings, sys};

/// The canonical path of a private directory in the user's state directory.
pub(crate) fn dir(name: &str) -> Result<PathBuf, Error> {
    private_dir(&root()?.join(name))
}

fn root() -> Result<PathBuf, Error> {
    private_dir(&settings::get()?.state_dir)
}

/// The directory in which all of the user's processes queue.
pub(crate) fn queue_dir() -> Result<PathBuf, Error> {
    private_dir(&private_dir(&settings::get()?.queue_dir)?.join("queue"))
}

/// Creates the directory, or makes sure that nobody else has put something in its place.
fn private_dir(path: &Path) -> Result<PathBuf, Error> {
    // Without its trailing slash, which would make the check for a link follow the link.
    let path = path.components().as_path();
    match sys::create_private_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(failed("create", path, &error));
        }
        _ => {}
    }
    let metadata = fs::symlink_metadata(path).map_err(|error| failed("read", path, &error))?;
    let flaw = match metadata.file_type() {
        kind if kind.is_symlink() => Some("is a symbolic link"),
        kind if !kind.is_dir() => Some("is not a directory"),
        _ => sys::exposure(&metadata),
    };
    match flaw {
        Some(flaw) => Err(Error::new(format_args!(
            "refusing to keep state in {}, which {flaw}; remove it, or set SESSION_TEST_STATE_DIR to another path",
            path.display()
        ))),
        None => fs::canonicalize(path).map_err(|error| failed("resolve", path, &error)),
    }
}

/// An I/O error in the state directory, with the remedy.
pub(crate) fn failed(verb: &str, path: &Path, cause: &io::Error) -> Error {
    let remedy = match cause.kind() {
        ErrorKind::NotFound => "create the directory above it",
        _ => "make that place writable with room to spare",
    };
    Error::new(format_args!(
        "{}; {remedy}, or set SESSION_TEST_STATE_DIR to another path",
        Error::io(verb, path, cause)
    ))
}

/// What is not there holds nothing. What cannot be read may hold anything, and stays an error.
pub(crate) fn or_nothing<T: Default>(read: io::Result<T>) -> io::Result<T> {
    read.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}

/// The paths in `dir`, sorted.
pub(crate) fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let listed =
        fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = or_nothing(listed)?;
    paths.sort();
    Ok(paths)
}

/// The plain files among them with this extension. Reading a FIFO, say, would never end.
pub(crate) fn files_ending(dir: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = entries(dir)?;
    paths.retain(|path| {
        path.extension().is_some_and(|found| found == extension)
            && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
    });
    Ok(paths)
}
