//! Locks that the kernel keeps, and that no removal of files can hide.
//!
//! They are read locks on ranges of the root directory, which every process can open. Read locks
//! do not exclude each other, but anybody can ask whether a range has one.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use libc::c_int;

/// Holds its ranges until it is dropped, or the process dies.
#[derive(Debug)]
pub(crate) struct RangeLocks(File);

impl RangeLocks {
    pub fn new() -> io::Result<Self> {
        Ok(Self(File::open("/")?))
    }

    pub fn hold(&self, range: Range<i64>) -> io::Result<()> {
        self.control(libc::F_OFD_SETLK, libc::F_RDLCK, range)?;
        Ok(())
    }

    /// Whether another `RangeLocks`, of any process, holds a part of the range.
    pub fn is_held_by_another(&self, range: Range<i64>) -> io::Result<bool> {
        let obstacle = self.control(libc::F_OFD_GETLK, libc::F_WRLCK, range)?;
        Ok(c_int::from(obstacle.l_type) != libc::F_UNLCK)
    }

    fn control(&self, command: c_int, kind: c_int, range: Range<i64>) -> io::Result<libc::flock> {
        // SAFETY: all zeroes is a valid `flock`.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = kind as _;
        lock.l_start = range.start as _;
        lock.l_len = (range.end - range.start) as _;
        // SAFETY: both commands take a pointer to a `flock`, which outlives the call.
        if unsafe { libc::fcntl(self.0.as_raw_fd(), command, &raw mut lock) } == -1 {
            return Err(io::Error::last_os_error());
        }
        Ok(lock)
    }
}

impl Drop for RangeLocks {
    fn drop(&mut self) {
        // Closing would not do, as a fork shares the locks until it execs. An empty range is all.
        let _ = self.control(libc::F_OFD_SETLK, libc::F_UNLCK, 0..0);
    }
}
