//! Pseudo-terminals.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::ChildStdin;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};

const SIZE: libc::winsize = libc::winsize {
    ws_row: 24,
    ws_col: 80,
    ws_xpixel: 0,
    ws_ypixel: 0,
};

/// Returns what a new terminal shows, its keyboard, and the end that a child is to have.
pub(crate) fn open_terminal() -> io::Result<(PipeReader, ChildStdin, PipeWriter)> {
    let ours = open_master()?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    // SAFETY: the descriptor is open, and the size outlives the call.
    if unsafe { libc::ioctl(theirs.as_raw_fd(), libc::TIOCSWINSZ as _, &SIZE) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok((ours.try_clone()?.into(), ours.into(), theirs.into()))
}

/// Only Linux can open it so that no other test's child inherits it.
fn open_master() -> io::Result<OwnedFd> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
    #[cfg(target_os = "linux")]
    let flags = flags | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    fcntl_setfd(&master, FdFlags::CLOEXEC)?;
    Ok(master)
}

/// Makes this process lead a session, which the terminal on its standard input controls.
pub(super) fn take_terminal() -> io::Result<()> {
    // It fails if the command has started a session already.
    let _ = rustix::process::setsid();
    // SAFETY: this request takes only a number.
    if unsafe { libc::ioctl(0, libc::TIOCSCTTY as _, 0) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
