//! Closes the external sessions that dead runs left.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::Value;

use super::name::Secret;
use crate::process::announce::announce;
use crate::process::state_dir::journal::{Entry, JournalDir, JournalReader, SweepResult};
use crate::process::state_dir::runs::Run;
use crate::report::Fate;
use crate::sessions::id::Id;
use crate::sessions::method::{Invocation, Method};
use crate::sessions::stand_in::StandIn;
use crate::util::text;

/// How many runs try to close a session before it is given up on.
const MOST_TRIES: u8 = 3;

/// Call it during a turn in `dir`. No failure here is this run's, so none fails it.
pub(crate) fn sweep(
    dir: &JournalDir,
    stand_in: impl FnOnce() -> StandIn,
    decode: fn(&Value) -> serde_json::Result<Id>,
    secret: Secret,
) {
    dir.remove_dead_marks();
    let mut orphans = Vec::new();
    for orphan in dir.orphans() {
        match orphan {
            Ok(orphan) => orphans.push(orphan),
            Err(error) => announce(error),
        }
    }
    if orphans.is_empty() {
        return;
    }

    let orphan_paths: HashSet<_> = orphans
        .iter()
        .map(|orphan| orphan.path().to_owned())
        .collect();
    let stand_in = stand_in();
    let manager = stand_in.account.name();
    if let Some((journal, _)) = &mut stand_in.account.lock().journal {
        journal.orphans.clone_from(&orphan_paths);
    }

    let mut sweep = Sweep {
        dir,
        orphan_paths,
        reader: JournalReader::default(),
        stand_in,
        decode,
        secret,
        seen: HashSet::new(),
        tally: Tally::default(),
    };
    for orphan in orphans {
        if let Some(flaw) = orphan.flaw() {
            announce(flaw);
        }
        if let Err(error) = orphan.sweep(|entry| sweep.sweep_entry(entry)) {
            announce(error);
        }
    }
    sweep.tally.announce(manager);
    for failure in sweep.stand_in.end() {
        announce(format_args!(
            "after a sweep for {manager}, {}",
            secret.hide_in(failure)
        ));
    }
}

struct Sweep<'a> {
    dir: &'a JournalDir,
    orphan_paths: HashSet<PathBuf>,
    reader: JournalReader,
    stand_in: StandIn,
    decode: fn(&Value) -> serde_json::Result<Id>,
    secret: Secret,
    /// The JSON text of each id so far. Two dead runs may have had the same one.
    seen: HashSet<String>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    closed: usize,
    failures: Vec<String>,
    postponed: usize,
}

impl Sweep<'_> {
    fn sweep_entry(&mut self, entry: &Entry) -> SweepResult {
        if !self.seen.insert(entry.id.to_string()) {
            return SweepResult::Done;
        }
        let result = self
            .reason_to_skip(entry)
            .unwrap_or_else(|| self.try_to_close(entry));
        if result == SweepResult::Untried {
            self.tally.postponed += 1;
        }
        result
    }

    fn try_to_close(&mut self, entry: &Entry) -> SweepResult {
        Run::sweep_at_exit();
        match self.close(&entry.id) {
            Ok(Fate::TakenByAnotherRun | Fate::Superseded { .. }) => SweepResult::Done,
            Ok(Fate::Postponed) => SweepResult::Untried,
            Ok(_) => {
                self.tally.closed += 1;
                SweepResult::Done
            }
            Err(cause) => self.tally.add_failure(entry, &self.secret.hide_in(cause)),
        }
    }

    fn reason_to_skip(&mut self, entry: &Entry) -> Option<SweepResult> {
        // This is asked for each entry anew, as a live run may be given the id during the sweep.
        match self
            .dir
            .result_if_reused(&entry.id, &self.orphan_paths, &mut self.reader)
        {
            Ok(None) => {}
            Ok(Some(result)) => return Some(result),
            Err(error) => {
                announce(error);
                return Some(SweepResult::Untried);
            }
        }
        if self.stand_in.is_out_of_time() {
            Some(SweepResult::Untried)
        } else {
            None
        }
    }

    fn close(&mut self, id: &Value) -> Result<Fate, String> {
        static EARLIER_RUN: Method = Method::of_harness("an earlier run");
        let id =
            (self.decode)(id).map_err(|error| format!("it is no longer a valid id: {error}"))?;
        let call = Invocation {
            method: &EARLIER_RUN,
            caller: None,
        };
        self.stand_in.close(id, call)
    }
}

impl Tally {
    fn add_failure(&mut self, entry: &Entry, cause: &str) -> SweepResult {
        let id = text::line(&entry.id.to_string(), 120);
        let cause = text::line(cause, 300);
        if entry.tries.saturating_add(1) >= MOST_TRIES {
            self.failures
                .push(format!("{id} ({cause}); giving up, so close it by hand"));
            return SweepResult::Done;
        }
        self.failures
            .push(format!("{id} ({cause}); the next run will try again"));
        SweepResult::Failed
    }

    fn announce(&self, proxy: &str) {
        if self.closed > 0 {
            let sessions = text::count(self.closed, "session");
            announce(format_args!(
                "closed {sessions} of {proxy} that an earlier run left behind"
            ));
        }
        for failure in &self.failures {
            announce(format_args!(
                "cannot close a session of {proxy} that an earlier run left behind: {failure}"
            ));
        }
        if self.postponed > 0 {
            let sessions = text::count(self.postponed, "more session");
            announce(format_args!(
                "leaving {sessions} of {proxy} to the next run"
            ));
        }
    }
}
