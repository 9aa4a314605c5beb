//! std, chrono, time and jiff all read the test's clock.

use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use session_test::prelude::*;

fn readings() -> [SystemTime; 4] {
    [
        SystemTime::now(),
        chrono::Utc::now().into(),
        time::OffsetDateTime::now_utc().into(),
        jiff::Timestamp::now().try_into().unwrap(),
    ]
}

#[session_test]
fn the_libraries_agree_to_the_nanosecond(clock: Clock) {
    clock.intercept();
    let start = clock.now();
    assert_eq!(readings(), [start; 4]);

    let step = Duration::new(86_400, 123_456_789);
    clock.advance(step);
    assert_eq!(readings(), [start + step; 4]);
}

#[session_test]
fn the_libraries_agree_on_a_leap_day_in_the_past(clock: Clock) -> Result<()> {
    clock.intercept();
    clock.set_rfc3339("2000-02-28T23:59:59Z")?;
    clock.advance(Duration::from_secs(1));

    assert_eq!(chrono::Utc::now().to_rfc3339(), "2000-02-29T00:00:00+00:00");
    assert_eq!(
        time::OffsetDateTime::now_utc().date().to_string(),
        "2000-02-29"
    );
    assert_eq!(jiff::Timestamp::now().to_string(), "2000-02-29T00:00:00Z");
    Ok(())
}

#[session_test(flavor = "multi_thread", worker_threads = 2)]
async fn the_libraries_agree_in_tasks_and_threads(clock: Clock) -> Result<()> {
    clock.intercept();
    clock.set_rfc3339("2100-01-01T00:00:00Z")?;
    let expected = [clock.now(); 4];

    assert_eq!(tokio::spawn(async { readings() }).await?, expected);
    assert_eq!(tokio::task::spawn_blocking(readings).await?, expected);
    assert_eq!(thread::spawn(readings).join().unwrap(), expected);
    Ok(())
}
