//! The libc functions themselves, and the places from which they must work.

use std::ffi::CString;
use std::hint::black_box;
use std::sync::{Barrier, OnceLock};
use std::thread;

use session_test::Env;
use session_test::prelude::*;
use session_test_tests::Sandbox;

use crate::sys::{self, PROBE, Reading};
use crate::view::{DISGUISED, Disguise, THEN, View, assert_recent};

#[session_test]
fn every_function_answers_from_the_test(_disguise: Disguise) {
    assert_eq!(Reading::take(), DISGUISED);
    assert_eq!(sys::time_in_a_shared_library(), THEN);
}

#[test]
fn every_function_passes_a_plain_test_on_to_libc() {
    let reading = Reading::take();
    for seconds in reading.seconds {
        assert_recent(seconds);
    }
    assert_eq!(reading.probe, [None; 2]);
}

#[session_test]
fn other_clocks_stay_real_and_unknown_ones_fail(clock: Clock) {
    clock.intercept();
    clock.set_rfc3339("9000-01-01T00:00:00Z").unwrap();
    for id in [
        libc::CLOCK_MONOTONIC,
        libc::CLOCK_BOOTTIME,
        libc::CLOCK_THREAD_CPUTIME_ID,
    ] {
        assert!(sys::clock(id).unwrap() < sys::kernel_seconds());
    }
    assert_eq!(
        sys::clock(4_242).unwrap_err().raw_os_error(),
        Some(libc::EINVAL)
    );
}

#[test]
#[ignore = "a subject"]
fn was_read_before_main() {
    for reading in sys::BEFORE_MAIN
        .iter()
        .map(|reading| reading.get().unwrap())
    {
        for seconds in reading.seconds {
            assert_recent(seconds);
        }
        assert_eq!(reading.probe, [Some(c"early"); 2]);
    }
}

#[test]
fn they_work_before_main() {
    Sandbox::new()
        .launch(&["hooks::was_read_before_main"])
        .env(PROBE, "early")
        .env("INTERPOSED_PROBE2", "longer")
        .run()
        .passed();
}

#[session_test]
fn they_work_while_a_thread_exits(_disguise: Disguise) {
    static AT_EXIT: OnceLock<Reading> = OnceLock::new();
    sys::read_as_a_c_thread_exits(&AT_EXIT);
    assert_eq!(AT_EXIT.get(), Some(&DISGUISED));
}

#[session_test]
fn they_work_from_an_allocator_and_never_allocate(_disguise: Disguise, env: Env) {
    assert_eq!(
        sys::spy_on_allocations(|| assert_eq!(Reading::take(), DISGUISED)),
        (0, None)
    );
    assert_eq!(
        sys::spy_on_allocations(|| drop(black_box(Box::new(0)))),
        (1, Some(DISGUISED))
    );
    // This allocates while it holds the lock of the test's variables.
    assert_eq!(
        sys::spy_on_allocations(|| env.set("OTHER", "")).1,
        Some(DISGUISED)
    );
}

#[session_test]
fn a_value_stays_valid_while_another_thread_replaces_it(env: Env) {
    let value = |round: usize| round.to_string().repeat(8);
    let held: Vec<_> = (0..200)
        .map(|round| {
            thread::scope(|threads| {
                threads
                    .spawn(|| env.set(PROBE, value(round)))
                    .join()
                    .unwrap()
            });
            Reading::take().probe[0].unwrap()
        })
        .collect();
    env.remove(PROBE);
    for (round, held) in held.into_iter().enumerate() {
        assert_eq!(held, &CString::new(value(round)).unwrap());
    }
}

#[session_test]
fn hundreds_of_threads_at_once_all_inherit(Disguise(view): Disguise) {
    let all = Barrier::new(300);
    let look = || {
        all.wait();
        assert_eq!(View::here(), view);
    };
    thread::scope(|threads| {
        for _ in 0..300 {
            let builder = thread::Builder::new().stack_size(1 << 17);
            builder.spawn_scoped(threads, look).unwrap();
        }
    });
}
