//! What a report says of the test's clock, and a clock that runs.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use session_test::prelude::*;
use session_test_tests::Sandbox;
use tokio::sync::{mpsc, oneshot};

const HOUR: Duration = Duration::from_secs(3600);

#[session_test]
fn a_clock_that_runs_keeps_pace_and_can_be_moved(clock: Clock) {
    let is_ahead_by = |lead| {
        let times = [
            SystemTime::now() + lead,
            clock.now(),
            SystemTime::now() + lead,
        ];
        times.is_sorted()
    };
    clock.advance(HOUR);
    clock.run();
    assert!(is_ahead_by(HOUR));
    clock.advance(HOUR);
    assert!(is_ahead_by(2 * HOUR));

    clock.set(UNIX_EPOCH);
    wait_until("a tick", || clock.now() > UNIX_EPOCH)
        .blocking()
        .unwrap();
    assert!(clock.now() < UNIX_EPOCH + HOUR);
}

/// A task of its own tells the time.
#[session_fixture(Stamper, shared)]
async fn stamper() -> mpsc::Sender<oneshot::Sender<SystemTime>> {
    let (sender, mut requests) = mpsc::channel::<oneshot::Sender<_>>(1);
    tokio::spawn(async move {
        while let Some(answer) = requests.recv().await {
            let _ = answer.send(session_test::now());
        }
    });
    sender
}

async fn stamp_twice_and_fail(stamper: &Stamper) {
    let _created_at = session_test::now();
    let (answer, closed_at) = oneshot::channel();
    stamper.send(answer).await.unwrap();
    closed_at.await.unwrap();
    panic!("boom");
}

#[session_test]
#[ignore = "a subject"]
async fn mixes_them_in_a_shared_task(stamper: Stamper, _clock: Clock) {
    stamp_twice_and_fail(&stamper).await;
}

#[session_test]
#[ignore = "a subject"]
fn mixes_them_on_a_plain_thread(clock: Clock) {
    let stamp = std::thread::spawn(session_test::now).join().unwrap();
    assert_eq!(stamp, clock.now() - HOUR);
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_clock_that_runs(stamper: Stamper, clock: Clock) {
    clock.run();
    stamp_twice_and_fail(&stamper).await;
}

#[session_test]
#[ignore = "a subject"]
fn has_a_tie(_clock: Clock) {
    assert!(session_test::now() < session_test::now());
}

#[test]
fn a_report_says_when_clocks_were_mixed_or_stood_still() {
    const MIXED: &str = "two clocks were mixed";
    const STILL: &str = "clock stood still";
    let run = |subject| Sandbox::new().run(&[&format!("reports::{subject}")]);
    run("mixes_them_in_a_shared_task").says(MIXED).omits(STILL);
    run("mixes_them_on_a_plain_thread").says(MIXED);
    run("has_a_clock_that_runs").omits(MIXED).omits(STILL);
    run("has_a_tie").says(STILL).omits(MIXED);
}
