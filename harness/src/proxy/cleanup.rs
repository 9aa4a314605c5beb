//! The steps that undo a test's use of a manager.
//!
//! Its sessions are cleaned up, newest first. A manager of the test's own is then listed, if the
//! test owns all of it, and audited and shut down. Teardown and `Proxy::finish` both take their steps from here.

use std::collections::HashSet;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::ledger::SessionId;
use super::session_cleanup::{SessionCleanup, Standing};
use super::state::{Hooks, ProxyState};
use super::track::registry;
use super::{audit, call, describe};
use crate::process::announce::announce;
use crate::report::{Failure, Fate, Report, Site};
use crate::scope::OwnedSessions;
use crate::supervisor::Step;
use crate::util::text;

impl<Id: SessionId> OwnedSessions for ProxyState<Id> {
    fn is_creating(&self) -> bool {
        self.watch_calls();
        self.has_creates_in_flight()
    }

    fn give_up_creates(&self) {
        for create in self.lock().ledger.give_up_creates(self.owner) {
            if !create.kind.is_cancel_safe {
                let failure = Failure::CreateUnfinished {
                    proxy: self.name,
                    call: create.site,
                };
                self.record_failure(failure);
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
            return Some(SessionCleanup::new(&self, id, Standing::Recorded(index))?.into_step());
        }
        let mut own_manager = self.own_manager.lock();
        let own = own_manager.as_mut()?;
        if mem::take(&mut own.must_list) {
            return Some(listing_step(Arc::clone(&self), Arc::clone(&own.hooks)));
        }
        if let Some(baseline) = own.audit_baseline.take() {
            return Some(audit_step(
                Arc::clone(&self),
                Arc::clone(&own.hooks),
                baseline,
            ));
        }
        self.is_shut_down.store(true, Ordering::SeqCst);
        Some(shutdown_step(Arc::clone(&self), own_manager.take()?.hooks))
    }

    fn note_open_sessions(&self) {
        self.lock().ledger.note_open_sessions(self.owner);
    }

    fn has_open_sessions(&self) -> bool {
        self.lock().ledger.newest_order(self.owner).is_some()
    }

    fn record_leaks(&self) {
        if let Some(record) = self.lock().ledger.record_of(self.owner)
            && let Some(failure) = describe::leaks(self.name, record)
        {
            self.record_failure(failure);
        }
    }

    fn describe(&self, report: &mut Report) {
        if let Some(record) = self.lock().ledger.record_of(self.owner) {
            describe::add_to_report(self.name, record, report);
        }
    }

    fn release(self: Arc<Self>) {
        registry::remove(&self);
        let latecomers = self.lock().leave(self.owner);
        for id in latecomers {
            if let Some(cleanup) = SessionCleanup::new(&self, id, Standing::Unrecorded) {
                self.scope
                    .parts
                    .cleanups
                    .run_late(vec![cleanup.into_step()]);
            }
        }

        let put_off = mem::take(&mut self.put_off.lock().steps);
        if put_off.is_empty() {
            return;
        }
        let closes = text::list(put_off.iter().map(|step| (step.label)()), 8, put_off.len());
        announce(format_args!(
            "`{}` has put off {closes}: another test's create is still in flight, and may have \
             been given the same id. The close follows when that create has ended; if it is \
             waiting for this very close, limit the tests with `#[shared(slots = N)]`",
            self.scope.test_name()
        ));
        self.scope.parts.cleanups.run_late(put_off);
    }
}

/// Under `owns_all`, takes on what the manager lists. The next steps then clean that up.
fn listing_step<Id: SessionId>(proxy: Arc<ProxyState<Id>>, hooks: Arc<dyn Hooks<Id>>) -> Step {
    let name = proxy.name;
    Step::new(
        move || format!("listing the sessions of {name}"),
        async move || {
            if let Some(listing) = hooks.list_own(&proxy) {
                adopt_listed(&proxy, listing.await?);
            }
            Ok(())
        },
    )
}

fn adopt_listed<Id: SessionId>(proxy: &Arc<ProxyState<Id>>, listed: Vec<Id>) {
    let mut dealt_with = HashSet::new();
    let mut denies_leaks = false;
    if let Some(record) = proxy.lock().ledger.record_of(proxy.owner) {
        denies_leaks = record.denies_leaks();
        for session in &record.sessions {
            if session.fate.was_left_to_teardown() || session.fate == Fate::Disowned {
                dealt_with.insert(session.id.clone());
            }
        }
    }
    let site = Site {
        method: &"#[per_test(owns_all)]",
        caller: None,
    };
    for id in listed {
        if !dealt_with.contains(&id) {
            call::adopt(proxy, id, site);
        }
    }
    if denies_leaks {
        proxy.note_open_sessions();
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

fn shutdown_step<Id: SessionId>(proxy: Arc<ProxyState<Id>>, hooks: Arc<dyn Hooks<Id>>) -> Step {
    let name = proxy.name;
    Step::new(
        move || format!("shutting down {name}"),
        async move || {
            registry::remove(&proxy);
            hooks.shut_down().await
        },
    )
}
