//! `Clock` and `now`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use session_test::Error;
use session_test::prelude::*;

use crate::support::TestResult;

const SECOND: Duration = Duration::from_secs(1);

#[session_test]
fn the_clock_moves_when_it_is_moved(clock: Clock) -> TestResult {
    clock.set_rfc3339("2028-02-29T00:59:59+01:00")?;
    clock.advance(SECOND);
    assert_eq!(clock.rfc3339(), "2028-02-29T00:00:00Z");

    clock.set(UNIX_EPOCH - SECOND);
    assert_eq!(clock.unix_millis(), -1000_i64);
    assert_eq!(session_test::now(), UNIX_EPOCH - SECOND);

    let error: Error = clock.set_rfc3339("yesterday").unwrap_err();
    assert_eq!(format!("{error:?}"), error.to_string());
    Ok(())
}

#[session_test]
fn each_read_may_tick(clock: Clock) {
    clock.auto_advance(SECOND);
    let first = clock.now();
    assert_eq!(clock.now(), first + SECOND);

    clock.auto_advance(Duration::ZERO);
    let frozen = clock.now();
    assert_eq!(clock.now(), frozen);
}

#[session_test]
fn the_clock_is_a_closure(clock: Clock) {
    fn read(now: impl Fn() -> SystemTime + Clone + Send + Sync + 'static) -> SystemTime {
        std::thread::spawn(now).join().unwrap()
    }

    clock.set(UNIX_EPOCH);
    assert_eq!(read(clock.as_fn()), UNIX_EPOCH);
}
