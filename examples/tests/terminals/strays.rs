//! A session that a plain thread starts reaches no test. It is closed, and fails the run.

use std::{env, thread};

use anyhow::Result;
use session_test::prelude::*;

use crate::started;

#[session_test]
#[ignore = "fails the whole run on purpose; the test below runs it in a process of its own"]
async fn starts_a_shell_on_a_plain_thread(project: ProjectDir) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let cwd = project.to_path_buf();
    let thread = thread::spawn(move || runtime.block_on(started(&cwd)));
    assert_eq!(thread.join().unwrap()?.session()?, "pty-1");
    Ok(())
}

#[session_test]
#[ignore = "it counts on running after the one above"]
async fn starts_a_shell_on_its_own_thread(project: ProjectDir) -> Result<()> {
    assert_eq!(started(&project).await?.list(), ["pty-2"]);
    Ok(())
}

#[session_test]
fn a_session_that_reaches_no_test_fails_the_run(project: ProjectDir) -> Result<()> {
    let run = project
        .command(env::current_exe()?)
        .args(["--ignored", "--test-threads=1", "strays::"])
        .env("SESSION_TEST_STATE_DIR", project.join("state"))
        .output()?;
    let summary = String::from_utf8(run.stdout)?;
    let report = String::from_utf8(run.stderr)?;

    assert!(summary.contains("2 passed; 0 failed"), "{summary}");
    assert!(!run.status.success());
    assert!(
        report.contains(r#"Manager "pty-1", from `open`"#),
        "{report}"
    );
    assert!(
        report.contains("examples/src/pty/connection.rs"),
        "{report}"
    );
    assert!(!report.contains("pty-2"), "{report}");
    Ok(())
}
