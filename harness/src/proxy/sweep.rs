//! Closes the external sessions that dead runs left.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::books::Secret;
use super::declared::Declared;
use super::holding::Handle;
use crate::background;
use crate::state::journal::{Entry, Settled, Shelf};
use crate::text::{self, announce};

/// How many runs try to close a session before it is given up on.
const MOST_TRIES: u8 = 3;
/// How many closes may hang before the rest are put off. Every test of the manager is waiting.
const MOST_HANGS: u32 = 2;

/// Call it during a turn on the shelf. No failure here is this run's, so none fails it.
pub(super) fn sweep<P: Declared>(
    shelf: &Shelf,
    handle: &Handle<P>,
    decode: fn(&Value) -> serde_json::Result<P::Id>,
    secret: Secret,
) {
    let orphans: Vec<_> = shelf
        .orphans()
        .into_iter()
        .filter_map(|orphan| orphan.map_err(announce).ok())
        .collect();
    let ended: Vec<_> = orphans
        .iter()
        .map(|orphan| orphan.path().to_owned())
        .collect();
    let limit = handle.scope().terms().teardown_limit;
    let close = |id: &Value| {
        let id = decode(id).map_err(|error| format!("it is no longer a valid id: {error}"))?;
        let handle = handle.clone();
        background::run(limit, move || {
            Box::pin(async move { handle.clean_up(&id, None).await })
        })
    };

    let (mut met, mut tally) = (HashSet::new(), Tally::default());
    let mut settle = |entry: &Entry| {
        if !met.insert(entry.id.to_string()) {
            return Settled::Done;
        }
        // Asked anew for each, as a live run may be given the id during this sweep.
        let reused = shelf
            .if_reused(&entry.id, &ended)
            .map_err(announce)
            .unwrap_or(Some(Settled::Untried));
        let is_late = limit.is_some_and(|limit| tally.wasted >= limit * MOST_HANGS);
        if let Some(settled) = reused.or(is_late.then_some(Settled::Untried)) {
            tally.put_off += usize::from(matches!(settled, Settled::Untried));
            return settled;
        }
        let started = Instant::now();
        let result = close(&entry.id).map_err(|cause| secret.hide_in(cause));
        tally.add(entry, result, started.elapsed())
    };
    for orphan in orphans {
        orphan.flaw().into_iter().for_each(announce);
        orphan.settle(&mut settle).unwrap_or_else(announce);
    }
    tally.announce(P::NAME);
}

#[derive(Default)]
struct Tally {
    closed: usize,
    failures: Vec<String>,
    /// The time spent on those.
    wasted: Duration,
    put_off: usize,
}

impl Tally {
    fn add(
        &mut self,
        Entry { id, tries }: &Entry,
        result: Result<(), String>,
        took: Duration,
    ) -> Settled {
        let Err(cause) = result else {
            self.closed += 1;
            return Settled::Done;
        };
        let (settled, sequel) = match tries.saturating_add(1) {
            MOST_TRIES.. => (Settled::Done, "giving up, so close it by hand"),
            _ => (Settled::Failed, "the next run will try again"),
        };
        self.failures.push(format!(
            "{} ({}); {sequel}",
            text::line(&id.to_string(), 120),
            text::line(&cause, 300)
        ));
        self.wasted += took;
        settled
    }

    fn announce(self, proxy: &str) {
        if self.closed > 0 {
            let sessions = text::count(self.closed, "session");
            announce(format_args!(
                "closed {sessions} of {proxy} that an earlier run left behind"
            ));
        }
        for failure in self.failures {
            announce(format_args!(
                "cannot close a session of {proxy} that an earlier run left behind: {failure}"
            ));
        }
        if self.put_off > 0 {
            announce(format_args!(
                "leaving {} of {proxy} to the next run",
                text::count(self.put_off, "more session")
            ));
        }
    }
}
