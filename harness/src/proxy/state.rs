//! One test's side of one manager.
//!
//! Only the type of the id is known here. The user's code is reached through [`Hooks`], so a call
//! can be recorded by anything that can find the state.

use std::collections::HashSet;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};

use super::injection::Injections;
use super::ledger::{OwnerId, SessionId};
use super::manager_state::ManagerState;
use super::rivals::Rivals;
use crate::process::admission::Need;
use crate::report::{self, Failure, Refusal, Site};
use crate::scope::Scope;
use crate::supervisor::Step;
use crate::util::future::Job;

/// The functions that the user has declared for the harness to call, with their manager.
pub(super) trait Hooks<Id>: Send + Sync {
    fn clean_up(self: Arc<Self>, proxy: &Arc<ProxyState<Id>>, id: &Id) -> Job<'static>;

    fn has_exists(&self) -> bool;

    /// Returns `None` if no `#[exists]` is declared.
    fn exists(self: Arc<Self>, proxy: &Arc<ProxyState<Id>>, id: &Id) -> Option<ExistsFuture>;

    /// Asks the first `#[lists]` method. Returns `None` without `owns_all`.
    fn list_own(self: Arc<Self>, proxy: &Arc<ProxyState<Id>>) -> Option<Job<'static, Vec<Id>>>;

    /// Lists the sessions for `#[audit]`.
    fn list_all(self: Arc<Self>) -> Job<'static, Vec<Id>>;

    fn shut_down(self: Arc<Self>) -> Job<'static>;
}

pub(super) type ExistsFuture = BoxFuture<'static, Result<bool, String>>;

pub struct ProxyState<Id> {
    pub(super) name: &'static str,
    pub(super) scope: Scope,
    pub(super) owner: OwnerId,
    pub(super) injections: Injections,
    /// Whether every session of the manager is the test's, recorded or not.
    pub(super) owns_all: bool,
    /// Returns what the test must hold to call an `#[exclusive]` method.
    pub(super) exclusive_need: fn() -> Need,
    /// It is weak so that a manager that has been shut down goes with the last clone of its proxy.
    pub(super) hooks: Weak<dyn Hooks<Id>>,
    pub(super) manager_state: Arc<Mutex<ManagerState<Id>>>,
    /// Set for a manager of the test's own, until teardown takes it to shut it down.
    pub(super) own_manager: Mutex<Option<OwnManager<Id>>>,
    /// It changes under the lock of `manager_state`, so each create is counted or refused.
    pub(super) is_shut_down: AtomicBool,
    /// Set once a cleanup may be waiting for a call to end. Until then, no call has to tell it.
    pub(super) are_calls_watched: AtomicBool,
    pub(super) put_off: Mutex<PutOff>,
    /// How many of its calls have been refused.
    pub(super) refusals: AtomicU32,
}

/// The cleanups that wait for other tests' creates beyond the end of this test.
#[derive(Default)]
pub(super) struct PutOff {
    /// The creates that took too long. While one is in flight, no cleanup waits for it again.
    pub overdue: Rivals,
    pub steps: Vec<Step>,
}

/// What is left to do for a manager of the test's own, once its sessions have been cleaned up.
pub(super) struct OwnManager<Id> {
    pub hooks: Arc<dyn Hooks<Id>>,
    /// Its place among all that the test must undo.
    pub order: u64,
    /// Set under `owns_all`, until teardown has taken on the sessions that were not recorded.
    pub must_list: bool,
    /// The sessions that it started with, until the audit takes them.
    pub audit_baseline: Option<HashSet<Id>>,
}

impl<Id: SessionId> ProxyState<Id> {
    pub(super) fn new(
        name: &'static str,
        scope: &Scope,
        hooks: Weak<dyn Hooks<Id>>,
        manager_state: Arc<Mutex<ManagerState<Id>>>,
        exclusive_need: fn() -> Need,
    ) -> Self {
        let test = Arc::clone(&scope.parts.config.test.name);
        let owner = manager_state.lock().ledger.join(test);
        Self {
            name,
            scope: scope.clone(),
            owner,
            injections: Injections::default(),
            owns_all: false,
            exclusive_need,
            hooks,
            manager_state,
            own_manager: Mutex::new(None),
            is_shut_down: AtomicBool::new(false),
            are_calls_watched: AtomicBool::new(false),
            put_off: Mutex::default(),
            refusals: AtomicU32::new(0),
        }
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, ManagerState<Id>> {
        self.manager_state.lock()
    }

    #[inline]
    pub(super) fn is_shut_down(&self) -> bool {
        self.is_shut_down.load(Ordering::SeqCst)
    }

    /// Tells this from every other proxy, for as long as it lives.
    #[inline]
    pub(super) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    pub(super) fn is_held_exclusively(&self) -> bool {
        let granted = &self.scope.parts.config.needs;
        granted.covers(&(self.exclusive_need)())
    }

    pub(super) fn has_creates_in_flight(&self) -> bool {
        match self.lock().ledger.record_of(self.owner) {
            Some(record) => !record.creates.is_empty(),
            None => false,
        }
    }

    /// Fails the test, and lets the caller go on.
    pub(super) fn record_failure(&self, failure: Failure) {
        self.scope.parts.diagnostics.record(failure);
    }

    /// Asks `#[exists]`. Returns `None` if there is none to ask.
    pub(super) fn exists(self: &Arc<Self>, id: &Id) -> Option<ExistsFuture> {
        self.hooks.upgrade()?.exists(self, id)
    }

    /// From now on, the end of each create and close notifies `Cleanups::call_ended`.
    pub(super) fn watch_calls(&self) {
        self.are_calls_watched.store(true, Ordering::SeqCst);
    }

    /// Wakes the cleanups that wait for creates or closes in flight.
    #[inline]
    pub(super) fn notify_call_ended(&self) {
        if self.are_calls_watched.load(Ordering::SeqCst) {
            self.scope.parts.cleanups.call_ended.notify_waiters();
        }
    }

    pub(super) fn session_name(&self, id: &Id) -> String {
        report::session_name(self.name, id)
    }

    /// Returns the failure for touching another test's session.
    #[cold]
    pub(super) fn interference(&self, call: Site, id: &Id, refusal: Refusal) -> Failure {
        Failure::Interference {
            call,
            session: self.session_name(id),
            offender: self.scope.test_name().to_owned(),
            refusal,
        }
    }
}
