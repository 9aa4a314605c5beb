//! What a keeper and its child do with signals.

use std::{mem, ptr};

use libc::c_int;

use crate::sys::unix::signals::disposition;

/// No system has a higher one that a test could send.
const LAST_SIGNAL: c_int = 64;

/// What the keeper has changed for itself, and a child may get back.
pub(super) struct Inherited {
    mask: libc::sigset_t,
    on_child: libc::sigaction,
}

/// A bit for each signal that is ignored, as SIGHUP is under `nohup`. An `exec` would keep those so.
#[derive(Clone, Copy)]
pub(super) struct Ignored(u128);

/// Blocks every signal, and has SIGCHLD interrupt a wait that unblocks it.
pub(super) fn take_all() -> Inherited {
    extern "C" fn interrupt(_: c_int) {}

    // SAFETY: all zeroes is valid for these types, each outlives its call, and the handler is empty.
    unsafe {
        let mut inherited: Inherited = mem::zeroed();
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigfillset(&raw mut action.sa_mask);
        action.sa_sigaction = interrupt as extern "C" fn(c_int) as libc::sighandler_t;
        libc::sigprocmask(
            libc::SIG_SETMASK,
            &raw const action.sa_mask,
            &raw mut inherited.mask,
        );
        libc::sigaction(
            libc::SIGCHLD,
            &raw const action,
            &raw mut inherited.on_child,
        );
        inherited
    }
}

impl Inherited {
    pub fn restore(&self) {
        // SAFETY: these are the values that the system has given.
        unsafe {
            libc::sigaction(libc::SIGCHLD, &raw const self.on_child, ptr::null_mut());
            libc::sigprocmask(libc::SIG_SETMASK, &raw const self.mask, ptr::null_mut());
        }
    }
}

impl Ignored {
    pub fn by_this_process() -> Self {
        let mut bits = 0;
        for signal in 1..=LAST_SIGNAL {
            if disposition(signal) == libc::SIG_IGN {
                bits |= 1 << signal;
            }
        }
        Self(bits)
    }

    /// Gives these and SIGCHLD their default action, and unblocks every signal.
    pub fn reset_all(self) {
        for signal in 1..=LAST_SIGNAL {
            if self.0 & (1 << signal) != 0 || signal == libc::SIGCHLD {
                // SAFETY: the default action runs no code.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
        }
        // SAFETY: the set is initialised before it is read.
        unsafe {
            let mut none = mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
        }
    }
}
