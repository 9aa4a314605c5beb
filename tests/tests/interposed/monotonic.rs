//! `Clock::intercept_monotonic`. A wait that went wrong would take a day, and so time out.

use std::sync::{Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};
use ttl_cache::TtlCache;

const BRIEF: Duration = Duration::from_millis(5);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

#[session_test]
fn only_advance_moves_it_and_only_once_asked(clock: Clock) {
    let start = Instant::now();
    clock.advance(DAY);
    clock.intercept_monotonic();
    clock.set(UNIX_EPOCH + DAY * 50_000);
    assert!(start.elapsed() < HOUR);

    clock.advance(HOUR);
    clock.set(UNIX_EPOCH);
    let elapsed = thread::spawn(move || start.elapsed()).join().unwrap();
    assert!(HOUR < elapsed && elapsed < 2 * HOUR, "{elapsed:?}");
}

#[session_test]
fn timed_waits_take_their_own_time(clock: Clock) {
    clock.intercept_monotonic();
    clock.advance(DAY);
    let start = Instant::now();

    let (_sender, receiver) = mpsc::channel::<()>();
    assert!(receiver.recv_timeout(BRIEF).is_err());
    let mutex = Mutex::new(());
    drop(Condvar::new().wait_timeout_while(mutex.lock().unwrap(), BRIEF, |()| true));
    let mutex = parking_lot::Mutex::new(());
    parking_lot::Condvar::new().wait_while_for(&mut mutex.lock(), |()| true, BRIEF);
    thread::sleep(BRIEF);
    assert!(
        wait_until("nothing", || false)
            .timeout(BRIEF)
            .blocking()
            .is_err()
    );

    assert!(start.elapsed() >= BRIEF * 5);
}

#[session_test(flavor = "multi_thread")]
async fn tokios_timers_follow(clock: Clock) {
    clock.intercept_monotonic();
    let sleeper = tokio::spawn(tokio::time::sleep(HOUR));
    tokio::time::sleep(BRIEF).await;
    clock.advance(DAY);
    sleeper.await.unwrap();
    tokio::time::sleep(BRIEF).await;
}

#[session_test]
fn the_harness_keeps_real_time(clock: Clock, scope: Scope) {
    clock.intercept_monotonic();
    let racing = clock.clone();
    scope.defer(async move {
        racing.advance(DAY);
        tokio::time::sleep(BRIEF).await;
    });
    let mut checks = 0;
    let third_check = wait_until("the third check", || {
        clock.advance(DAY);
        checks += 1;
        checks == 3
    });
    third_check.timeout(HOUR).blocking().unwrap();
}

fn cache() -> TtlCache<&'static str, u8> {
    let mut cache = TtlCache::new(1);
    cache.insert("key", 1, HOUR);
    cache
}

#[session_test]
#[ignore = "a subject"]
async fn expires(clock: Clock) {
    clock.intercept_monotonic();
    let cache = cache();
    wait_for_log("cached").await;
    clock.advance(HOUR / 2);
    assert_eq!(cache.get("key"), Some(&1));
    clock.advance(HOUR / 2);
    assert_eq!(cache.get("key"), None);
    log("expired");
    wait_for_log("stayed").await;
}

#[session_test]
#[ignore = "a subject"]
async fn stays(clock: Clock) {
    clock.intercept_monotonic();
    let cache = cache();
    log("cached");
    wait_for_log("expired").await;
    assert_eq!(cache.get("key"), Some(&1));
    log("stayed");
}

#[test]
fn a_published_cache_expires_for_one_test_alone() {
    Sandbox::new()
        .run(&["monotonic::expires", "monotonic::stays"])
        .passed();
}

#[session_test(timeout = "100ms")]
#[ignore = "a subject"]
async fn hangs(clock: Clock, scope: Scope) {
    scope.defer(async { log("undone") });
    clock.intercept_monotonic();
    clock.advance(DAY);
    std::future::pending().await
}

#[test]
fn a_test_that_is_ahead_still_times_out() {
    Sandbox::new()
        .run(&["monotonic::hangs"])
        .failed("timed out")
        .logged(&["undone"]);
}
