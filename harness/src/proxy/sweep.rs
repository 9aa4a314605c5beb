//! Closes the external sessions that dead runs left.

use std::collections::HashSet;

use serde_json::Value;

use super::books::Secret;
use super::declared::Declared;
use super::holding::Handle;
use crate::background;
use crate::state::journal::{Entry, Shelf};
use crate::text::{self, announce};

/// How many runs try to close a session before it is given up on.
const MOST_TRIES: u8 = 3;

/// Call it during a turn on the shelf. No failure here is this run's, so none fails it.
pub(super) fn sweep<P: Declared>(
    shelf: &Shelf,
    handle: &Handle<P>,
    decode: fn(&Value) -> serde_json::Result<P::Id>,
    secret: Secret,
) {
    let orphans: Vec<_> = shelf.orphans().into_iter().filter_map(|orphan| orphan.map_err(announce).ok()).collect();
    let ended: Vec<_> = orphans.iter().map(|orphan| orphan.path().to_owned()).collect();
    let (mut met, mut closed, mut failures) = (HashSet::new(), 0, Vec::new());
    let mut settle = |Entry { id, tries }: &Entry| {
        // An id that a live run has recorded, even during this sweep, has been given out again.
        if !met.insert(id.to_string()) || shelf.ids(&ended).contains(id) {
            return true;
        }
        let result = decode(id).map_err(|error| format!("it is no longer a valid id: {error}")).and_then(|id| {
            let handle = handle.clone();
            background::run(handle.scope().terms().teardown_limit, move || {
                Box::pin(async move { handle.clean_up(&id, None).await })
            })
        });
        let Err(cause) = result else {
            closed += 1;
            return true;
        };
        let gives_up = tries.saturating_add(1) >= MOST_TRIES;
        let sequel = if gives_up { "giving up, so close it by hand" } else { "the next run will try again" };
        failures.push(format!(
            "{} ({}); {sequel}",
            text::line(&id.to_string(), 120),
            text::line(&secret.hide_in(cause), 300)
        ));
        gives_up
    };
    for orphan in orphans {
        orphan.flaw().into_iter().for_each(announce);
        orphan.settle(&mut settle).unwrap_or_else(announce);
    }
    if closed > 0 {
        announce(format_args!(
            "closed {} of {} that an earlier run left behind",
            text::count(closed, "session"),
            P::NAME
        ));
    }
    for failure in failures {
        announce(format_args!("cannot close a session of {} that an earlier run left behind: {failure}", P::NAME));
    }
}
