//! Turns the system's results into Rust's.

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::core::BOOL;

pub(super) fn check(has_succeeded: BOOL) -> io::Result<()> {
    if has_succeeded == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// `handle` must be what a call has just returned for something new.
pub(super) unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and nobody else has it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
