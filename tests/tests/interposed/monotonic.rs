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

/// Returns once a thread of that name sleeps in the kernel.
fn await_sleep_of(name: &str) {
    let is_asleep = |task: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(task.path().join("stat"));
        stat.is_ok_and(|stat| stat.contains(&format!("({name}) S")))
    };
    let sleeps = || {
        std::fs::read_dir("/proc/self/task")
            .unwrap()
            .flatten()
            .any(is_asleep)
    };
    wait_until("its sleep", sleeps)
        .timeout(HOUR)
        .blocking()
        .unwrap();
}

#[session_test]
fn a_jump_wakes_every_runtime_and_timed_wait(clock: Clock) {
    fn sleep_in(builder: &mut tokio::runtime::Builder, is_set: mpsc::Sender<()>) {
        builder.build().unwrap().block_on(async {
            let sleep = tokio::time::sleep(HOUR);
            is_set.send(()).unwrap();
            sleep.await;
        });
    }

    let sleepers: [fn(mpsc::Sender<()>); 3] = [
        |is_set| {
            sleep_in(
                tokio::runtime::Builder::new_current_thread().enable_time(),
                is_set,
            )
        },
        |is_set| {
            sleep_in(
                tokio::runtime::Builder::new_current_thread().enable_all(),
                is_set,
            )
        },
        |is_set| {
            let end = Instant::now() + HOUR;
            is_set.send(()).unwrap();
            while Instant::now() < end {
                thread::park_timeout(HOUR);
            }
        },
    ];
    clock.intercept_monotonic();
    for sleeper in sleepers {
        let (is_set, set) = mpsc::channel();
        let builder = thread::Builder::new().name("sleeper".into());
        let thread = builder.spawn(move || sleeper(is_set)).unwrap();
        set.recv().unwrap();
        await_sleep_of("sleeper");
        clock.advance(DAY);
        thread.join().unwrap();
    }
}

#[session_test]
#[should_panic(expected = "`Instant` moves at most 500 years")]
async fn a_jump_has_a_limit_within_which_tokio_works(clock: Clock) {
    clock.intercept_monotonic();
    clock.advance(DAY * 365 * 500);
    tokio::time::sleep(BRIEF).await;
    clock.advance(DAY * 365 * 500);
}

#[session_fixture(Client, shared)]
fn client() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
}

#[session_test]
#[ignore = "a subject"]
fn holds_a_shared_client(clock: Clock, _client: Client) {
    clock.intercept_monotonic();
}

#[session_test]
#[ignore = "a subject"]
async fn takes_a_shared_client_later(clock: Clock, scope: Scope) {
    clock.intercept_monotonic();
    scope.fixture::<Client>().await.unwrap();
}

#[test]
fn it_is_refused_beside_something_shared() {
    for subject in ["holds_a_shared_client", "takes_a_shared_client_later"] {
        let run = Sandbox::new().run(&[&format!("monotonic::{subject}")]);
        run.says("the timers of Client").says("isolate");
    }
}

#[session_test(isolate = "process")]
fn an_isolated_test_shares_with_nobody(clock: Clock, _client: Client) {
    let start = Instant::now();
    clock.intercept_monotonic();
    clock.advance(DAY);
    assert!(start.elapsed() >= DAY);
}
