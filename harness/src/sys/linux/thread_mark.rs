//! A number that a thread hands on to the threads that it starts, whatever code starts them.
//!
//! It is kept in the thread's timer slack, which the kernel copies to new threads. That is the
//! time by which a sleep may run late, and the marks add at most 10 µs to its 50.

use libc::c_ulong;

/// Just above the kernel's default, in nanoseconds.
const FIRST: c_ulong = 50_001;
pub(crate) const THREAD_MARKS: u16 = 10_000;
pub(crate) const ARE_THREAD_MARKS_INHERITED: bool = true;

pub(crate) fn set_thread_mark(mark: u16) {
    // SAFETY: this option takes only a number.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, FIRST + c_ulong::from(mark)) };
}

pub(crate) fn thread_mark() -> Option<u16> {
    // SAFETY: this option takes nothing.
    let slack = unsafe { libc::prctl(libc::PR_GET_TIMERSLACK) };
    let mark = c_ulong::try_from(slack).ok()?.checked_sub(FIRST)?;
    u16::try_from(mark).ok().filter(|mark| *mark < THREAD_MARKS)
}

pub(crate) fn clear_thread_mark() {
    if thread_mark().is_some() {
        // SAFETY: this option takes only a number.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, FIRST - 1) };
    }
}
