//! Process groups on Unix.

use std::io::{self, Cursor, Write};
use std::mem;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use super::Stop;
use super::unix::checked;

/// Spawns the leader of a new group, which writes "+ `number` `pid`" to `reaper` before it execs.
///
/// Were the parent to write that line, a kill right after the fork would orphan the child.
pub(crate) fn spawn_group(
    command: &mut Command,
    number: u64,
    reaper: BorrowedFd<'_>,
) -> io::Result<Child> {
    let descriptor = Arc::new(AtomicI32::new(reaper.as_raw_fd()));
    let in_child = Arc::clone(&descriptor);
    let enlist = move || {
        let descriptor = in_child.load(Ordering::SeqCst);
        if descriptor != -1 {
            let mut line = Cursor::new([0_u8; 48]);
            writeln!(line, "+ {number} {}", std::process::id())?;
            // SAFETY: the buffer is at least as long as what has been written to it.
            unsafe {
                libc::write(
                    descriptor,
                    line.get_ref().as_ptr().cast(),
                    line.position() as usize,
                )
            };
        }
        Ok(())
    };
    // SAFETY: the closure neither allocates nor locks; it formats on the stack and calls `write`.
    let child = unsafe { command.process_group(0).pre_exec(enlist) }.spawn();
    // A `Command` keeps its closures, and its owner may spawn it again.
    descriptor.store(-1, Ordering::SeqCst);
    child
}

/// The child's status if it has ended. It stays a zombie, so that no other group can get its id.
pub(crate) fn peek_status(child: &mut Child) -> io::Result<Option<ExitStatus>> {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` fills in the fields that are read.
    let (pid, code, status) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        checked(libc::waitid(
            libc::P_PID,
            child.id() as libc::id_t,
            &raw mut info,
            options,
        ))?;
        (info.si_pid(), info.si_code, info.si_status())
    };
    Ok((pid != 0).then(|| {
        ExitStatus::from_raw(if code == libc::CLD_EXITED {
            status << 8
        } else {
            status
        })
    }))
}

/// Signals the group that `leader` leads, and `strays`, which have left it.
pub(crate) fn stop_group(leader: &mut Child, strays: &[u32], how: Stop) {
    strays
        .iter()
        .map(|pid| pid.cast_signed())
        .chain([-leader.id().cast_signed()])
        .for_each(|target| stop(target, how));
}

/// Signals `leader` and none of its group.
pub(crate) fn ask_to_end(leader: &mut Child) {
    stop(leader.id().cast_signed(), Stop::Politely);
}

fn stop(target: libc::pid_t, how: Stop) {
    let signals: &[_] = match how {
        // A stopped process acts on SIGTERM only once it is continued.
        Stop::Politely => &[libc::SIGTERM, libc::SIGCONT],
        Stop::ByForce => &[libc::SIGKILL],
    };
    for signal in signals {
        // SAFETY: it takes only numbers. Failure means that the target has gone already.
        unsafe { libc::kill(target, *signal) };
    }
}
