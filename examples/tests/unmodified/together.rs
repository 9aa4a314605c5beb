//! Proves that tests pass while they overlap.
//!
//! A test cannot count on company: there may be one thread, or a process for each test. So [`meet`]
//! does nothing, except in a run started by [`rerun`], which has a thread for each test.

use std::env;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use tokio::sync::Barrier;

const PARTY_SIZE: &str = "EXAMPLES_PARTY_SIZE";

/// Waits until every test of the rerun is here.
pub async fn meet() {
    static BARRIER: LazyLock<Barrier> = LazyLock::new(|| {
        let size = env::var(PARTY_SIZE).map_or(Ok(1), |size| size.parse());
        Barrier::new(size.expect("the party size is a number"))
    });
    BARRIER.wait().await;
}

/// Runs the tests that match `filter` all at once, and requires `count` of them to pass.
pub fn rerun(filter: &str, count: usize) -> Result<()> {
    let run = Command::new(env::current_exe()?)
        .args([filter, &format!("--test-threads={count}")])
        .env(PARTY_SIZE, count.to_string())
        .output()?;

    let report = String::from_utf8(run.stdout)?;
    assert!(run.status.success(), "{report}");
    assert!(report.contains(&format!("ok. {count} passed")), "{report}");
    Ok(())
}
