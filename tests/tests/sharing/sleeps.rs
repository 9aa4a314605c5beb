//! Records how long each thread has asked to sleep, which no load on the machine can change.
//!
//! `std::thread::sleep` calls `nanosleep` or `clock_nanosleep`, depending on the Rust release. This
//! binary defines both, so the linker prefers them to libc's. They still sleep.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::time::Duration;

use libc::{c_int, clockid_t, timespec};

thread_local! {
    static REQUESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Returns the sum of the sleeps that this thread has asked for.
pub fn requested() -> Duration {
    REQUESTED.get()
}

fn record(request: &timespec) {
    let length = Duration::new(request.tv_sec as u64, request.tv_nsec as u32);
    REQUESTED.set(REQUESTED.get().saturating_add(length));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(request: *const timespec, remaining: *mut timespec) -> c_int {
    // SAFETY: the caller passes the pointers that libc's function requires.
    unsafe {
        record(&*request);
        libc::syscall(libc::SYS_nanosleep, request, remaining) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    request: *const timespec,
    remaining: *mut timespec,
) -> c_int {
    // SAFETY: the caller passes the pointers that libc's function requires.
    let result = unsafe {
        if flags & libc::TIMER_ABSTIME == 0 {
            record(&*request);
        }
        libc::syscall(libc::SYS_clock_nanosleep, clock, flags, request, remaining)
    };
    // Unlike `nanosleep`, this function returns the error's number.
    if result == 0 {
        0
    } else {
        io::Error::last_os_error().raw_os_error().unwrap()
    }
}
