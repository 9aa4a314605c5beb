//! A session that bypasses the proxy belongs to no test. The audit finds it when the process exits.

use std::env;

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::pty::Connection;

use crate::{Terminals, started};

#[session_test]
#[ignore = "fails the whole run on purpose; the test below runs it in a process of its own"]
async fn forgets_to_pass_the_proxy(terminals: Terminals, project: ProjectDir) -> Result<()> {
    let recorded = started(&terminals, &project).await?;
    let stray = Connection::default().start(&project).await?;
    assert_eq!((recorded.session()?, &*stray), ("pty-1", "pty-2"));
    assert_eq!(terminals.ids(), ["pty-1"]);
    Ok(())
}

#[session_test]
fn a_fallback_on_the_global_manager_fails_the_run(project: ProjectDir) -> Result<()> {
    let run = project
        .command(env::current_exe()?)
        .args(["--ignored", "--exact", "audit::forgets_to_pass_the_proxy"])
        .env("SESSION_TEST_STATE_DIR", project.join("state"))
        .output()?;
    let (summary, report) = (
        String::from_utf8(run.stdout)?,
        String::from_utf8(run.stderr)?,
    );

    assert!(summary.contains("1 passed; 0 failed"), "{summary}");
    assert!(!run.status.success());
    assert!(
        report.contains("Terminals") && report.contains("pty-2"),
        "{report}"
    );
    assert!(!report.contains("pty-1"), "{report}");
    Ok(())
}
