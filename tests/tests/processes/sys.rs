//! The system calls that std lacks.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, ptr};

use libc::c_int;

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

/// Installs a handler, and returns the flag that it sets.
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

/// Has the command call `setsid`, as PTY libraries do.
pub fn in_new_session(command: &mut Command) -> &mut Command {
    let leave = || {
        // SAFETY: it takes nothing.
        if unsafe { libc::setsid() } == -1 {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    };
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { command.pre_exec(leave) }
}

/// Waits for a child behind its owner's back, as a `waitpid(-1)` would.
pub fn reap(child: u32) {
    // SAFETY: it takes only numbers, and no place for the status.
    let result = unsafe { libc::waitpid(child.cast_signed(), ptr::null_mut(), 0) };
    assert_ne!(result, -1);
}
