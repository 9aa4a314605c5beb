//! The steps that undo a test's use of a manager.
//!
//! Its sessions are cleaned up, newest first. A manager of the test's own is then audited and shut
//! down. Teardown and `Proxy::finish` both take their steps from here.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::ledger::{SessionId, SessionIndex};
use super::state::{Hooks, ProxyState};
use super::{audit, describe};
use crate::process::alarm;
use crate::report::{self, Failure, Fate, Report};
use crate::scope::OwnedSessions;
use crate::supervisor::Step;
use crate::util::future::until;
use crate::util::panic;

/// How long a cleanup leaves a session to a close that is already in flight.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

impl<Id: SessionId> OwnedSessions for ProxyState<Id> {
    fn is_creating(&self) -> bool {
        self.watch_calls();
        self.lock()
            .ledger
            .record_of(self.owner)
            .is_some_and(|record| !record.creates.is_empty())
    }

    fn give_up_creates(&self) {
        for create in self.lock().ledger.give_up_creates(self.owner) {
            if !create.is_cancel_safe {
                let failure = Failure::CreateUnfinished {
                    proxy: self.name,
                    call: create.site,
                };
                self.scope.parts.diagnostics.record(failure);
            }
        }
    }

    fn calls_in_flight(&self) -> Vec<String> {
        match self.lock().ledger.record_of(self.owner) {
            Some(record) => describe::calls_in_flight(self.name, record),
            None => Vec::new(),
        }
    }

    fn newest_order(&self) -> Option<u64> {
        let newest_session = self.lock().ledger.newest_order(self.owner);
        newest_session.or_else(|| Some(self.own_manager.lock().as_ref()?.order))
    }

    fn take_newest(self: Arc<Self>) -> Option<Step> {
        let mut manager_state = self.lock();
        if let Some((index, id)) = manager_state.ledger.begin_cleanup(self.owner) {
            drop(manager_state);
            return Some(SessionCleanup::new(&self, id, Some(index))?.into_step());
        }
        let mut own_manager = self.own_manager.lock();
        let own = own_manager.as_mut()?;
        if let Some(baseline) = own.audit_baseline.take() {
            return Some(audit_step(
                Arc::clone(&self),
                Arc::clone(&own.hooks),
                baseline,
            ));
        }
        self.is_shut_down.store(true, Ordering::SeqCst);
        Some(shutdown_step(self.name, own_manager.take()?.hooks))
    }

    fn describe(&self, report: &mut Report) {
        if let Some(record) = self.lock().ledger.record_of(self.owner) {
            describe::add_to_report(self.name, record, report);
        }
    }

    fn release(&self) {
        self.lock().leave(self.owner);
    }
}

fn audit_step<Id: SessionId>(
    proxy: Arc<ProxyState<Id>>,
    hooks: Arc<dyn Hooks<Id>>,
    baseline: HashSet<Id>,
) -> Step {
    let name = proxy.name;
    Step::new(
        move || format!("the audit of {name}"),
        async move || audit::audit_own(&proxy, hooks, baseline).await,
    )
}

fn shutdown_step<Id: SessionId>(name: &'static str, hooks: Arc<dyn Hooks<Id>>) -> Step {
    Step::new(
        move || format!("shutting down {name}"),
        async move || hooks.shut_down().await,
    )
}

/// The cleanup of one session.
pub(super) struct SessionCleanup<Id> {
    proxy: Arc<ProxyState<Id>>,
    hooks: Arc<dyn Hooks<Id>>,
    id: Id,
    /// `None` for a session that is in no test's record: a dead run's, or one that came too late.
    index: Option<SessionIndex>,
}

impl<Id: SessionId> SessionCleanup<Id> {
    /// Returns `None` if the manager has been dropped.
    pub fn new(proxy: &Arc<ProxyState<Id>>, id: Id, index: Option<SessionIndex>) -> Option<Self> {
        Some(Self {
            proxy: Arc::clone(proxy),
            hooks: proxy.hooks.upgrade()?,
            id,
            index,
        })
    }

    pub fn into_step(self) -> Step {
        let name = self.proxy.name;
        let id = self.id.clone();
        Step::new(
            move || format!("closing {}", report::session_name(name, &id)),
            async move || self.run().await,
        )
    }

    pub async fn run(self) -> Result<(), String> {
        let closed = self.close_if_there().await;
        let fate = closed.clone().unwrap_or(Fate::CleanupFailed);

        let stamp = self.proxy.scope.parts.time.stamp();
        let mut manager_state = self.proxy.lock();
        if let Some(index) = self.index {
            manager_state
                .ledger
                .end_cleanup(self.proxy.owner, index, fate, stamp);
        }
        closed?;
        manager_state
            .erase_from_journal(&self.id)
            .map_err(|error| error.to_string())
    }

    async fn close_if_there(&self) -> Result<Fate, String> {
        let proxy = &self.proxy;
        self.await_close_in_flight().await;
        if self.is_still_ours()
            && let Some(exists) = proxy.exists(&self.id)
        {
            let asked_at = Instant::now();
            // If `#[exists]` fails or panics, closing is the way that leaks nothing.
            if let Ok(Ok(false)) = panic::catch_async(exists).await {
                return Ok(Fate::Vanished);
            }
            // A sync `#[exists]` cannot be dropped at the limit. Tests have gone on since then,
            // so its answer is out of date.
            if proxy
                .scope
                .parts
                .cleanups
                .step_limit
                .is_some_and(|limit| asked_at.elapsed() > limit)
            {
                return Err("`#[exists]` answered after the limit".into());
            }
            // It may exist only because it vanished, and another test's create was given its id.
            let deadline = proxy
                .foreign_creates_deadline
                .get_or_init(|| proxy.new_foreign_creates_deadline());
            proxy.await_foreign_creates(*deadline).await;
        }
        if self.is_still_ours() {
            Arc::clone(&self.hooks).clean_up(proxy, &self.id).await?;
        }
        Ok(Fate::CleanedUp)
    }

    async fn await_close_in_flight(&self) {
        let cleanups = &self.proxy.scope.parts.cleanups;
        if !self.has_close_in_flight() {
            return;
        }
        self.proxy.watch_calls();
        let wait = cleanups
            .step_limit
            .map_or(CLOSE_WAIT, |limit| CLOSE_WAIT.min(limit / 2));
        alarm::within(
            Some(wait),
            until(&cleanups.call_ended, || !self.has_close_in_flight()),
        )
        .await;
    }

    fn has_close_in_flight(&self) -> bool {
        let ledger = &self.proxy.lock().ledger;
        match (ledger.record_of(self.proxy.owner), self.index) {
            (Some(record), Some(index)) => record.session(index).closes_in_flight > 0,
            _ => false,
        }
    }

    /// Whether nobody has closed the session, or been given its id, since the cleanup began.
    fn is_still_ours(&self) -> bool {
        let ledger = &self.proxy.lock().ledger;
        match (ledger.record_of(self.proxy.owner), self.index) {
            (Some(record), Some(index)) => record.session(index).fate == Fate::Cleaning,
            _ => !ledger.is_owned(&self.id),
        }
    }
}
