//! What the scope knows of a test's sessions: on which managers it has some, and whether it is
//! creating any.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use futures_util::future::LocalBoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::report::Report;
use crate::supervisor::Step;
use crate::util::future::until;

/// The sessions that a test owns on one manager.
pub(crate) trait OwnedSessions: Any + Send + Sync {
    /// Returns the step that closes a session, unless it is closed already or out of reach.
    fn cleanup_of(self: Arc<Self>, index: usize) -> Option<Step>;
    fn is_creating(&self) -> bool;
    /// Records a failure for each create in flight that may leak, and stops counting them all.
    fn give_up_creates(&self);
    /// Describes the calls that are in flight, for the report of a timeout.
    fn calls_in_flight(&self) -> Vec<String>;
    /// Takes the sessions that are open now for possible leaks.
    fn note_open_sessions(&self);
    fn has_open_sessions(&self) -> bool;
    /// Also asks the manager, as a session may have vanished, or be known only to a listing.
    fn ask_if_any_is_open(self: Arc<Self>) -> LocalBoxFuture<'static, bool>;
    /// Records a failure if any of the noted ones has leaked. Call it after teardown.
    fn record_leaks(&self);
    /// Records a failure for the sessions that teardown could not reach. Call it after teardown.
    fn record_unreachable(self: Arc<Self>);
    /// `messages` are those of the test's failures, which may quote another test's session.
    fn describe(&self, messages: &str, report: &mut Report);
    /// The test has ended.
    fn release(self: Arc<Self>);
}

/// When in its test's life a session was created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    InBody,
    /// By a cleanup step, or by something that such a step has started through the scope.
    InTeardown,
    /// After the end of the body, by any other code.
    Late,
}

#[derive(Default)]
pub(crate) struct Sessions {
    /// It is notified when a create or close ends, once somebody has asked [`Self::watch_calls`].
    pub call_ended: Notify,
    /// Whether the test has called a manager that it does not hold.
    pub calls_unnamed_managers: AtomicBool,
    are_calls_watched: AtomicBool,
    timely_in_flight: AtomicUsize,
    late_in_flight: AtomicUsize,
    late_so_far: AtomicUsize,
    /// Set while what comes next drops the test's running code: a body that has timed out, or the
    /// runtime once nothing is left to close.
    is_winding_down: AtomicBool,
    next_order: AtomicU64,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    /// Oldest first.
    accounts: Vec<Arc<dyn OwnedSessions>>,
    has_ended: bool,
}

impl Sessions {
    /// Keeps the account until the test ends. Returns false if it has ended already.
    pub fn add(&self, account: Arc<dyn OwnedSessions>) -> bool {
        let mut list = self.list.lock();
        if !list.has_ended {
            list.accounts.push(account);
        }
        !list.has_ended
    }

    pub fn accounts(&self) -> Vec<Arc<dyn OwnedSessions>> {
        self.list.lock().accounts.clone()
    }

    /// Returns the accounts, and takes no more.
    pub(super) fn end(&self) -> Vec<Arc<dyn OwnedSessions>> {
        let mut list = self.list.lock();
        list.has_ended = true;
        mem::take(&mut list.accounts)
    }

    /// Returns a number that places a session among all of the test's.
    #[inline]
    pub fn next_order(&self) -> u64 {
        self.next_order.fetch_add(1, Ordering::Relaxed)
    }

    /// Counts a create as in flight, and returns its `timing`.
    ///
    /// It is counted before that looks at the seal, and teardown sets the seal before it looks at the
    /// count. So teardown waits for each create that has found the scope unsealed.
    #[inline]
    pub fn begin_create(&self, timing: impl FnOnce() -> Timing) -> Timing {
        self.timely_in_flight.fetch_add(1, Ordering::SeqCst);
        let timing = timing();
        if timing == Timing::Late {
            self.late_in_flight.fetch_add(1, Ordering::SeqCst);
            self.end_create(Timing::InBody);
        }
        timing
    }

    #[inline]
    pub fn end_create(&self, timing: Timing) {
        let in_flight = match timing {
            Timing::InBody | Timing::InTeardown => &self.timely_in_flight,
            Timing::Late => &self.late_in_flight,
        };
        in_flight.fetch_sub(1, Ordering::SeqCst);
        self.notify_call_ended();
    }

    /// Counts a late create, and returns how many came before it.
    pub fn count_late_create(&self) -> usize {
        self.late_so_far.fetch_add(1, Ordering::Relaxed)
    }

    /// Whether a create is in flight that teardown has to wait for now. A late one may need what a
    /// close will free, so it counts only when its caller is about to be dropped.
    pub fn is_creating(&self) -> bool {
        self.timely_in_flight.load(Ordering::SeqCst) > 0
            || (self.is_winding_down() && self.late_in_flight.load(Ordering::SeqCst) > 0)
    }

    pub fn is_winding_down(&self) -> bool {
        self.is_winding_down.load(Ordering::SeqCst)
    }

    pub fn set_winding_down(&self, is_winding_down: bool) {
        self.is_winding_down
            .store(is_winding_down, Ordering::SeqCst);
    }

    pub async fn creates_ended(&self) {
        self.watch_calls();
        until(&self.call_ended, || !self.is_creating()).await;
    }

    pub fn watch_calls(&self) {
        self.are_calls_watched.store(true, Ordering::SeqCst);
    }

    #[inline]
    pub fn notify_call_ended(&self) {
        if self.are_calls_watched.load(Ordering::SeqCst) {
            self.call_ended.notify_waiters();
        }
    }

    pub fn give_up_creates(&self) {
        for account in self.accounts() {
            account.give_up_creates();
        }
    }

    pub fn note_open_sessions(&self) {
        for account in self.accounts() {
            account.note_open_sessions();
        }
    }

    pub fn has_open_sessions(&self) -> bool {
        let accounts = self.accounts();
        accounts.iter().any(|account| account.has_open_sessions())
    }

    pub(super) fn calls_in_flight(&self) -> Vec<String> {
        let mut calls = Vec::new();
        for account in self.accounts() {
            calls.extend(account.calls_in_flight());
        }
        calls
    }
}
