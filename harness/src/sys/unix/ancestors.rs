//! Finds the test runner on other systems than Linux, where no process can read another's variables.

use std::os::unix::process::parent_id;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::sys::types::Watched;

/// It adopts orphans, and never ends.
const FIRST_PROCESS: u32 = 1;

impl Watched {
    /// Returns the nearest ancestor whose name has `program` in it, or else the parent. There is none if
    /// cargo comes first, since that is running a suite of its own.
    pub fn runner(_variable: &str, _value: &str, program: &str) -> Option<Self> {
        let watched = |id| Self { id, start_time: 0 };
        let mut id = parent_id();
        while id > FIRST_PROCESS
            && let Some((name, parent)) = name_and_parent(id)
        {
            if name.contains(program) {
                return Some(watched(id));
            }
            if name == "cargo" {
                return None;
            }
            id = parent;
        }
        match parent_id() {
            FIRST_PROCESS => None,
            parent => Some(watched(parent)),
        }
    }

    pub fn is_alive(&self) -> bool {
        Pid::from_raw(self.id.cast_signed())
            .is_some_and(|id| test_kill_process(id) != Err(Errno::SRCH))
    }
}

#[cfg(target_os = "macos")]
fn name_and_parent(id: u32) -> Option<(String, u32)> {
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: all zeroes is a valid value. It is as large as is said, and outlives the call.
    let info = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        if libc::proc_pidinfo(id.cast_signed(), libc::PROC_PIDTBSDINFO, 0, buffer, size) != size {
            return None;
        }
        info
    };
    let name = info.pbi_comm.iter().take_while(|byte| **byte != 0);
    let name = name.map(|byte| char::from(*byte as u8)).collect();
    Some((name, info.pbi_ppid))
}

#[cfg(not(target_os = "macos"))]
fn name_and_parent(_id: u32) -> Option<(String, u32)> {
    None
}
