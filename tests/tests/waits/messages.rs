//! Items from a source that the wait borrows.

use anyhow::Result;
use session_test::Logs;
use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has, assert_has_all};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::BRIEF;

fn channel_with(count: u32) -> (UnboundedSender<u32>, UnboundedReceiver<u32>) {
    let (sender, inbox) = mpsc::unbounded_channel();
    for number in 1..=count {
        sender.send(number).unwrap();
    }
    (sender, inbox)
}

#[session_test]
async fn it_takes_items_up_to_the_match_and_leaves_the_rest() -> Result<()> {
    let (_sender, mut inbox) = channel_with(9);
    // It can be part of a task.
    let task = tokio::spawn(async move {
        let even = wait_for_next("an even number", async || inbox.recv().await);
        assert_eq!(even.matching(|number| number % 2 == 0).nth(2).await?, 4);
        wait_until_async("the sixth", async || inbox.recv().await == Some(6)).await?;
        wait_for_next("any", async || inbox.recv().await).await
    });
    assert_eq!(task.await??, 7);
    Ok(())
}

#[session_test]
fn it_blocks_too() -> Result<()> {
    let (sender, mut inbox) = channel_with(0);
    std::thread::spawn(move || sender.send(7));
    assert_eq!(
        wait_for_next("any", async || inbox.recv().await).blocking()?,
        7
    );
    Ok(())
}

#[session_test]
async fn a_timeout_or_the_end_shows_what_did_arrive() {
    let (sender, mut inbox) = channel_with(20);
    let zero = wait_for_next("zero", async || inbox.recv().await).matching(|number| *number == 0);
    let error = zero.timeout(BRIEF).await.unwrap_err();
    assert_has_all(
        &error,
        &["for zero", "20 items, ending with:\n  16\n", "  20"],
    );
    assert!(error.is_timeout());

    drop(sender);
    let error = wait_for_next("more", async || inbox.recv().await)
        .await
        .unwrap_err();
    assert_has(&error, "the source has ended; it gave no item");
    assert!(!error.is_timeout());
}

#[session_test]
async fn a_source_that_is_always_ready_still_times_out() {
    let wait = wait_for_next("a zero", async || Some(1)).matching(|number| *number == 0);
    assert!(wait.timeout(BRIEF).await.unwrap_err().is_timeout());
}

#[session_test]
async fn a_log_has_an_nth_event(logs: Logs) -> Result<()> {
    tracing::trace!(number = 1, "retry");
    tracing::error!(number = 2, "retry");
    let third = logs.wait_for("retry").nth(3);
    tracing::info!(number = 3, "retry");
    assert_eq!(
        logs.wait_for("retry").nth(2).await?.field("number"),
        Some("2")
    );
    assert_eq!(third.await?.field("number"), Some("3"));
    Ok(())
}

#[session_test(timeout = "1s")]
#[ignore = "a subject"]
async fn hangs_in_four_waits(project: ProjectDir) {
    let _ = tokio::join!(
        wait_for_next("a greeting", std::future::pending::<Option<u8>>),
        wait_for_line(project.join("log"), "ready"),
        wait_for_json_line(project.join("transcript")),
        wait_until("a leak", || false).never(std::time::Duration::from_secs(60)),
    );
}

#[test]
fn a_report_says_what_each_was_waiting_for() {
    Sandbox::new()
        .run(&["messages::hangs_in_four_waits"])
        .says("a greeting")
        .says("log to have a line with \"ready\"")
        .says("transcript to have the expected record")
        .says("60s to pass, not expecting a leak");
}

#[session_test]
async fn a_task_may_wait_on_a_plain_closure_that_borrows() -> Result<()> {
    let lock = tokio::sync::Mutex::new(7);
    let task = tokio::spawn(async move {
        wait_until_async("a number", || async { Some(*lock.lock().await) }).await
    });
    assert_eq!(task.await??, 7);
    Ok(())
}
