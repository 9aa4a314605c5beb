//! Catches SIGINT and SIGTERM, and hands them to an ordinary thread.
//!
//! This uses libc, because rustix leaves signal handlers to the C runtime.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::thread::{self, Thread};
use std::{mem, ptr};

use libc::c_int;

use super::exit::exit_now;

/// The first signal that was caught, or zero.
static ARRIVED: AtomicI32 = AtomicI32::new(0);
/// Until this is set, further signals count as copies of the first.
static IS_NEXT_URGENT: AtomicBool = AtomicBool::new(false);
/// The thread in [`Signals::wait`]. A pipe would not do to wake it, as a test may close every descriptor.
static WAITER: OnceLock<Thread> = OnceLock::new();

/// The process that installed the handler, as opposed to a fork of it.
static OWNER: AtomicI32 = AtomicI32::new(0);

pub(crate) struct Signals;

impl Signals {
    /// Catches those of the two that nobody handles or ignores. `waiter` is to call [`wait`](Self::wait).
    pub fn catch(waiter: Thread) {
        let _ = WAITER.set(waiter);
        OWNER.store(std::process::id().cast_signed(), SeqCst);
        for signal in [libc::SIGINT, libc::SIGTERM] {
            if disposition(signal) == libc::SIG_DFL {
                // SAFETY: the handler makes only async-signal-safe calls.
                unsafe { libc::signal(signal, our_handler()) };
            }
        }
    }

    pub fn wait() -> c_int {
        while !Self::arrived() {
            thread::park();
        }
        ARRIVED.load(SeqCst)
    }

    /// From now on, another signal ends the process at once.
    pub fn take_the_next_as_urgent() {
        IS_NEXT_URGENT.store(true, SeqCst);
    }

    pub fn arrived() -> bool {
        ARRIVED.load(SeqCst) != 0
    }
}

fn our_handler() -> libc::sighandler_t {
    extern "C" fn handler(signal: c_int) {
        // A later handler may chain to ours, as tokio's does. The signal is then theirs.
        if disposition(signal) != our_handler() {
            return;
        }
        let is_forked = std::process::id().cast_signed() != OWNER.load(SeqCst);
        if is_forked || IS_NEXT_URGENT.load(SeqCst) {
            die_by(signal);
        }
        if ARRIVED.compare_exchange(0, signal, SeqCst, SeqCst).is_err() {
            return;
        }
        // On Linux, macOS and the BSDs this takes no lock.
        if let Some(waiter) = WAITER.get() {
            waiter.unpark();
        }
    }
    handler as extern "C" fn(c_int) as libc::sighandler_t
}

pub(super) fn disposition(signal: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

/// Ends the process as the signal would have, had it not been caught.
pub(crate) fn die_by(signal: c_int) -> ! {
    // SAFETY: the set is initialised before it is read, and all these calls are async-signal-safe.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let mut set = mem::zeroed();
        libc::sigemptyset(&raw mut set);
        libc::sigaddset(&raw mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
        libc::raise(signal);
    }
    // The first process of a container is immune to default actions.
    exit_now(128 + signal)
}

/// Returns a name such as "SIGTERM".
pub(crate) fn signal_name(signal: c_int) -> String {
    // std knows the names, and tells them only this way: "signal: 15 (SIGTERM)".
    let status = ExitStatus::from_raw(signal).to_string();
    status
        .split(['(', ')'])
        .nth(1)
        .unwrap_or(&status)
        .to_owned()
}

/// Lets a process in the background of a terminal set its modes, where it would be suspended
/// otherwise. A read from the terminal fails.
pub(crate) fn use_terminal_from_background() {
    if File::open("/dev/tty").is_err() {
        return;
    }
    for signal in [libc::SIGTTOU, libc::SIGTTIN] {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Whether the process has died of a fault of its own.
pub(crate) fn is_fault(status: ExitStatus) -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

    matches!(
        status.signal(),
        Some(SIGSEGV | SIGABRT | SIGBUS | SIGILL | SIGFPE)
    )
}

pub(crate) fn is_broken_pipe(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGPIPE)
}
