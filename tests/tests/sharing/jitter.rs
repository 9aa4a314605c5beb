//! `SESSION_TEST_JITTER`, with which `cargo session-test stress` varies the order of starts.
//!
//! A busy machine can stretch any start, so elapsed time has only lower bounds here. Everything
//! else is asserted of the sleep that the harness asks for.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, assert_has};

use crate::sleeps;

const JITTER: &str = "SESSION_TEST_JITTER";
const NAMES: usize = 20;

#[session_test]
#[ignore = "a subject"]
fn idles() {}

#[test]
fn a_bad_seed_is_named() {
    let outcome = Sandbox::new()
        .launch(&["jitter::idles"])
        .env(JITTER, "often")
        .run();
    assert_has(
        outcome.failure(),
        "SESSION_TEST_JITTER=\"often\" is not valid",
    );
}

/// Runs `idles` under each name. Logs the delay that it asked for, and how long it took.
#[test]
#[ignore = "a subject"]
fn times_starts() {
    let run_idles = || {
        idles();
        sleeps::requested()
    };
    for name in 0..NAMES {
        let started = Instant::now();
        let thread = thread::Builder::new().name(name.to_string());
        let delay = thread.spawn(run_idles).unwrap().join().unwrap();
        log(format!(
            "{} {}",
            delay.as_nanos(),
            started.elapsed().as_nanos()
        ));
    }
}

/// Returns the delay of each name under `seed`, and asserts that each start took at least so long.
#[track_caller]
fn delays(seed: Option<&str>) -> Vec<Duration> {
    let sandbox = Sandbox::new();
    let mut launch = sandbox.launch(&["jitter::times_starts"]);
    if let Some(seed) = seed {
        launch = launch.env(JITTER, seed);
    }
    launch.run().passed();

    let mut delays = Vec::new();
    for line in sandbox.log() {
        let (delay, took) = line.split_once(' ').unwrap();
        let delay = Duration::from_nanos(delay.parse().unwrap());
        let took = Duration::from_nanos(took.parse().unwrap());
        assert!(took >= delay, "a delay of {delay:?} took {took:?}");
        delays.push(delay);
    }
    assert_eq!(delays.len(), NAMES);
    delays
}

#[test]
fn the_seed_and_the_name_decide_a_delay() {
    let first = delays(Some("1"));
    let second = delays(Some("2"));
    assert_eq!(delays(Some("1")), first, "a seed should repeat its delays");
    for name in 0..NAMES {
        assert_ne!(
            first[name], second[name],
            "both seeds give {name} this delay"
        );
    }
    for delays in [&first, &second] {
        let distinct: HashSet<_> = delays.iter().collect();
        assert_eq!(distinct.len(), NAMES, "names share a delay: {delays:?}");
    }

    // The longest delay of each seed falls on another name.
    assert!(first[10] >= Duration::from_millis(18), "{first:?}");
    assert!(second[9] >= Duration::from_millis(19), "{second:?}");
}

#[test]
fn delays_are_spread_over_twenty_milliseconds() {
    let delays = delays(Some("1"));
    let shortest = delays.iter().min().unwrap();
    let longest = delays.iter().max().unwrap();
    assert!(shortest.as_millis() < 5, "{delays:?}");
    assert!((15..20).contains(&longest.as_millis()), "{delays:?}");
}

#[test]
fn nothing_is_delayed_without_a_seed() {
    assert_eq!(delays(None), [Duration::ZERO; NAMES]);
}
