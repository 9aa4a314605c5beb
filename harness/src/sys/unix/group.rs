//! Process groups.

use std::io::{self, Cursor, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::sys::types::Stop;

/// Spawns the leader of a new group, which writes "+ `number` `pid`" to `reaper` before it execs.
///
/// If the parent wrote that line, a kill right after the fork would orphan the child.
pub(crate) fn spawn_group(
    command: &mut Command,
    number: u64,
    reaper: BorrowedFd<'_>,
) -> io::Result<Child> {
    let reaper = reaper.as_raw_fd();
    // A `Command` keeps its closures, and its owner may spawn it again.
    let is_this_spawn = Arc::new(AtomicBool::new(true));
    let tell_reaper = {
        let is_this_spawn = Arc::clone(&is_this_spawn);
        move || {
            if is_this_spawn.load(Ordering::SeqCst) {
                let mut line = Cursor::new([0_u8; 48]);
                writeln!(line, "+ {number} {}", std::process::id())?;
                // SAFETY: the descriptor is borrowed for as long as `is_this_spawn` holds.
                let reaper = unsafe { BorrowedFd::borrow_raw(reaper) };
                let _ = rustix::io::write(reaper, &line.get_ref()[..line.position() as usize]);
            }
            Ok(())
        }
    };
    // SAFETY: the closure neither allocates nor locks; it formats on the stack and calls `write`.
    unsafe { command.pre_exec(tell_reaper) };
    let child = command.process_group(0).spawn();
    is_this_spawn.store(false, Ordering::SeqCst);
    child
}

/// Refers to one child for good. Its pid does not: once something has reaped the child, a later
/// child of ours may get the same.
#[derive(Debug)]
pub(crate) struct ChildRef {
    pid: Pid,
    /// `None` where the system has none to give.
    #[cfg(target_os = "linux")]
    pidfd: Option<std::os::fd::OwnedFd>,
}

impl ChildRef {
    pub fn new(child: &Child) -> Self {
        let pid = Pid::from_child(child);
        Self {
            pid,
            #[cfg(target_os = "linux")]
            pidfd: process::pidfd_open(pid, process::PidfdFlags::empty()).ok(),
        }
    }

    fn wait_id(&self) -> WaitId<'_> {
        #[cfg(target_os = "linux")]
        if let Some(pidfd) = &self.pidfd {
            return WaitId::PidFd(std::os::fd::AsFd::as_fd(pidfd));
        }
        WaitId::Pid(self.pid)
    }
}

/// Returns the child's status if it has ended. It stays a zombie, so that no other process or
/// group can get its id. An error means that something else has reaped it.
pub(crate) fn peek_status(
    _child: &mut Child,
    child_ref: &ChildRef,
) -> io::Result<Option<ExitStatus>> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let Some(status) = process::waitid(child_ref.wait_id(), options)? else {
        return Ok(None);
    };
    // `waitpid` has an exit code in the second byte, and a signal in the first.
    let raw = match status.exit_status() {
        Some(code) => Some(code << 8),
        None => status.terminating_signal(),
    };
    Ok(raw.map(ExitStatus::from_raw))
}

/// Signals the group that `leader` leads. Like the next two, it ignores a target that has gone.
pub(crate) fn stop_group(leader: &mut Child, how: Stop) {
    for signal in signals(how) {
        let _ = process::kill_process_group(Pid::from_child(leader), *signal);
    }
}

/// Signals `child`, and no other member of its group.
pub(crate) fn stop_child(child: &mut Child, how: Stop) {
    stop_process(child.id(), how);
}

pub(crate) fn stop_process(pid: u32, how: Stop) {
    let Some(pid) = Pid::from_raw(pid.cast_signed()) else {
        return;
    };
    for signal in signals(how) {
        let _ = process::kill_process(pid, *signal);
    }
}

fn signals(how: Stop) -> &'static [Signal] {
    match how {
        // A stopped process acts on SIGTERM only once it is continued.
        Stop::Terminate => &[Signal::TERM, Signal::CONT],
        Stop::Kill => &[Signal::KILL],
    }
}
