//! Learns what a fresh manager does: how many sessions it takes, and how long it needs.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::Instant;

use super::finding::{self, Finding};
use super::pace::{Patience, Traits, unless_quiet};
use super::pair;
use super::sharing;
use super::subject::{Identifier, Manager};
use super::trial::{Bench, Trial, cannot_check};
use super::watch;
use crate::util::error::Error;
use crate::util::{panic, real_time, text};

const CURE: &str = "call a form of it that fails at once";
const SURVEYS: usize = 3;
/// A create that takes this much longer than those before it is waiting for a slot.
const SLOT_WAIT: Duration = Duration::from_millis(250);
/// A refusal that takes this much longer has waited for one too.
const SLOW_REFUSAL: Duration = Duration::from_millis(10);
/// A session that is still listed this long after its close is a tombstone, and after a create is not evicted.
const UNLISTING: Duration = Duration::from_millis(250);

/// Sets the bench's traits.
pub(super) async fn survey<M: Manager, Id: Identifier>(
    bench: &mut Bench<'_, M, Id>,
) -> Result<(), Error> {
    let blocked = Finding::new(finding::BLOCKED)
        .with(
            "call",
            "one of those that fill a fresh manager and empty it",
        )
        .with(
            "cure",
            format_args!("if it is a create at the limit, {CURE}"),
        );
    bench.watch.expect_no_block(watch::longest_call(), blocked);

    let mut traits = Traits {
        is_instant: true,
        ..Traits::default()
    };
    let mut limits = Vec::new();
    let mut keeps_tombstones = false;
    for _ in 0..SURVEYS {
        let survey = async |trial: &mut Trial<'_, M, Id>| {
            fill(trial, &mut traits).await?;
            let open = trial.open.len();
            empty(trial, &mut traits).await?;
            let mut lag = Duration::ZERO;
            if !keeps_tombstones {
                let emptied = await_listing(trial, <[Id]>::is_empty, UNLISTING).await;
                match emptied.map_err(|cause| broken(open, cause))? {
                    Some(listing) => lag = listing.waited,
                    None => keeps_tombstones = true,
                }
            }
            lag += await_restoration(trial, &traits)
                .await
                .map_err(|cause| broken(open, cause))?;
            traits.lag = traits.lag.max(lag).max(traits.create_lag);
            Ok(())
        };
        bench.trial(0, survey).await?;
        bench.traits = traits.clone();
        limits.push(match traits.capacity {
            Some(capacity) => format!("it takes {}", text::count(capacity, "session")),
            None => "it refuses no session".to_owned(),
        });
    }
    if traits.blocked_refusals == SURVEYS {
        return Err(cannot_check(format!(
            "a create at the limit blocks its thread before it fails; {CURE}"
        )));
    }
    match limits.iter().find(|limit| **limit != limits[0]) {
        Some(other) => Err(Finding::of_disagreement(&limits[0], other).into()),
        None => Ok(()),
    }
}

/// Creates sessions until the manager refuses one, waits, or has evicted one.
async fn fill<M: Manager, Id: Identifier>(
    trial: &mut Trial<'_, M, Id>,
    traits: &mut Traits,
) -> Result<(), Error> {
    let Bench { subject, watch, .. } = trial.bench;
    traits.capacity = None;
    for session in 1..=subject.bounds.most_sessions + 1 {
        watch.go_on()?;
        let limit = match session {
            1 => watch::longest_call(),
            _ => SLOT_WAIT + traits.slowest_call * 10,
        };
        let manager = Arc::clone(&trial.manager);
        let create = subject.create.call(&manager, pair::name(session));
        let mut create = pin!(panic::catch_async(create));
        let mut measured = traits.clone();
        let mut longest_poll = Duration::ZERO;
        let timed = poll_fn(|cx| {
            let started = real_time::now();
            let poll = create.as_mut().poll(cx);
            longest_poll = longest_poll.max(real_time::since(started));
            poll
        });
        let created = measure(trial, &mut measured, limit, timed).await;
        let id = match created {
            Some(Ok(Ok(id))) => id,
            Some(Err(caught)) => {
                return Err(broken(
                    session - 1,
                    format_args!("a create {}", caught.panic),
                ));
            }
            Some(Ok(Err(error))) if session == 1 => {
                // Other tests may have filled it.
                trial.is_shared = !trial.preexisting.is_empty();
                let hint = if trial.is_shared { sharing::HINT } else { "" };
                return Err(cannot_check(format!(
                    "the first create fails with {}{hint}",
                    text::line(&error, 400)
                )));
            }
            None if session == 1 => {
                return Err(cannot_check(format!(
                    "the first create did not return within {limit:?}"
                )));
            }
            refused => {
                // One that gives up after a while has waited too.
                traits.waits =
                    refused.is_none() || measured.slowest_call > traits.quiet() + SLOW_REFUSAL;
                traits.capacity = Some(session - 1);
                if refused.is_none() {
                    let id = async { create.await.ok()?.ok() };
                    trial.make_room_for(id).await;
                } else if longest_poll > limit {
                    traits.blocked_refusals += 1;
                }
                return Ok(());
            }
        };
        *traits = measured;
        trial.open.push(id.clone());
        if session == 1 {
            sharing::refuse_a_shared_manager(trial, &id).await?;
        }

        let listed = await_listing(trial, |ids| ids.contains(&id), traits.patience()).await;
        let Some(listed) = listed.map_err(|cause| broken(session, cause))? else {
            return Err(broken(
                session - 1,
                "a create succeeds, and its session is not listed",
            ));
        };
        traits.create_lag = traits.create_lag.max(listed.waited);
        let is_evicted = |id: &Id| !listed.ids.contains(id);
        if trial.open.iter().any(is_evicted) {
            let noted = note_eviction(trial, traits, listed.ids.len()).await;
            return noted.map_err(|cause| broken(session, cause));
        }
    }
    Ok(())
}

/// The limit is what stays listed, since evictions may finish in the background.
async fn note_eviction<M: Manager, Id: Identifier>(
    trial: &Trial<'_, M, Id>,
    traits: &mut Traits,
    mut listed: usize,
) -> Result<(), String> {
    if traits.evicts_at.is_some() {
        return Ok(());
    }
    while let Some(shorter) = await_listing(trial, |ids| ids.len() < listed, UNLISTING).await? {
        listed = shorter.ids.len();
        traits.create_lag = traits.create_lag.max(shorter.waited);
    }
    traits.evicts_at = Some(listed.max(1));
    Ok(())
}

/// Closes those sessions.
async fn empty<M: Manager, Id: Identifier>(
    trial: &mut Trial<'_, M, Id>,
    traits: &mut Traits,
) -> Result<(), Error> {
    let Bench { subject, .. } = trial.bench;
    let open = trial.open.len();
    while let Some(id) = trial.open.pop() {
        trial.closed.push(id.clone());
        let has_left_a_task = async {
            let runtime = Handle::current().metrics();
            let tasks = runtime.num_alive_tasks();
            subject.close.call(&trial.manager, id).await;
            runtime.num_alive_tasks() > tasks
        };
        let close = trial.bench.call("a close", has_left_a_task);
        let closed = measure(trial, traits, watch::longest_call() * 2, close).await;
        let closed = closed.transpose().map_err(|cause| broken(open, cause))?;
        traits.closes_in_a_task |= closed == Some(true);
    }
    Ok(())
}

/// Waits until the emptied manager is as it was. Returns how long that has taken.
async fn await_restoration<M: Manager, Id: Identifier>(
    trial: &mut Trial<'_, M, Id>,
    traits: &Traits,
) -> Result<Duration, String> {
    trial.waited = Duration::ZERO;
    trial.await_gauges().await?;
    if let Some(capacity) = traits.capacity {
        trial.await_capacity(capacity).await?;
    }
    Ok(trial.waited)
}

struct Listing<Id> {
    ids: Vec<Id>,
    waited: Duration,
}

/// Returns the listing once it `is_wanted`. Returns `None` after `limit`.
async fn await_listing<M: Manager, Id: Identifier>(
    trial: &Trial<'_, M, Id>,
    is_wanted: impl Fn(&[Id]) -> bool,
    limit: Duration,
) -> Result<Option<Listing<Id>>, String> {
    let mut patience = Patience::new(limit);
    loop {
        let ids = trial.list().await?;
        if is_wanted(&ids) {
            let waited = patience.waited();
            return Ok(Some(Listing { ids, waited }));
        }
        if !patience.wait(trial.bench.watch).await {
            return Ok(None);
        }
    }
}

/// Makes a call, and notes its pace. Returns `None` after `limit`.
async fn measure<M, Id, T>(
    trial: &Trial<'_, M, Id>,
    traits: &mut Traits,
    limit: Duration,
    call: impl Future<Output = T>,
) -> Option<T> {
    let watch = trial.bench.watch;
    let started = Instant::now();
    let mut call = pin!(call);
    let mut output = unless_quiet(watch, Duration::ZERO, &mut call).await;
    if output.is_none() {
        traits.is_instant = false;
        output = watch.within(limit, call).await;
    }
    traits.slowest_call = traits.slowest_call.max(started.elapsed());
    output
}

fn broken(open: usize, law: impl Display) -> Error {
    let finding = Finding::new(finding::BROKEN_LAW).with("set-up", pair::describe_set_up(open));
    finding.with("came out", law).into()
}
