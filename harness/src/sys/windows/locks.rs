//! Locks that stand for a whole file.
//!
//! Windows keeps others from reading what is locked, and std locks all of a file. Queues and journals
//! are read while their owner holds them, so this locks one byte far beyond any file's end.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::check::check;

/// The upper half of that byte's offset.
const FAR: u32 = 1 << 30;

pub(crate) fn lock(file: &File) -> io::Result<()> {
    lock_with(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    try_lock_with(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub(crate) fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    try_lock_with(file, 0)
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: it takes only an open handle, and numbers.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, FAR, 1, 0) })
}

/// Creates a locked file at `link`, and returns it. Not every file system has hard links, or removes
/// one while the file is open.
pub(crate) fn link_to_lock(_locked: &Path, link: &Path) -> io::Result<Option<File>> {
    let file = File::create_new(link)?;
    lock(&file)?;
    Ok(Some(file))
}

fn try_lock_with(file: &File, flags: u32) -> Result<(), TryLockError> {
    match lock_with(file, flags | LOCKFILE_FAIL_IMMEDIATELY) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) => {
            Err(TryLockError::WouldBlock)
        }
        locked => locked.map_err(TryLockError::Error),
    }
}

fn lock_with(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = FAR;
    // SAFETY: the file is not opened for overlapped I/O, so the call is done with `place` when it returns.
    check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut place) })
}
