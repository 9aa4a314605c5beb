//! A test that takes no proxy owns no session. The audit finds it, and names that test.

use std::env;

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::pty::Connection;

use crate::{Terminals, started};

#[session_test]
#[ignore = "fails the whole run on purpose; the test below runs it in a process of its own"]
async fn forgets_the_proxy(project: ProjectDir) -> Result<()> {
    assert_eq!(Connection::default().start(&project).await?, "pty-1");
    Ok(())
}

#[session_test]
#[ignore = "it counts on running after the one above"]
async fn holds_the_proxy(terminals: Terminals, project: ProjectDir) -> Result<()> {
    started(&terminals, &project).await?;
    assert_eq!(terminals.ids(), ["pty-2"]);
    Ok(())
}

#[session_test]
fn a_session_of_a_test_without_the_proxy_fails_the_run(project: ProjectDir) -> Result<()> {
    let run = project
        .command(env::current_exe()?)
        .args(["--ignored", "--test-threads=1", "audit::"])
        .env("SESSION_TEST_STATE_DIR", project.join("state"))
        .output()?;
    let summary = String::from_utf8(run.stdout)?;
    let report = String::from_utf8(run.stderr)?;

    assert!(summary.contains("2 passed; 0 failed"), "{summary}");
    assert!(!run.status.success());
    let finding = r#"`audit::forgets_the_proxy` created "pty-1" by `open`"#;
    assert!(
        report.contains("Terminals") && report.contains(finding),
        "{report}"
    );
    assert!(!report.contains("pty-2"), "{report}");
    Ok(())
}
