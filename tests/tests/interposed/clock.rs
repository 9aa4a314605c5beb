//! `Clock::intercept`.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has};
use tokio::time::sleep;

use crate::view::View;

const HOUR: Duration = Duration::from_secs(3600);

#[session_test]
fn nothing_is_intercepted_until_it_is_asked_for(clock: Clock) {
    let start = Instant::now();
    clock.set(UNIX_EPOCH - Duration::from_nanos(1));
    View::here().assert_real();

    clock.intercept();
    assert_eq!(SystemTime::now(), UNIX_EPOCH - Duration::from_nanos(1));
    clock.advance(HOUR);
    assert_eq!(SystemTime::now(), clock.now());
    assert!(start.elapsed() < HOUR);
}

#[session_test]
async fn only_the_tests_own_reads_tick_the_clock(
    clock: Clock,
    project: ProjectDir,
    scope: Scope,
) -> Result<()> {
    let start = clock.now();
    clock.intercept();
    clock.auto_advance(HOUR);
    assert_eq!(SystemTime::now(), start + HOUR);

    scope
        .spawn_child(project.command("true"))?
        .wait_for_exit()
        .await?;
    wait_for_file(project.write(scope.unique("file"), "")).await?;
    assert_eq!(SystemTime::now(), start + HOUR * 2);
    Ok(())
}

#[session_test(start_paused = true)]
async fn a_task_wakes_at_the_time_that_it_slept_until(clock: Clock) -> Result<()> {
    clock.intercept();
    let start = SystemTime::now();
    let sleeper = || {
        tokio::spawn(async {
            sleep(HOUR).await;
            SystemTime::now()
        })
    };
    assert_eq!(sleeper().await?, start + HOUR);

    let task = sleeper();
    tokio::task::yield_now().await;
    tokio::time::advance(HOUR).await;
    assert_eq!(task.await?, start + HOUR * 2);

    let task = sleeper();
    wait_until("the task", || task.is_finished())
        .advancing(HOUR)
        .await?;
    assert_eq!(task.await?, start + HOUR * 3);
    Ok(())
}

#[session_test]
fn a_wait_times_out_on_a_frozen_clock_and_not_on_a_racing_one(clock: Clock) {
    clock.intercept();
    assert!(
        wait_until("nothing", || false)
            .timeout(Duration::from_millis(10))
            .blocking()
            .unwrap_err()
            .is_timeout()
    );
    let end = SystemTime::now() + HOUR * 3;
    clock.auto_advance(HOUR);
    wait_until("three hours", || SystemTime::now() == end)
        .blocking()
        .unwrap();
}

#[session_test(timeout = "100ms")]
#[ignore = "a subject"]
async fn hangs(clock: Clock) {
    clock.intercept();
    clock.set(UNIX_EPOCH);
    std::future::pending::<()>().await;
}

#[test]
fn a_test_times_out_on_a_frozen_clock() {
    let outcome = Sandbox::new().run(&["clock::hangs"]);
    assert_has(outcome.failure(), "timed out");
}

#[session_test]
fn a_new_file_is_not_in_the_future_of_a_clock_that_runs(clock: Clock, project: ProjectDir) {
    clock.intercept();
    clock.run();
    let modified = project
        .write("file", "")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    assert!(modified.elapsed().unwrap() < Duration::from_secs(3600));
    clock.advance(Duration::from_secs(3600));
    assert!(modified.elapsed().unwrap() >= Duration::from_secs(3600));
}

#[session_fixture(SharedRuntime, shared)]
async fn shared_runtime() -> tokio::runtime::Handle {
    tokio::runtime::Handle::current()
}

#[session_test]
#[ignore = "a subject"]
async fn is_stamped_by_a_shared_task(clock: Clock, runtime: SharedRuntime) {
    clock.intercept();
    clock.advance(Duration::from_secs(3600));
    let stamp = runtime.spawn(async { SystemTime::now() }).await.unwrap();
    assert!(stamp >= SystemTime::now());
}

#[test]
fn a_report_says_that_a_shared_task_has_read_the_real_clock() {
    let run = session_test_tests::Sandbox::new().run(&["clock::is_stamped_by_a_shared_task"]);
    run.says("two clocks were mixed");
}
