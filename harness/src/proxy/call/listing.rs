//! Decides which ids of a manager's listing are this test's.
//!
//! An id that the test has closed is listed for one of two reasons. The manager may still list it,
//! which the test should see. Or the manager has given it to another test's create that has yet to
//! return. Only the end of such creates can tell which, and one that fails does not even then.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::other_ledgers::OtherLedgers;
use crate::process::announce::announce;
use crate::process::{alarm, background};
use crate::proxy::ledger::SessionId;
use crate::proxy::rivals::Rivals;
use crate::proxy::state::ProxyState;
use crate::report::{Failure, Site};
use crate::scope::Awaited;
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::text;

/// Rivals may be waiting for the very lock that the caller holds. Those that have had it are about to
/// return.
const WAIT_UNDER_LOCK: Duration = Duration::from_millis(100);

/// What a listing must be, so that it can be cut down.
#[diagnostic::on_unimplemented(
    message = "other tests' sessions cannot be taken out of a `{Self}`",
    note = "`lists` needs a method that returns a collection of its own, such as a `Vec` or a map"
)]
pub trait Collection: IntoIterator + FromIterator<<Self as IntoIterator>::Item> {}

#[diagnostic::do_not_recommend]
impl<C: IntoIterator + FromIterator<C::Item>> Collection for C {}

pub(super) struct Listing<'a, Id> {
    proxy: &'a ProxyState<Id>,
    other_ledgers: &'a OtherLedgers<Id>,
    undecided: Option<Box<Undecided<Id>>>,
}

/// The listed ids that the test has closed, and the creates that may have been given one of them.
pub(super) struct Undecided<Id> {
    ids: HashSet<Id>,
    rivals: Rivals,
    longest_wait: Option<Duration>,
}

impl<'a, Id: SessionId> Listing<'a, Id> {
    pub fn new(proxy: &'a ProxyState<Id>, other_ledgers: &'a OtherLedgers<Id>) -> Self {
        Self {
            proxy,
            other_ledgers,
            undecided: None,
        }
    }

    pub fn may_contain(&mut self, id: Id) -> bool {
        let proxy = self.proxy;
        let elsewhere = self.other_ledgers.check(&id);
        if let Ok(true) = elsewhere {
            return true;
        }
        let mut manager_state = proxy.lock();
        if !manager_state.ledger.created_last(proxy.owner, &id) {
            return false;
        }
        if manager_state.ledger.is_owned(&id) {
            return true;
        }
        if elsewhere.is_err() {
            return false;
        }
        if self.undecided.is_none() {
            let rivals = Rivals::of(&id, proxy.owner, &mut manager_state);
            let rivals = rivals.unwrap_or_else(|error| fail_later(proxy, error));
            self.undecided = Some(Box::new(Undecided {
                ids: HashSet::new(),
                rivals,
                longest_wait: proxy.scope.parts.cleanups.step_limit,
            }));
        }
        if let Some(undecided) = &mut self.undecided {
            undecided.rivals.add_here(&id, proxy.owner, &manager_state);
            undecided.ids.insert(id);
        }
        true
    }

    pub fn into_undecided(self, is_locked: bool) -> Option<Box<Undecided<Id>>> {
        let mut undecided = self.undecided?;
        if is_locked {
            undecided.longest_wait = Some(WAIT_UNDER_LOCK);
        }
        Some(undecided)
    }
}

impl<Id: SessionId> Undecided<Id> {
    pub fn await_decision(
        &self,
        proxy: &Arc<ProxyState<Id>>,
    ) -> impl Future<Output = ()> + use<Id> {
        let proxy = Arc::clone(proxy);
        let rivals = self.rivals.clone();
        let longest_wait = self.longest_wait;
        async move {
            let parts = &proxy.scope.parts;
            let awaited = format!(
                "other tests' creates on {}, which a listing must tell from this test's",
                proxy.name
            );
            let _awaited = parts.diagnostics.waiting_on(Awaited::Other(awaited));
            let have_ended = alarm::poll_until(|| rivals.have_ended(&proxy.lock()));
            alarm::within(longest_wait, have_ended).await;
        }
    }

    pub fn await_decision_blocking(&self, proxy: &Arc<ProxyState<Id>>) {
        if self.rivals.have_ended(&proxy.lock()) {
            return;
        }
        let wait = || block_on(self.await_decision(proxy));
        // On the shared runtime, those creates may need this very thread.
        if background::is_runtime_thread() {
            tokio::task::block_in_place(wait)
        } else {
            wait()
        }
    }

    /// Returns the ids that are another test's, or may have been.
    pub fn into_left_out(
        self,
        proxy: &ProxyState<Id>,
        call: Site,
        earlier_fruitless_creates: u64,
    ) -> HashSet<Id> {
        let Self {
            mut ids, rivals, ..
        } = self;
        let mut manager_state = proxy.lock();
        if !rivals.have_ended(&manager_state) {
            drop(manager_state);
            announce_left_out(proxy, call, &ids, "is still in flight");
            return ids;
        }
        let mut closed_last = ids.clone();
        closed_last.retain(|id| {
            let is_taken = manager_state.is_taken_by_another_run(id);
            !is_taken.unwrap_or_else(|error| fail_later(proxy, error))
                && manager_state.ledger.created_last(proxy.owner, id)
        });
        let has_one_failed = manager_state.ledger.fruitless_creates != earlier_fruitless_creates;
        drop(manager_state);
        if has_one_failed && !closed_last.is_empty() {
            announce_left_out(proxy, call, &closed_last, "has failed meanwhile");
        } else {
            ids.retain(|id| !closed_last.contains(id));
        }
        ids
    }
}

fn announce_left_out<Id: SessionId>(
    proxy: &ProxyState<Id>,
    call: Site,
    ids: &HashSet<Id>,
    state_of_create: &str,
) {
    let sessions = text::list(ids.iter().map(|id| proxy.session_name(id)), 8, ids.len());
    announce(format_args!(
        "`{}`: {call} has left out {sessions}: the test has closed that id, and another test's \
         create that {state_of_create} may have been given it",
        proxy.scope.test_name()
    ));
}

/// Records the error, which fails the test, and lets the listing go on.
fn fail_later<Id: SessionId, T: Default>(proxy: &ProxyState<Id>, error: Error) -> T {
    proxy.record_failure(Failure::Harness(error));
    T::default()
}
