//! A working directory for each thread.

use std::{env, io};

/// Gives this thread, and those that it starts from now on, a working directory of their own.
pub(crate) fn unshare_working_dir() -> io::Result<()> {
    // SAFETY: it takes only a number, and `CLONE_FS` leaves memory and descriptors shared.
    match unsafe { libc::unshare(libc::CLONE_FS) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Moves this thread to the working directory of the process's main thread.
pub(crate) fn restore_working_dir() {
    let _ = env::set_current_dir("/proc/self/cwd");
}
