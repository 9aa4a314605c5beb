//! `SESSION_TEST_JITTER`, with which `cargo session-test stress` varies the order of starts.

use std::thread;
use std::time::{Duration, Instant};

use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Outcome, Sandbox, assert_has};

#[session_test]
#[ignore = "a subject"]
fn idles() {}

/// Runs `idles` under twenty names, and logs how long each took.
#[test]
#[ignore = "a subject"]
fn times_starts() {
    for name in 0..20 {
        let started = Instant::now();
        thread::Builder::new()
            .name(name.to_string())
            .spawn(idles)
            .unwrap()
            .join()
            .unwrap();
        log(started.elapsed().as_micros());
    }
}

fn run(sandbox: &Sandbox, subject: &str, seed: &str) -> Outcome {
    sandbox
        .launch(&[subject])
        .env("SESSION_TEST_JITTER", seed)
        .run()
}

/// Only lower bounds, which no load can break: the longest delay of each seed falls on another name.
#[test]
fn the_seed_and_the_name_decide_a_delay() {
    for (seed, name, delay) in [("1", 10, 18), ("2", 9, 19)] {
        let sandbox = Sandbox::new();
        run(&sandbox, "jitter::times_starts", seed).passed();
        let took = Duration::from_micros(sandbox.log()[name].parse().unwrap());
        assert!(
            took >= Duration::from_millis(delay),
            "seed {seed}: {took:?}"
        );
    }
}

#[test]
fn a_bad_seed_is_named() {
    let outcome = run(&Sandbox::new(), "jitter::idles", "often");
    assert_has(
        outcome.failure_of("jitter::idles"),
        "SESSION_TEST_JITTER=\"often\" is not valid",
    );
}
