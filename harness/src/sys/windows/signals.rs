//! Catches Ctrl-C, Ctrl-Break and the closing of the console, and hands them to an ordinary thread.

use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, Thread};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::Foundation::{
    NTSTATUS, STATUS_ACCESS_VIOLATION, STATUS_ILLEGAL_INSTRUCTION, STATUS_IN_PAGE_ERROR,
    STATUS_INTEGER_DIVIDE_BY_ZERO, STATUS_STACK_BUFFER_OVERRUN, STATUS_STACK_OVERFLOW,
};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use super::exit::exit_now;

/// The first event that was caught.
static ARRIVED: OnceLock<u32> = OnceLock::new();

/// Until this is set, further events count as copies of the first.
static IS_NEXT_URGENT: AtomicBool = AtomicBool::new(false);

static WAITER: OnceLock<Thread> = OnceLock::new();

pub(crate) struct Signals;

impl Signals {
    /// `waiter` is to call [`wait`](Self::wait). A handler that the user adds later comes first.
    pub fn catch(waiter: Thread) {
        let _ = WAITER.set(waiter);
        // SAFETY: the handler is an ordinary function, which runs on a thread of its own.
        unsafe { SetConsoleCtrlHandler(Some(handler), 1) };
    }

    pub fn wait() -> i32 {
        loop {
            if let Some(event) = ARRIVED.get() {
                return event.cast_signed();
            }
            thread::park();
        }
    }

    /// From now on, another event ends the process at once.
    pub fn take_the_next_as_urgent() {
        IS_NEXT_URGENT.store(true, SeqCst);
    }

    pub fn arrived() -> bool {
        ARRIVED.get().is_some()
    }
}

/// It never returns, since after a console has closed that would end the process.
extern "system" fn handler(event: u32) -> BOOL {
    if IS_NEXT_URGENT.load(SeqCst) {
        die_by(event.cast_signed());
    }
    ARRIVED.get_or_init(|| event);
    if let Some(waiter) = WAITER.get() {
        waiter.unpark();
    }
    loop {
        thread::park();
    }
}

/// Ends the process as the event would have, had it not been caught.
pub(crate) fn die_by(_event: i32) -> ! {
    exit_now(STATUS_CONTROL_C_EXIT)
}

pub(crate) fn signal_name(event: i32) -> String {
    let name = match event.cast_unsigned() {
        CTRL_C_EVENT => "Ctrl-C",
        CTRL_BREAK_EVENT => "Ctrl-Break",
        _ => "the end of the console",
    };
    name.to_owned()
}

/// A console has no background.
pub(crate) fn use_terminal_from_background() {}

/// Whether the process has died of a fault of its own.
pub(crate) fn is_fault(status: ExitStatus) -> bool {
    const FAULTS: [NTSTATUS; 6] = [
        STATUS_ACCESS_VIOLATION,
        STATUS_IN_PAGE_ERROR,
        STATUS_ILLEGAL_INSTRUCTION,
        STATUS_INTEGER_DIVIDE_BY_ZERO,
        STATUS_STACK_OVERFLOW,
        // That of `abort`.
        STATUS_STACK_BUFFER_OVERRUN,
    ];
    status.code().is_some_and(|code| FAULTS.contains(&code))
}

/// Windows ends no process for that.
pub(crate) fn is_broken_pipe(_: ExitStatus) -> bool {
    false
}
