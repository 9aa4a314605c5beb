//! What the libc hooks add to a call that they do not intercept.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::hint::black_box;
use std::time::Instant;

use session_test::prelude::*;

session_test::interpose!();

type ClockGettime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;
type Getenv = unsafe extern "C" fn(*const c_char) -> *mut c_char;

/// Prints the time of a call through the hook, and of one to libc's own definition.
fn compare<F: Copy>(name: &CStr, hooked: F, call: impl Fn(F)) {
    const ROUNDS: u32 = 1_000_000;
    // SAFETY: the name is a C string, and each caller's `F` is a pointer to that libc function.
    let direct = unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) };
    let time = |function: F| {
        let start = Instant::now();
        (0..ROUNDS).for_each(|_| call(black_box(function)));
        start.elapsed().as_secs_f64() / f64::from(ROUNDS)
    };
    println!(
        "\npair {} {} {}",
        name.to_string_lossy(),
        time(hooked),
        time(direct)
    );
}

/// Inside a test, where the hooks have the most to look at.
#[session_test]
fn hooks() {
    compare::<ClockGettime>(c"clock_gettime", libc::clock_gettime, |clock_gettime| {
        // SAFETY: the pointer is to a `timespec` that outlives the call.
        unsafe {
            clock_gettime(
                libc::CLOCK_REALTIME,
                &mut libc::timespec {
                    tv_sec: 0,
                    tv_nsec: 0,
                },
            )
        };
    });
    compare::<Getenv>(c"getenv", libc::getenv, |getenv| {
        // SAFETY: the name is a C string, and nothing changes the environment.
        unsafe { getenv(c"HOME".as_ptr()) };
    });
}
