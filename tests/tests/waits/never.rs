//! Waits to see that something does not happen.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use session_test::Logs;
use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has, assert_has_all};
use tokio::time::sleep;

use super::{BRIEF, begun};

const HOUR: Duration = Duration::from_secs(3600);

#[session_test]
async fn it_fails_as_soon_as_the_thing_happens(project: ProjectDir) {
    let wait = begun(wait_for_line(project.join("log"), "ERROR").never(HOUR));
    project.write("log", "ERROR the disk is full\n");
    let error = wait.await.unwrap_err();
    assert_has_all(
        &error,
        &["did not expect", "never.rs", "ERROR the disk is full"],
    );
    assert!(!error.is_timeout());
}

#[session_test]
#[ignore = "a subject"]
fn takes_the_whole_duration() -> Result<()> {
    let started = Instant::now();
    let mut last_check = started;
    let check = || {
        last_check = Instant::now();
        false
    };
    wait_until("a leak", check).never(BRIEF).blocking()?;
    assert!(last_check >= started + BRIEF);
    Ok(())
}

#[test]
fn no_setting_changes_the_duration() {
    for setting in [
        ("SESSION_TEST_TIMEOUT", "0"),
        ("SESSION_TEST_TIMEOUT_SCALE", "100000"),
        ("SESSION_TEST_TIMEOUT_SCALE", "0.2"),
    ] {
        let launch = Sandbox::new().launch(&["never::takes_the_whole_duration"]);
        launch.envs(&[setting]).run().passed();
    }
}

#[session_test]
async fn a_check_that_never_finished_proves_nothing() {
    let first_hangs = wait_until_async("a leak", std::future::pending::<bool>);
    assert_has(
        first_hangs.never(BRIEF).await.unwrap_err(),
        "no check has finished",
    );

    let mut checks = 0;
    let second_hangs = wait_until_async("a leak", async || {
        checks += 1;
        checks > 1 && std::future::pending().await
    });
    let error = second_hangs.never(BRIEF).timeout(BRIEF).await.unwrap_err();
    assert_has(error, "a check had not finished");
}

#[session_test(start_paused = true)]
async fn it_moves_a_paused_clock_through_the_duration_and_no_further(
    project: ProjectDir,
) -> Result<()> {
    let path = project.join("autosave");
    tokio::spawn(async move {
        for _ in 0..1_000 {
            sleep(HOUR / 1_000).await;
        }
        project.write("autosave", "");
    });
    let start = tokio::time::Instant::now();
    let almost = HOUR - Duration::from_secs(1);
    wait_for_file(&path).never(almost).await?;
    assert_eq!(start.elapsed(), almost);
    assert_has(
        wait_for_file(&path).never(HOUR).await.unwrap_err(),
        "did not expect",
    );
    Ok(())
}

#[session_test(start_paused = true)]
async fn a_check_may_sleep_on_a_paused_clock() -> Result<()> {
    let check = async || {
        sleep(BRIEF).await;
        false
    };
    Ok(wait_until_async("a leak", check).never(HOUR).await?)
}

#[session_test]
async fn a_source_that_is_silent_or_has_ended_gives_nothing() -> Result<()> {
    let (sender, mut inbox) = tokio::sync::mpsc::channel::<&str>(1);
    wait_for_next("a message", async || inbox.recv().await)
        .never(BRIEF)
        .await?;
    sender.send("late").await?;
    let late = wait_for_next("a message", async || inbox.recv().await)
        .never(HOUR)
        .await;
    assert_has(late.unwrap_err(), "\"late\"");
    drop(sender);
    Ok(wait_for_next("a message", async || inbox.recv().await)
        .never(BRIEF)
        .await?)
}

#[session_test]
async fn what_could_not_be_read_proves_nothing(project: ProjectDir, logs: Logs) {
    let directory = wait_for_line(&project, "ERROR").never(HOUR).await;
    assert_has(directory.unwrap_err(), "it is a directory");
    for _ in 0..=100_000 {
        log::trace!("noise");
    }
    assert_has(
        logs.wait_for("secret").never(HOUR).await.unwrap_err(),
        "has dropped",
    );
}

#[session_test]
#[ignore = "a subject"]
async fn sees_no_error_from_a_child_that_crashes(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(Command::new("sh").args(["-c", "exit 101"]))?;
    wait_for_removal(format!("/proc/{}", child.id())).await?;
    Ok(child.wait_for_line("ERROR").never(BRIEF).await?)
}

#[test]
fn it_does_not_count_as_a_look_at_a_childs_status() {
    Sandbox::new()
        .run(&["never::sees_no_error_from_a_child_that_crashes"])
        .failed("crashed with");
}

/// Under load this takes longer, and still passes.
#[session_test]
async fn its_checks_do_not_grow_rare() {
    let mut checks = Vec::new();
    let has_come_soon = || {
        checks.push(Instant::now());
        let last_pause = checks.last_chunk().map(|[before, now]| *now - *before);
        checks.len() > 10 && last_pause < Some(Duration::from_millis(25))
    };
    let error = wait_until("a blip", has_come_soon).never(HOUR).await;
    assert_has(error.unwrap_err(), "but it happened");
}
