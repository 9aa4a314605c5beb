//! One test's hold on one manager: what a proxy is, and how its sessions are torn down.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::books::Books;
use super::declared::Declared;
use super::injection::Injections;
use crate::alarm::Backoff;
use crate::error::Error;
use crate::ledger::{Fate, Flight, Holder, Index, Refusal, Site};
use crate::report::{self, Fault, Report, SessionRow};
use crate::scope::{self, Account, Scope, Step};
use crate::{alarm, panic, settings, text};

/// How long a cleanup leaves a session to a close that is already in flight.
const COURTESY: Duration = Duration::from_secs(1);
/// How long a listing, or all of a test's cleanups together, wait for other tests' creates.
const PATIENCE: Duration = Duration::from_millis(250);

/// The one field of a proxy.
pub struct Handle<P: Declared> {
    manager: Arc<P::Manager>,
    pub(super) holding: Arc<Holding<P>>,
}

pub(super) struct Holding<P: Declared> {
    pub scope: Scope,
    pub holder: Holder,
    pub injections: Injections,
    /// Whether other tests use this instance too.
    is_shared: bool,
    books: Arc<Mutex<Books<P::Id>>>,
    /// For cleanups. A manager of the test's own is let go when it has been shut down.
    manager: Mutex<Option<Arc<P::Manager>>>,
    finishing: AtomicBool,
    released: AtomicBool,
    patience: OnceLock<Instant>,
}

impl<P: Declared> Handle<P> {
    pub(super) fn shared(
        scope: &Scope,
        manager: &Arc<P::Manager>,
        books: &Arc<Mutex<Books<P::Id>>>,
    ) -> Self {
        Self::open(scope, Arc::clone(manager), Arc::clone(books), true)
    }

    /// For a manager that is the test's own.
    pub(super) fn own(scope: &Scope, manager: P::Manager) -> Self {
        let handle = Self::open(
            scope,
            Arc::new(manager),
            Arc::new(Mutex::new(Books::new())),
            false,
        );
        scope.push_step(Arc::clone(&handle.holding).shutdown_step());
        handle
    }

    fn open(
        scope: &Scope,
        manager: Arc<P::Manager>,
        books: Arc<Mutex<Books<P::Id>>>,
        is_shared: bool,
    ) -> Self {
        let holder = books.lock().ledger.join(Arc::clone(&scope.terms().test));
        let (injections, finishing, released, patience) = Default::default();
        let for_cleanups = Mutex::new(Some(Arc::clone(&manager)));
        let holding = Arc::new(Holding {
            scope: scope.clone(),
            holder,
            injections,
            is_shared,
            books,
            manager: for_cleanups,
            finishing,
            released,
            patience,
        });
        scope.open_account(Arc::clone(&holding) as _);
        Self { manager, holding }
    }

    #[inline]
    #[must_use]
    pub fn manager(&self) -> &P::Manager {
        &self.manager
    }

    #[inline]
    #[must_use]
    pub fn scope(&self) -> &Scope {
        &self.holding.scope
    }

    pub(super) fn proxy(&self) -> P {
        P::from_handle(self.clone())
    }

    /// Makes the test the owner of `id`, in the same step as the create's flight ends.
    #[inline]
    pub(super) fn record(&self, id: P::Id, site: Site, flight: Flight) {
        let holding = &*self.holding;
        let (order, stamp) = (holding.scope.next_order(), holding.scope.stamp());
        let mut books = holding.books();
        books.ledger.end_create(holding.holder, flight);
        let journalled = books.journal_created(&id);
        let recorded = if holding.is_released() {
            Err(id)
        } else {
            books.ledger.record(holding.holder, id, site, order, stamp)
        };
        drop(books);
        holding.call_ended();
        if let Err(id) = recorded {
            scope::straggle(&holding.scope, self.clone().cleanup_step(id, None));
        }
        if let Err(error) = journalled {
            holding.scope.fail(Fault::Harness(error));
        }
    }

    fn cleanup_step(self, id: P::Id, index: Option<Index>) -> Step {
        let named = id.clone();
        Step::new(
            move || format!("closing {}", report::session_name(P::NAME, &named)),
            async move || self.clean_up(&id, index).await,
        )
    }

    /// `index` is nothing for a session that is in no test's book.
    pub(super) async fn clean_up(&self, id: &P::Id, index: Option<Index>) -> Result<(), String> {
        let (holding, proxy) = (&*self.holding, self.proxy());
        // Whether it is still to be closed, and whether a close is in flight.
        let look = || {
            let ledger = &holding.books().ledger;
            let session = index.and_then(|index| ledger.session(holding.holder, index));
            session.map_or_else(
                || (!ledger.owns(id), false),
                |session| (session.fate == Fate::Cleaning, session.calls > 0),
            )
        };
        if look().1 {
            let courtesy = holding
                .scope
                .terms()
                .teardown_limit
                .map_or(COURTESY, |limit| COURTESY.min(limit / 2));
            alarm::within(Some(courtesy), holding.scope.settled().until(|| !look().1)).await;
        }
        let is_gone = match P::EXISTS {
            // If that cannot be told, closing is the way that leaks nothing.
            Some(exists) if look().0 => {
                matches!(panic::catch_async(exists(&proxy, id)).await, Ok(Ok(false)))
            }
            _ => false,
        };
        if !is_gone && P::EXISTS.is_some() {
            // It may exist only because it vanished, and another test's create has just been given its id.
            holding
                .await_foreign_creates(
                    *holding.patience.get_or_init(|| holding.patience_from_now()),
                )
                .await;
        }
        let result = if !is_gone && look().0 {
            P::CLEANUP(&proxy, id).await
        } else {
            Ok(())
        };

        let stamp = holding.scope.stamp();
        let mut books = holding.books();
        if let Some(index) = index {
            let fate = match result {
                Ok(()) if is_gone => Fate::Vanished,
                Ok(()) => Fate::CleanedUp,
                Err(_) => Fate::CleanupFailed,
            };
            books.ledger.end_cleanup(holding.holder, index, fate, stamp);
        }
        result.and_then(|()| books.journal_gone(id).map_err(|error| error.to_string()))
    }

    /// Does now, for this manager, what teardown would do later.
    pub(super) async fn finish(self) {
        let Self { manager, holding } = self;
        drop(manager);
        let (scope, limit) = (&holding.scope, holding.scope.terms().teardown_limit);
        holding.finishing.store(true, SeqCst);
        if alarm::within(limit, scope.settled().until(|| !holding.is_creating()))
            .await
            .is_none()
        {
            holding.give_up_creates();
        }
        let run = async |Step { label, start }| match alarm::within(
            limit,
            panic::catch_async(scope.bind(start())),
        )
        .await
        {
            Some(outcome) => scope.step_ended(&label, outcome),
            None => scope.fault(Fault::StepTimedOut {
                step: label(),
                limit: limit.unwrap_or_default(),
            }),
        };
        while let Some(step) = Arc::clone(&holding).take_newest() {
            let unfinished = Unfinished(&holding);
            run(step).await;
            std::mem::forget(unfinished);
        }
        if !holding.is_shared {
            run(Arc::clone(&holding).shutdown_step()).await;
            scope.forget_fixture(|proxy: &P| Arc::ptr_eq(&P::handle(proxy).holding, &holding));
        }
    }
}

/// Leaves a session to teardown if `finish` is dropped in the middle of its cleanup.
struct Unfinished<'a, P: Declared>(&'a Holding<P>);

impl<P: Declared> Drop for Unfinished<'_, P> {
    fn drop(&mut self) {
        self.0.books().ledger.cancel_cleanup(self.0.holder);
    }
}

impl<P: Declared> Holding<P> {
    #[inline]
    pub fn books(&self) -> MutexGuard<'_, Books<P::Id>> {
        self.books.lock()
    }

    #[inline]
    pub fn is_released(&self) -> bool {
        self.released.load(SeqCst)
    }

    /// Tells whoever may be waiting for creates and closes in flight.
    #[inline]
    pub fn call_ended(&self) {
        if self.scope.is_sealed() || self.finishing.load(SeqCst) {
            self.scope.settled().wake_all();
        }
    }

    /// The manager, until it has been shut down.
    pub fn manager(&self) -> Option<Arc<P::Manager>> {
        self.manager.lock().clone()
    }

    /// Until when it is worth waiting for other tests' creates, which may be held at a gate.
    pub fn patience_from_now(&self) -> Instant {
        let patience = settings::get().map_or(PATIENCE, |settings| settings.scaled(PATIENCE));
        Instant::now()
            + self
                .scope
                .terms()
                .teardown_limit
                .map_or(patience, |limit| patience.min(limit / 4))
    }

    /// Waits until the creates that other tests have in flight have said which ids they were given.
    /// False if that takes too long.
    pub async fn await_foreign_creates(&self, until: Instant) -> bool {
        let in_flight = || {
            self.books()
                .ledger
                .foreign_flights(self.holder)
                .collect::<Vec<_>>()
        };
        let (awaited, mut backoff) = (in_flight(), Backoff::POLLING);
        while in_flight().iter().any(|flight| awaited.contains(flight)) {
            if Instant::now() > until {
                return false;
            }
            alarm::sleep(backoff.pause()).await;
        }
        true
    }

    /// Refuses `call` if `id` is another test's, and gives its index if it is this one's.
    pub fn check(&self, call: Site, id: &P::Id) -> Option<Index> {
        let checked = self.books().ledger.check(self.holder, id);
        checked.unwrap_or_else(|refusal| self.refuse(call, id, refusal))
    }

    #[cold]
    pub fn refuse(&self, call: Site, id: &P::Id, refusal: Refusal) -> ! {
        let (session, offender) = (
            report::session_name(P::NAME, id),
            self.scope.test_name().to_owned(),
        );
        self.scope.fail(Fault::Interference {
            call,
            session,
            offender,
            refusal,
        })
    }

    #[cold]
    pub fn fail(&self, problem: impl fmt::Display) -> ! {
        self.scope.fail(Fault::Harness(Error::new(problem)))
    }

    fn shutdown_step(self: Arc<Self>) -> Step {
        Step::new(
            || format!("shutting down {}", P::NAME),
            async move || {
                self.released.store(true, SeqCst);
                let manager = self.manager.lock().take();
                match manager.as_deref().zip(P::SHUTDOWN) {
                    Some((manager, shut_down)) => shut_down(manager).await,
                    None => Ok(()),
                }
            },
        )
    }
}

impl<P: Declared> Account for Holding<P> {
    fn is_creating(&self) -> bool {
        self.books()
            .ledger
            .book(self.holder)
            .is_some_and(|book| !book.flights.is_empty())
    }

    fn give_up_creates(&self) {
        let sites = self.books().ledger.give_up_creates(self.holder);
        sites.into_iter().for_each(|call| {
            self.scope.fault(Fault::CreateUnfinished {
                proxy: P::NAME,
                call,
            })
        });
    }

    fn calls(&self) -> Vec<String> {
        let books = self.books();
        let Some(book) = books.ledger.book(self.holder) else {
            return Vec::new();
        };
        let creates = book
            .flights
            .iter()
            .map(|flight| format!("a create on {}: {}", P::NAME, flight.site));
        let closes = book.sessions.iter().filter(|session| session.calls > 0);
        creates
            .chain(closes.map(|session| {
                format!("a close of {}", report::session_name(P::NAME, &session.id))
            }))
            .collect()
    }

    fn newest(&self) -> Option<u64> {
        self.books().ledger.newest(self.holder)
    }

    fn take_newest(self: Arc<Self>) -> Option<Step> {
        let (index, id) = self.books().ledger.begin_cleanup(self.holder)?;
        let manager = self.manager()?;
        Some(
            Handle {
                manager,
                holding: self,
            }
            .cleanup_step(id, Some(index)),
        )
    }

    fn describe(&self, report: &mut Report) {
        let books = self.books();
        let Some(book) = books.ledger.book(self.holder) else {
            return;
        };
        let name = |id| report::session_name(P::NAME, id);

        let of_kind = |remarkable| {
            book.sessions
                .iter()
                .filter(move |session| report::is_remarkable(&session.fate) == remarkable)
        };
        let shown = of_kind(true).chain(of_kind(false)).take(report::SESSIONS);
        report
            .sessions
            .items
            .extend(shown.map(|session| SessionRow {
                name: name(&session.id),
                site: session.site,
                fate: session.fate.clone(),
            }));
        report.sessions.omitted += book.sessions.len().saturating_sub(report::SESSIONS);

        let events = book
            .events()
            .map(|(id, kind, stamp)| (Duration::from_nanos(stamp.elapsed), (kind, id)));
        report.add_events(events, |(kind, id)| report::event(kind, &name(id)));

        // Only where another test may be to blame: otherwise it is noise.
        if book.neighbours.total > 0 && of_kind(true).next().is_some() {
            let tests = text::list(&book.neighbours.first, usize::MAX, book.neighbours.total);
            report
                .neighbours
                .push(format!("{} was also held by {tests}", P::NAME));
        }
    }

    fn close(&self) {
        let mut books = self.books();
        let created = books.ledger.leave(self.holder);
        if let Some(accounted_for) = &mut books.accounted_for {
            accounted_for.extend(created);
        }
    }
}

impl<P: Declared> Clone for Handle<P> {
    fn clone(&self) -> Self {
        Self {
            manager: Arc::clone(&self.manager),
            holding: Arc::clone(&self.holding),
        }
    }
}

impl<P: Declared> fmt::Debug for Handle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(P::NAME)
            .field("test", &self.scope().test_name())
            .finish_non_exhaustive()
    }
}
