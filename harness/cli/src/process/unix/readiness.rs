//! Finds out what can be read without blocking.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use session_test::__private::Keeper;

/// Waits at most `timeout` for output or an event.
pub fn wait_for_either(pipe: Option<&PipeReader>, keeper: Option<&Keeper>, timeout: Duration) {
    let mut sources = Vec::new();
    sources.extend(pipe.map(AsFd::as_fd));
    sources.extend(keeper.map(AsFd::as_fd));
    let _ = wait_until_readable(&sources, timeout);
}

pub fn has_event(keeper: &Keeper, timeout: Duration) -> bool {
    wait_until_readable(&[keeper.as_fd()], timeout).unwrap_or(false)
}

/// Returns how many bytes the pipe holds, or `None` if it is empty and has no writers left.
pub fn available(pipe: &PipeReader) -> io::Result<Option<u64>> {
    if !wait_until_readable(&[pipe.as_fd()], Duration::ZERO)? {
        return Ok(Some(0));
    }
    match rustix::io::ioctl_fionread(pipe)? {
        0 => Ok(None),
        bytes => Ok(Some(bytes)),
    }
}

/// Returns whether a source became readable before `timeout` passed or a signal arrived.
fn wait_until_readable(sources: &[BorrowedFd<'_>], timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    let mut watched = Vec::new();
    for source in sources {
        watched.push(PollFd::new(source, PollFlags::IN));
    }
    match rustix::event::poll(&mut watched, Some(&timeout)) {
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
