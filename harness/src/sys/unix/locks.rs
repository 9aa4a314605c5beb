//! Locks on whole files. They are advisory, so others can still read the file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

pub(crate) fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub(crate) fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    file.try_lock_shared()
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

/// Creates a file at `link` that is locked for as long as `locked` is. It takes no descriptor.
pub(crate) fn link_to_lock(locked: &Path, link: &Path) -> io::Result<Option<File>> {
    fs::hard_link(locked, link)?;
    Ok(None)
}
