//! What a test waits for before its time starts: its turn, its locks, and its shared things.

use std::time::Duration;

use parking_lot::Mutex;

use crate::process::admission::Admission;
use crate::process::announce::announce;
use crate::process::exit::{self, HookOrder};
use crate::process::running::RunningTest;
use crate::process::settings::Settings;
use crate::process::{alarm, selection};
use crate::scope::Needs;
use crate::sessions;
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::test::Test;
use crate::util::text;

/// How long a test queues before it says so.
const NOTICE_AFTER: Duration = Duration::from_secs(10);

/// What the only test of the process has held, from its end to that of the process.
static KEPT: Mutex<Option<Admission>> = Mutex::new(None);

/// Returns what the test holds until it ends, if it has queued for anything.
///
/// The turn comes first, and a test that waits for its turn holds nothing. So the two cannot deadlock.
pub(super) fn await_start(
    test: &Test,
    running: &RunningTest,
    needs: &mut Needs,
    settings: &Settings,
) -> Result<Option<Admission>, Error> {
    // An attribute that retries the test runs it again in the same process.
    drop(KEPT.lock().take());
    loop {
        await_turn(test, running, needs.runs_alone, settings);
        let admission = await_admission(test, needs, settings)?;
        sessions::start_globals();
        for start_shared_thing in &needs.starts {
            start_shared_thing();
        }
        if needs.runs_alone || !needs.may_run_alone.iter().any(|must| must()) {
            return Ok(admission);
        }
        needs.runs_alone = true;
    }
}

/// If the process runs no other test, its shared servers were started for this one. So it keeps its
/// locks until those have stopped.
pub(super) fn release(admission: Admission) {
    if !selection::names_one_test() {
        return;
    }
    *KEPT.lock() = Some(admission);
    exit::at_exit(HookOrder::Process, || {
        drop(KEPT.lock().take());
        Ok(())
    });
}

fn await_turn(test: &Test, running: &RunningTest, runs_alone: bool, settings: &Settings) {
    running.join_line(runs_alone);
    let mut notices = Notices::new(test, settings);
    loop {
        let ahead = running.await_turn(notices.until_next);
        if ahead.is_empty() {
            return;
        }
        let names = text::list(ahead.iter().map(|name| format!("`{name}`")), 8, ahead.len());
        if runs_alone {
            notices.give(&format!("the end of {names}, as it runs alone"));
        } else {
            notices.give(&format!("the end of {names}, which runs alone"));
        }
    }
}

fn await_admission(
    test: &Test,
    needs: &Needs,
    settings: &Settings,
) -> Result<Option<Admission>, Error> {
    if needs.queued.is_empty() {
        return Ok(None);
    }
    let mut admission = Admission::request(test, &needs.queued);
    let mut notices = Notices::new(test, settings);
    let mut has_waited = false;
    while let Some(obstacle) = admission.try_enter()? {
        if has_waited {
            notices.give(&obstacle.to_string());
        }
        block_on(alarm::within(Some(notices.until_next), admission.enter())).transpose()?;
        has_waited = true;
    }
    Ok(Some(admission))
}

/// Says what a test is waiting for, at ever longer intervals.
struct Notices<'a> {
    test: &'a Test,
    waited: Duration,
    until_next: Duration,
}

impl<'a> Notices<'a> {
    fn new(test: &'a Test, settings: &Settings) -> Self {
        Self {
            test,
            waited: Duration::ZERO,
            until_next: settings.scaled(NOTICE_AFTER),
        }
    }

    fn give(&mut self, obstacle: &str) {
        self.waited += self.until_next;
        self.until_next = self.waited * 2;
        let Self { test, waited, .. } = self;
        announce(format_args!(
            "`{}` has waited {waited:?} for {obstacle}",
            test.name
        ));
    }
}
