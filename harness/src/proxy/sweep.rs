//! Closes the external sessions that dead runs left.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::Value;

use super::definition::{Declared, Handle, Instance};
use super::external::Secret;
use super::ledger::SessionId;
use super::session_cleanup::{SessionCleanup, Standing};
use super::state::ProxyState;
use crate::process::announce::announce;
use crate::process::state_dir::journal::{Entry, JournalDir, JournalReader, SweepResult};
use crate::report::Fate;
use crate::scope::{Scope, ScopeConfig, Teardown};
use crate::supervisor::{self, Steps};
use crate::util::real_time;
use crate::util::{panic_hook, text};

/// How many runs try to close a session before it is given up on.
const MOST_TRIES: u8 = 3;
/// How many closes may hang before the rest are put off. Every test of the manager is waiting.
const MOST_HANGS: u32 = 2;

/// Call it during a turn in `dir`. No failure here is this run's, so none fails it.
pub(super) fn sweep<P: Declared>(
    dir: &JournalDir,
    instance: &Instance<P>,
    decode: fn(&Value) -> serde_json::Result<P::Id>,
    limit: Option<Duration>,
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
    if let Some((journal, _)) = &mut instance.state.lock().journal {
        journal.orphans.clone_from(&orphan_paths);
    }

    // A cleanup calls declared methods, which may use `Scope::current()` as they do in a test.
    let scope = Scope::new(ScopeConfig::new("an earlier run", limit));
    let mut sweep = Sweep {
        dir,
        orphan_paths,
        reader: JournalReader::default(),
        proxy: Arc::clone(Handle::on_shared(&scope, instance).state()),
        decode,
        limit,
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
    sweep.tally.announce(P::NAME);

    let teardown = Teardown(scope.clone());
    for failure in supervisor::run_unowned(move || teardown.take_next(), limit) {
        announce(format_args!(
            "after a sweep for {}, {}",
            P::NAME,
            secret.hide_in(failure)
        ));
    }
    scope.end(None);
}

struct Sweep<'a, Id> {
    dir: &'a JournalDir,
    orphan_paths: HashSet<PathBuf>,
    reader: JournalReader,
    proxy: Arc<ProxyState<Id>>,
    decode: fn(&Value) -> serde_json::Result<Id>,
    limit: Option<Duration>,
    secret: Secret,
    /// The JSON text of each id so far. Two dead runs may have had the same one.
    seen: HashSet<String>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    closed: usize,
    failures: Vec<String>,
    time_wasted: Duration,
    put_off: usize,
}

impl<Id: SessionId> Sweep<'_, Id> {
    fn sweep_entry(&mut self, entry: &Entry) -> SweepResult {
        if !self.seen.insert(entry.id.to_string()) {
            return SweepResult::Done;
        }
        let result = self
            .reason_to_skip(entry)
            .unwrap_or_else(|| self.try_to_close(entry));
        if result == SweepResult::Untried {
            self.tally.put_off += 1;
        }
        result
    }

    fn try_to_close(&mut self, entry: &Entry) -> SweepResult {
        let started = real_time::now();
        let result = match self.close(&entry.id) {
            Ok(Fate::TakenByAnotherRun) => return SweepResult::Done,
            Ok(Fate::PutOff) => SweepResult::Untried,
            Ok(_) => {
                self.tally.closed += 1;
                return SweepResult::Done;
            }
            Err(cause) => self.tally.add_failure(entry, &self.secret.hide_in(cause)),
        };
        // The grace for a thread that has blocked does not count.
        self.tally.time_wasted += real_time::since(started).min(self.limit.unwrap_or_default());
        result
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
        let is_out_of_time = self.tally.time_wasted >= self.limit? * MOST_HANGS;
        if is_out_of_time {
            Some(SweepResult::Untried)
        } else {
            None
        }
    }

    fn close(&self, id: &Value) -> Result<Fate, String> {
        let id =
            (self.decode)(id).map_err(|error| format!("it is no longer a valid id: {error}"))?;
        let cleanup = SessionCleanup::new(&self.proxy, id, Standing::Unrecorded)
            .ok_or("its manager has gone")?;
        supervisor::run_alone(self.limit, |timer| {
            // A panic may quote the secret.
            panic_hook::silence_this_thread();
            async move { cleanup.run(&timer).await }.boxed_local()
        })
        .map_err(|error| error.to_string())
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
        if self.put_off > 0 {
            let sessions = text::count(self.put_off, "more session");
            announce(format_args!(
                "leaving {sessions} of {proxy} to the next run"
            ));
        }
    }
}
