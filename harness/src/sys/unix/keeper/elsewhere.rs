//! What a keeper has on other systems than Linux. It cannot adopt orphans, so it knows only the
//! child's group. That group's id stays taken for as long as it has a member.

use std::io;

use libc::c_int;
use rustix::process::{self, Pid, Signal};

use super::descendants::{Descendants, Reached, Tally};

pub(super) fn is_keeper(_id: u32) -> bool {
    false
}

pub(super) fn adopt_orphans() -> bool {
    false
}

/// Returns `None` in the copy.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, and both copies go on to make only system calls.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

pub(super) fn die_with_keeper() {}

pub(super) fn settle_in() {}

/// Returns false if the descriptors cannot be listed.
#[cfg(target_os = "macos")]
pub(super) fn close_from(first: c_int) -> bool {
    const EMPTY: libc::proc_fdinfo = libc::proc_fdinfo {
        proc_fd: 0,
        proc_fdtype: 0,
    };

    let id = process::getpid().as_raw_pid();
    let mut open = [EMPTY; 256];
    let room = size_of_val(&open) as c_int;
    loop {
        // SAFETY: the buffer is as large as is said, and outlives the call.
        let filled = unsafe {
            libc::proc_pidinfo(id, libc::PROC_PIDLISTFDS, 0, open.as_mut_ptr().cast(), room)
        };
        if filled <= 0 {
            return false;
        }
        let count = filled as usize / size_of::<libc::proc_fdinfo>();
        for entry in open[..count].iter().filter(|entry| entry.proc_fd >= first) {
            // SAFETY: nothing in a keeper uses these again.
            unsafe { libc::close(entry.proc_fd) };
        }
        if filled < room {
            return true;
        }
    }
}

#[cfg(not(target_os = "macos"))]
pub(super) fn close_from(_first: c_int) -> bool {
    false
}

impl Descendants {
    pub fn has_unadopted(self) -> bool {
        process::test_kill_process_group(self.child).is_ok()
    }

    /// This alone runs in the owner, and so may allocate.
    pub fn describe(self, _keeper: u32) -> Option<String> {
        if self.has_unadopted() {
            Some(format!("processes in the group {}", self.child))
        } else {
            None
        }
    }

    pub fn signal_strays(self, reached: Reached, signal: Signal) -> Tally {
        let mut tally = Tally::default();
        if reached == Reached::Nobody && process::kill_process_group(self.child, signal).is_ok() {
            let _ = process::kill_process_group(self.child, Signal::CONT);
            tally.signalled = 1;
        }
        tally
    }
}
