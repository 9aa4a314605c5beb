//! One test's side of one manager.
//!
//! Every call for that test on that manager goes through its account, whether it comes through a proxy
//! or from a tracked method. The account leaves the ledger when nothing needs it any more, which is
//! after the test if a close has been postponed.

use std::any::Any;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::block::Question;
use super::books::{Books, Pages};
use super::id::Id;
use super::injection::Injections;
use super::instance::Instance;
use super::ledger::{Ledger, OwnerId, SessionKey};
use super::method::CloseKind;
use super::rivals::Rivals;
use crate::fixtures::shared::Value;
use crate::process::admission::Need;
use crate::report::{self, Failure, Refusal, Site};
use crate::scope::{Group, Scope, Undo};
use crate::util::error::Error;
use crate::util::future::Job;

pub struct Account {
    pub(crate) scope: Scope,
    pub(crate) instance: Arc<Instance>,
    pub(crate) books: Arc<Books>,
    pub(crate) owner: OwnerId,
    pub(crate) injections: Injections,
    /// The test's proxies of the manager, oldest first.
    views: Mutex<Vec<Arc<View>>>,
    /// Once the test has held the manager, it stays the test's to close on.
    has_been_held: AtomicBool,
    /// Set once no `exists` has been found, which spares later closes the search.
    pub(super) lacks_exists: AtomicBool,
    /// How many of its calls have been refused.
    pub(super) refusals: AtomicU32,
    pub(super) remarks: Mutex<Remarks>,
}

/// What a proxy adds to an account.
pub struct View {
    pub(crate) name: &'static str,
    /// The name and kind of each `#[closes]` method of the declaring block.
    pub(crate) closes: &'static [(&'static str, CloseKind)],
    /// Whether every session of the manager is the test's, recorded or not.
    pub(crate) owns_all: bool,
    /// Returns what the test must hold to call an `#[exclusive]` method.
    pub(crate) exclusive_need: fn() -> Need,
    pub(crate) is_shut_down: AtomicBool,
    pub(crate) hooks: Box<dyn ProxyHooks>,
}

/// The functions that a proxy has declared for the harness to call. Each returns `None` if there is no
/// such function, or if the manager has been dropped.
pub(crate) trait ProxyHooks: Send + Sync {
    fn manager(&self) -> Option<Value>;
    fn close(&self, seat: Seat, id: Id) -> Option<Job<'static>>;
    fn exists(&self, seat: Seat, id: Id) -> Option<Question<'static>>;
    /// Asks the first `#[lists]` method that takes only `&self`.
    fn list(&self, seat: Seat) -> Option<Job<'static, Vec<Id>>>;
}

/// A test's account, as one proxy sees it.
#[derive(Clone)]
pub struct Seat {
    pub(crate) account: Arc<Account>,
    pub(crate) view: Arc<View>,
    /// The view's place among those of the account.
    pub(crate) number: usize,
}

/// What is kept for the end of the test.
#[derive(Default)]
pub(super) struct Remarks {
    /// For each listing that has hidden something, the latest such call.
    pub hidden: Vec<Hidden>,
    /// The creates that a cleanup has waited for in vain. While one is in flight, none waits again.
    pub overdue: Option<Rivals>,
    /// The cleanups that were postponed for them.
    pub postponed: Vec<String>,
    /// How many sessions were still there a grace after their close.
    pub graces_outlasted: u32,
}

/// The entries that a listing has hidden.
pub(super) struct Hidden {
    pub call: Site,
    pub count: usize,
    /// Some of the tests that created them.
    pub owners: Vec<Arc<str>>,
}

impl View {
    pub(super) fn is_shut_down(&self) -> bool {
        self.is_shut_down.load(Ordering::SeqCst)
    }
}

impl Seat {
    pub(crate) fn group(&self) -> Group {
        self.account.group(self.number)
    }
}

impl Account {
    /// Returns the test's account in the books, which is opened if it has none.
    pub(crate) fn open(scope: &Scope, instance: &Arc<Instance>, books: &Arc<Books>) -> Arc<Self> {
        let test = &scope.parts.config.test;
        let mut pages = books.lock();
        if let Some((_, known)) = pages.accounts.get(&test.id)
            && let Some(account) = Self::upgrade(known)
        {
            return account;
        }
        let account = Arc::new(Self {
            scope: scope.for_itself(),
            instance: Arc::clone(instance),
            books: Arc::clone(books),
            owner: pages.ledger.join(test.clone()),
            injections: Injections::default(),
            views: Mutex::default(),
            has_been_held: AtomicBool::new(false),
            lacks_exists: AtomicBool::new(false),
            refusals: AtomicU32::new(0),
            remarks: Mutex::default(),
        });
        let erased: Weak<Self> = Arc::downgrade(&account);
        pages.accounts.insert(test.id, (account.owner, erased));
        let is_running = scope.parts.sessions.add(account.clone());
        pages.ledger.record_mut(account.owner).has_ended = !is_running;
        account
    }

    /// Returns the account of an owner, unless that is leaving the ledger at this moment.
    pub(super) fn of_owner(pages: &Pages, owner: OwnerId) -> Option<Arc<Self>> {
        let test = pages.ledger.record(owner).test.id;
        let (known_owner, account) = pages.accounts.get(&test)?;
        if *known_owner == owner {
            Self::upgrade(account)
        } else {
            None
        }
    }

    pub(super) fn all_in(books: &Books) -> Vec<Arc<Self>> {
        let pages = books.lock();
        pages
            .accounts
            .values()
            .filter_map(|(_, account)| Self::upgrade(account))
            .collect()
    }

    /// Returns the test's accounts on all managers, oldest first.
    pub(super) fn all_of(test: &Scope) -> Vec<Arc<Self>> {
        let mut accounts = Vec::new();
        for account in test.parts.sessions.accounts() {
            let account: Arc<dyn Any + Send + Sync> = account;
            accounts.extend(account.downcast().ok());
        }
        accounts
    }

    fn upgrade(erased: &Weak<dyn Any + Send + Sync>) -> Option<Arc<Self>> {
        erased.upgrade()?.downcast().ok()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Pages> {
        self.books.lock()
    }

    pub(crate) fn key(&self, index: usize) -> SessionKey {
        SessionKey {
            owner: self.owner,
            index,
        }
    }

    /// Returns what marks a view's entries among the test's cleanups.
    pub(crate) fn group(&self, view: usize) -> Group {
        let account = ptr::from_ref(self).addr();
        Group { account, view }
    }

    /// Puts a session on the test's stack of cleanups.
    pub(super) fn push_cleanup(self: &Arc<Self>, ledger: &Ledger<Id>, key: SessionKey) {
        let session = ledger.session(key);
        let undo = Undo::Session {
            sessions: self.clone(),
            index: key.index,
            timing: session.timing,
        };
        self.scope
            .parts
            .cleanups
            .push_in(Some(self.group(session.view)), undo);
    }

    pub(crate) fn add_view(self: &Arc<Self>, view: Arc<View>) -> Seat {
        let mut views = self.views.lock();
        views.push(Arc::clone(&view));
        self.has_been_held.store(true, Ordering::SeqCst);
        self.lacks_exists.store(false, Ordering::Relaxed);
        Seat {
            account: Arc::clone(self),
            view,
            number: views.len() - 1,
        }
    }

    pub(super) fn views(&self) -> Vec<Arc<View>> {
        self.views.lock().clone()
    }

    /// Looks only at those that have not been shut down.
    pub(super) fn has_view(&self, is_wanted: impl Fn(&View) -> bool) -> bool {
        self.views
            .lock()
            .iter()
            .any(|view| !view.is_shut_down() && is_wanted(view))
    }

    /// Returns the number of the view that gets a tracked call's session: the oldest that has not been
    /// shut down, or else the next.
    pub(super) fn default_view(&self) -> usize {
        let views = self.views.lock();
        views
            .iter()
            .position(|view| !view.is_shut_down())
            .unwrap_or(views.len())
    }

    pub(super) fn is_shut_down(&self, view: usize) -> bool {
        self.views
            .lock()
            .get(view)
            .is_some_and(|view| view.is_shut_down())
    }

    /// Whether the test has something that leads to the manager, so that its teardown closes on it.
    ///
    /// Another test's holder does not count. If it did, the verdict would depend on which tests run.
    pub(super) fn is_held(&self) -> bool {
        if !self.has_been_held.load(Ordering::SeqCst) && self.instance.is_held_by(&self.scope) {
            self.has_been_held.store(true, Ordering::SeqCst);
        }
        self.has_been_held.load(Ordering::SeqCst)
    }

    /// Whether its test has ended, so that it only closes what is left.
    pub(super) fn has_ended(&self) -> bool {
        self.lock().ledger.record(self.owner).has_ended
    }

    pub(super) fn has_creates_in_flight(&self) -> bool {
        self.lock()
            .ledger
            .creates_of(Some(self.owner))
            .next()
            .is_some()
    }

    /// Whether its test is running, and has a session or is creating one.
    pub(super) fn is_busy(&self) -> bool {
        let ledger = &self.lock().ledger;
        let record = ledger.record(self.owner);
        let is_creating = ledger.creates_of(Some(self.owner)).next().is_some();
        !record.has_ended && (is_creating || record.owned().next().is_some())
    }

    pub(super) fn has_busy_neighbour(&self) -> bool {
        let all = Self::all_in(&self.books);
        all.iter()
            .any(|other| other.owner != self.owner && other.is_busy())
    }

    /// Returns the creates in flight for others that may have been given a wanted id.
    pub(super) fn rivals(&self, is_wanted: impl Fn(&Id) -> bool) -> Result<Rivals, Error> {
        Rivals::find(&self.instance, &self.books, self.owner, is_wanted)
    }

    pub(super) fn step_limit(&self) -> Option<Duration> {
        self.scope.parts.cleanups.step_limit
    }

    /// Returns how reports name the manager.
    pub(crate) fn name(&self) -> &'static str {
        self.views
            .lock()
            .first()
            .map_or(self.books.name, |view| view.name)
    }

    pub(super) fn session_name(&self, id: &Id) -> String {
        report::session_name(self.name(), id)
    }

    /// Fails the test, and lets the caller go on.
    pub(crate) fn record_failure(&self, failure: Failure) {
        self.scope.parts.diagnostics.record(failure);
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

impl Drop for Account {
    fn drop(&mut self) {
        let test = self.scope.parts.config.test.id;
        let mut pages = self.books.lock();
        // A newer account of the test may have taken the place.
        if let Some(known) = pages.accounts.remove(&test)
            && known.0 != self.owner
        {
            pages.accounts.insert(test, known);
        }
        let record = pages.ledger.leave(self.owner);
        // A manager may go on listing a session that has been closed.
        pages.excuse(record.sessions.into_iter().map(|session| session.id));
    }
}
