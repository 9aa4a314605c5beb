//! A working directory for each thread.

use std::{env, io};

use rustix::thread::{UnshareFlags, unshare_unsafe};

/// Gives this thread, and those that it starts from now on, a working directory of their own.
pub(crate) fn unshare_working_dir() -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsound, and `FS` leaves that shared.
    unsafe { unshare_unsafe(UnshareFlags::FS) }?;
    Ok(())
}

/// Moves this thread to the working directory of the process's main thread.
pub(crate) fn restore_working_dir() {
    let _ = env::set_current_dir("/proc/self/cwd");
}
