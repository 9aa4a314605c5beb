//! A number that a thread hands on to the threads that it starts, whatever code starts them.
//!
//! It is kept in the thread's timer slack, which the kernel copies to new threads. That is the
//! time by which a sleep may run late, and a few nanoseconds more make no difference.

use libc::c_ulong;

/// Just above the kernel's default, in nanoseconds.
const FIRST: c_ulong = 50_001;
const MARKS: c_ulong = 1_000;

pub(crate) fn set_thread_mark(mark: u16) {
    // SAFETY: this option takes only a number.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, FIRST + c_ulong::from(mark) % MARKS) };
}

pub(crate) fn thread_mark() -> Option<u16> {
    // SAFETY: this option takes nothing.
    let slack = unsafe { libc::prctl(libc::PR_GET_TIMERSLACK) };
    let mark = c_ulong::try_from(slack).ok()?.checked_sub(FIRST)?;
    if mark < MARKS {
        Some(mark as u16)
    } else {
        None
    }
}
