//! The system calls that std lacks.

#![allow(unsafe_code)]

#[path = "../files/sys/deny.rs"]
mod deny;

use std::sync::atomic::{AtomicBool, Ordering};

use libc::c_int;

pub use self::deny::deny;

/// Signals a child that has not been reaped.
pub fn kill(child: &std::process::Child, signal: c_int) {
    // SAFETY: it takes only numbers.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

/// Signals the group that such a child leads, as a terminal or nextest does.
pub fn kill_group(leader: &std::process::Child, signal: c_int) {
    // SAFETY: it takes only numbers.
    assert_eq!(
        unsafe { libc::killpg(leader.id().cast_signed(), signal) },
        0
    );
}

/// From now on this process's writes fail beyond `bytes` into any file, as on a full disk.
pub fn limit_file_size(bytes: u64) {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: ignoring a signal runs no code, and the limit outlives the call.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &raw const limit), 0);
    }
}

/// Installs a handler, and gives the flag that it sets.
pub fn handle(signal: c_int) -> &'static AtomicBool {
    static ARRIVED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: c_int) {
        ARRIVED.store(true, Ordering::SeqCst);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe {
        libc::signal(
            signal,
            handler as extern "C" fn(c_int) as libc::sighandler_t,
        )
    };
    &ARRIVED
}

/// A shell that starts a job in the background has it ignore SIGINT, and that is inherited.
pub fn reset_signals(command: &mut std::process::Command) {
    let reset = || {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, reset) };
}

/// Has the command call `setsid`, as PTY libraries do.
pub fn in_new_session(command: &mut std::process::Command) -> &mut std::process::Command {
    // SAFETY: it takes nothing.
    let leave = || {
        if unsafe { libc::setsid() } == -1 {
            Err(std::io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, leave) }
}

/// Waits for a child behind its owner's back, as a `waitpid(-1)` would.
pub fn reap(child: u32) {
    // SAFETY: it takes only numbers, and no place for the status.
    assert_ne!(
        unsafe { libc::waitpid(child.cast_signed(), std::ptr::null_mut(), 0) },
        -1
    );
}
