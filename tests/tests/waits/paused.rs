//! Waits under a paused tokio clock.

use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all};
use tokio::time::{Instant, sleep};

use super::{AMPLE, BRIEF, begun};

const HOUR: Duration = Duration::from_secs(3600);

async fn write_in_an_hour(project: ProjectDir) {
    sleep(HOUR).await;
    project.write("late", "");
}

#[session_test(start_paused = true)]
async fn a_wait_holds_the_clock_still_and_says_so(project: ProjectDir) {
    let start = Instant::now();
    let writer = tokio::spawn(write_in_an_hour(project.clone()));
    let error = wait_for_file(project.join("late"))
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(error, &["clock was paused", ".advancing("]);
    assert_eq!(start.elapsed(), Duration::ZERO);

    writer.await.unwrap();
    assert_eq!(start.elapsed(), HOUR);
}

#[tokio::test]
async fn a_clock_that_is_paused_by_hand_is_held_too() {
    let never = || wait_until("nothing", || false).timeout(BRIEF);
    assert!(
        !never()
            .await
            .unwrap_err()
            .to_string()
            .contains("was paused")
    );
    tokio::time::pause();
    let start = Instant::now();
    let _sleeper = tokio::spawn(sleep(HOUR));
    assert_has(never().await.unwrap_err(), "was paused");
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[session_test(start_paused = true)]
async fn a_cancelled_wait_lets_the_clock_go(project: ProjectDir) {
    drop(begun(wait_for_file(project.join("never"))));
    let start = Instant::now();
    sleep(HOUR).await;
    assert_eq!(start.elapsed(), HOUR);
}

#[session_test(start_paused = true)]
async fn many_waits_leave_the_blocking_pool_free(project: ProjectDir) -> Result<()> {
    let waits: Vec<_> = (0..600)
        .map(|_| begun(wait_for_file(project.join("file"))))
        .collect();
    tokio::fs::write(project.join("file"), "").await?;
    for wait in waits {
        wait.await?;
    }
    Ok(())
}

#[session_test(start_paused = true)]
async fn advancing_reaches_a_writer_that_sleeps_first(
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    let start = Instant::now();
    let wall = clock.now();
    tokio::spawn(write_in_an_hour(project.clone()));
    wait_for_file(project.join("late"))
        .advancing(HOUR / 4)
        .timeout(AMPLE)
        .await?;
    assert_eq!(start.elapsed(), HOUR);
    assert_eq!(clock.now(), wall + HOUR);
    Ok(())
}

#[session_test(start_paused = true)]
async fn advancing_takes_no_step_until_the_tasks_have_run() {
    let start = Instant::now();
    let mut wait = wait_until("nothing", || false)
        .advancing(HOUR)
        .timeout(AMPLE);
    // As on a busy machine, the next step falls due before the runtime gets a turn.
    let busy = std::time::Instant::now();
    while busy.elapsed() < BRIEF {
        wait = begun(wait);
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[session_test(start_paused = true)]
async fn advancing_works_from_a_thread_that_does_not_drive_the_runtime(
    project: ProjectDir,
) -> Result<()> {
    tokio::spawn(write_in_an_hour(project.clone()));
    let wait = wait_for_file(project.join("late")).advancing(HOUR / 4);
    Ok(tokio::task::spawn_blocking(|| wait.blocking()).await??)
}

#[session_test(start_paused = true)]
async fn an_async_check_that_sleeps_times_out_with_the_hint() {
    let check = || async {
        sleep(HOUR).await;
        true
    };
    assert_has_all(
        wait_until_async("a nap", check)
            .timeout(BRIEF)
            .await
            .unwrap_err(),
        &["not finished", "was paused"],
    );
    wait_until_async("a nap", check)
        .advancing(HOUR)
        .await
        .unwrap();
}

#[session_test]
async fn advancing_leaves_a_running_clock_alone() {
    let start = Instant::now();
    wait_until("nothing", || false)
        .advancing(HOUR)
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert!(start.elapsed() < HOUR);
}
