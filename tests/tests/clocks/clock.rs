//! `Clock` and `session_test::now`.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::Offset;
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all, panic_message};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

#[session_test]
fn starts_frozen_at_the_present_on_a_whole_second(clock: Clock) -> Result<()> {
    let start = clock.now();
    assert_eq!(start.duration_since(UNIX_EPOCH)?.subsec_nanos(), 0);
    assert!(SystemTime::now().duration_since(start)? < HOUR);
    assert_eq!(clock.now(), start);
    Ok(())
}

#[session_test]
async fn moves_alone_and_in_both_directions(clock: Clock) {
    let monotonic = tokio::time::Instant::now();
    let injected = clock.as_fn();
    clock.set(UNIX_EPOCH - Duration::from_micros(1));
    assert_eq!(clock.unix_millis(), -1);
    assert_eq!(clock.rfc3339(), "1969-12-31T23:59:59.999999Z");
    clock.advance(HOUR + Duration::from_micros(1));
    assert_eq!(thread::spawn(injected).join().unwrap(), UNIX_EPOCH + HOUR);
    assert!(monotonic.elapsed() < HOUR);
}

#[session_test]
fn reads_never_tie_under_auto_advance(clock: Clock) {
    let start = clock.now();
    clock.auto_advance(SECOND);
    let mut readers = Vec::new();
    for _ in 0..4 {
        let now = clock.as_fn();
        readers.push(thread::spawn(move || {
            (0..500).map(|_| now()).collect::<Vec<_>>()
        }));
    }
    let mut reads = BTreeSet::new();
    for reader in readers {
        reads.extend(reader.join().unwrap());
    }
    assert_eq!(
        reads,
        (1..=2_000).map(|count| start + SECOND * count).collect()
    );

    assert_has(format!("{clock:?}"), "Clock(2");
    clock.auto_advance(Duration::ZERO);
    assert_eq!([clock.now(), clock.now()], [start + SECOND * 2_000; 2]);
}

#[session_test]
fn a_reader_never_sees_half_of_a_jump(clock: Clock) {
    let times = [0, 90, 5_000].map(|years| UNIX_EPOCH + HOUR * 24 * 365 * years);
    let done = AtomicBool::new(false);
    clock.set(times[0]);
    thread::scope(|threads| {
        threads.spawn(|| {
            for time in times.iter().cycle().take(300_000) {
                clock.set(*time);
            }
            done.store(true, SeqCst);
        });
        while !done.load(SeqCst) {
            assert!(times.contains(&clock.now()));
        }
    });
}

#[session_test(start_paused = true)]
async fn follows_a_paused_tokio_clock(clock: Clock) -> Result<()> {
    let start = clock.now();
    let monotonic = tokio::time::Instant::now();
    tokio::time::sleep(HOUR).await;
    clock.advance(SECOND);
    let in_a_task = tokio::spawn(async {
        tokio::time::advance(HOUR).await;
        session_test::now()
    });
    assert_eq!(in_a_task.await?, start + HOUR * 2 + SECOND);
    assert_eq!(monotonic.elapsed(), HOUR * 2);
    clock.set(UNIX_EPOCH);
    assert_eq!(clock.now(), UNIX_EPOCH);
    Ok(())
}

#[session_test(flavor = "multi_thread")]
async fn now_is_the_tests_in_its_tasks_and_real_elsewhere(
    clock: Clock,
    scope: Scope,
) -> Result<()> {
    clock.set(UNIX_EPOCH);
    assert_eq!(
        tokio::spawn(async { session_test::now() }).await?,
        UNIX_EPOCH
    );
    assert_eq!(
        tokio::task::spawn_blocking(session_test::now).await?,
        UNIX_EPOCH
    );
    assert_eq!(
        scope.spawn_thread(session_test::now).join().unwrap(),
        UNIX_EPOCH
    );
    assert!(thread::spawn(session_test::now).join().unwrap() > UNIX_EPOCH + HOUR);
    Ok(())
}

#[session_test]
fn rfc3339_agrees_with_jiff(clock: Clock) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3339);
    let [first, last] = ["0000-01-03T00:00:00Z", "9999-12-29T00:00:00Z"]
        .map(|text| text.parse::<Timestamp>().unwrap());
    for _ in 0..5_000 {
        let unit = 10_i32.pow(random.u32(0..=9));
        let nanos = random.i32(0..1_000_000_000) / unit * unit;
        let time = Timestamp::new(random.i64(first.as_second()..last.as_second()), nanos)?;
        let text = time
            .display_with_offset(Offset::from_seconds(random.i32(-1_439..=1_439) * 60)?)
            .to_string();

        clock.set_rfc3339(&text)?;
        assert_eq!(clock.now(), SystemTime::try_from(time)?, "{text}");
        assert_eq!(clock.rfc3339().parse::<Timestamp>()?, time, "{text}");
        clock.set(time);
        assert_eq!(
            i128::from(clock.unix_millis()),
            time.as_nanosecond().div_euclid(1_000_000),
            "{text}"
        );
    }
    Ok(())
}

#[session_test]
fn every_spelling_of_rfc3339_is_read(clock: Clock) -> Result<()> {
    for (text, shown) in [
        ("2024-02-29t12:00:00z", "2024-02-29T12:00:00Z"),
        (" 2000-02-29 12:00:00.5-00:30\n", "2000-02-29T12:30:00.500Z"),
        ("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"),
        ("0000-01-01T00:00:00Z", "0000-01-01T00:00:00Z"),
        (
            "9999-12-31T23:59:59.9999999999Z",
            "9999-12-31T23:59:59.999999999Z",
        ),
    ] {
        clock.set_rfc3339(text)?;
        assert_eq!(clock.rfc3339(), shown);
    }
    Ok(())
}

#[session_test]
fn a_bad_string_names_its_flaw_and_changes_nothing(clock: Clock) {
    let start = clock.now();
    for (text, flaw) in [
        ("", "no time of day"),
        ("2030-01-31", "no time of day"),
        ("2030-01-31T12:00:00", "no offset"),
        ("2100-02-29T12:00:00Z", "day that does not exist"),
        ("2030-00-10T12:00:00Z", "day that does not exist"),
        ("2030-01-31T24:00:00Z", "time of day that does not exist"),
        ("2030-01-31T12:00:00.Z", "not shaped"),
        ("2030-01-31T12:00:00Z日", "not shaped"),
        ("31/01/2030 12:00:00Z", "not shaped"),
        ("9999-12-31T23:59:59-01:00", "overflow"),
    ] {
        assert_has_all(clock.set_rfc3339(text).unwrap_err(), &[text, flaw]);
    }
    assert_eq!(clock.now(), start);
}

#[session_test]
fn overflow_is_a_clear_panic(clock: Clock) -> Result<()> {
    let start = clock.now();
    assert_has_all(
        panic_message(|| clock.advance(Duration::MAX)),
        &["cannot advance", "overflow"],
    );
    assert_has_all(
        panic_message(|| clock.set(UNIX_EPOCH + SECOND * u32::MAX * 100)),
        &["cannot set", "overflow"],
    );
    assert_has(
        panic_message(|| clock.auto_advance(Duration::MAX)),
        "overflow",
    );
    assert_eq!(clock.now(), start);

    clock.set_rfc3339("9999-12-31T23:59:59Z")?;
    clock.auto_advance(SECOND);
    assert_has(panic_message(|| clock.now()), "overflows");
    Ok(())
}

#[session_test]
fn now_is_the_real_time_in_a_test_without_a_clock() {
    let first = session_test::now();
    let has_moved = wait_until("the time to pass", || session_test::now() > first);
    has_moved.blocking().unwrap();
}

#[session_fixture(Stamp)]
fn stamp() -> std::time::SystemTime {
    session_test::now()
}

#[session_test]
fn a_fixture_that_comes_before_the_clock_reads_it_too(stamp: Stamp, clock: Clock) {
    assert_eq!(*stamp, clock.now());
}
