//! A lifecycle check finds a bug of each kind, with no gate.

use anyhow::Result;
use session_test::prelude::*;

use crate::mutant::Bug;

const SERVICE: &str = "the_service_survives_races";
const CONTEXT: &str = "the_context_survives_races";

#[session_test(timeout = "15m")]
fn a_second_release_that_frees_another_slot(project: ProjectDir) -> Result<()> {
    let bug = Bug {
        name: "frees-twice",
        file: "sandbox/service.rs",
        right: "self.taken.remove(id);",
        wrong: "self.capacity += usize::from(self.taken.remove(id).is_none());",
    };
    let finding = ["B = close(session1)", "3 sessions can then be open"];
    bug.is_found(&project, SERVICE, &finding)
}

#[session_test(timeout = "15m")]
fn a_limit_that_is_checked_before_the_boot(project: ProjectDir) -> Result<()> {
    let bug = Bug {
        name: "checks-then-inserts",
        file: "sandbox/service.rs",
        right: "let id = self.with(Slots::take)?;",
        wrong: "
            let id = self.with(Slots::take)?;
            let sandbox = lock(&self.slots).taken.remove(&id).unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            lock(&self.slots).taken.insert(id.clone(), sandbox);",
    };
    let finding = ["a race", "came out: A succeeded, B succeeded"];
    bug.is_found(&project, SERVICE, &finding)
}

#[session_test(timeout = "15m")]
fn a_cancelled_connect_that_keeps_its_slot(project: ProjectDir) -> Result<()> {
    let bug = Bug {
        name: "cancels-the-attempt",
        file: "sandbox/context.rs",
        right: "let attempt = tokio::spawn(async move { context.attempt(epoch, retired).await });
        joined(attempt).await",
        wrong: "context.attempt(epoch, retired).await",
    };
    bug.is_found(&project, CONTEXT, &["is dropped at its", "slots = 1"])
}

#[session_test(timeout = "15m")]
fn a_connect_that_overwrites_its_rivals_session(project: ProjectDir) -> Result<()> {
    let bug = Bug {
        name: "overwrites",
        file: "sandbox/context.rs",
        right: "return Err(Error::Superseded);",
        wrong: "state.table.clear();",
    };
    bug.is_found(&project, CONTEXT, &["a race", "slots = 2"])
}

#[session_test(timeout = "15m")]
fn a_connect_that_ignores_its_epoch(project: ProjectDir) -> Result<()> {
    crate::IGNORES_THE_EPOCH.is_found(&project, CONTEXT, &["a race", "slots = 2"])
}

#[session_test(timeout = "15m")]
fn a_loser_that_orphans_its_slot(project: ProjectDir) -> Result<()> {
    crate::DROPS_THE_LOSER.is_found(&project, CONTEXT, &["a race", "slots = 2"])
}
