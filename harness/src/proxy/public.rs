//! The functions that every proxy has.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::Location;
use std::time::SystemTime;

use super::declared::Declared;
use super::exclusive::Exclusive;
use super::holding::Handle;
use crate::ledger::{EventKind, Site};
use crate::report::Fault;
use crate::scope::{Fixture, Scope};

/// One entry of [`Proxy::history`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<Id> {
    /// What happened.
    pub kind: EventKind,
    /// To which session.
    pub id: Id,
    /// When: by the test's [`Clock`](crate::Clock) once it uses that, and else by real time.
    pub time: SystemTime,
}

/// A type that [`#[session_proxy]`](macro@crate::session_proxy) declares, or an [`Exclusive`] of one.
///
/// Like `Arc`, it has only associated functions, so that none hides a method of the manager:
/// write `Proxy::owned(&terminals)`. Only the attribute implements it.
pub trait Proxy: Fixture + Sync {
    /// The manager that it stands for.
    type Manager;
    /// What names a session.
    type Id: Clone + Eq + Hash + Debug + Send + Sync + 'static;

    #[doc(hidden)]
    type Base: Declared<Manager = Self::Manager, Id = Self::Id>;
    #[doc(hidden)]
    fn base(this: &Self) -> &Handle<Self::Base>;
    #[doc(hidden)]
    fn from_base(handle: Handle<Self::Base>) -> Self;

    /// The manager itself: it lists every test's sessions, and records nothing.
    fn manager(this: &Self) -> &Self::Manager {
        Self::base(this).manager()
    }

    /// The sessions that this test owns, suspended ones too, oldest first.
    fn owned(this: &Self) -> Vec<Self::Id> {
        let holding = &Self::base(this).holding;
        let books = holding.books();
        let sessions = books
            .ledger
            .book(holding.holder)
            .into_iter()
            .flat_map(|book| &book.sessions);
        sessions
            .filter(|session| session.fate.is_owned())
            .map(|session| session.id.clone())
            .collect()
    }

    /// What has happened to this test's sessions, in order. Reading it does not tick the clock.
    fn history(this: &Self) -> Vec<Event<Self::Id>> {
        let holding = &Self::base(this).holding;
        let books = holding.books();
        let events = books
            .ledger
            .book(holding.holder)
            .into_iter()
            .flat_map(|book| book.events());
        events
            .map(|(id, kind, stamp)| Event {
                kind,
                id: id.clone(),
                time: holding.scope.time_of(stamp),
            })
            .collect()
    }

    /// Makes this test the owner of a session that it created without the proxy.
    ///
    /// If another running test owns it, this test fails at once.
    #[track_caller]
    fn adopt(this: &Self, id: Self::Id) {
        let (handle, site) = (
            Self::base(this),
            Site {
                method: &"Proxy::adopt",
                caller: Some(Location::caller()),
            },
        );
        let holding = &handle.holding;
        // As a claim, so that of two tests that adopt one session at once, one is refused.
        let (flight, claimed) = {
            let ledger = &mut holding.books().ledger;
            let flight = ledger.begin_create(holding.holder, site, true);
            (
                flight,
                ledger
                    .claim(holding.holder, flight, &id, site)
                    .inspect_err(|_| _ = ledger.end_create(holding.holder, flight)),
            )
        };
        match claimed {
            Ok(()) => handle.record(id, site, flight),
            Err(refusal) => holding.refuse(site, &id, refusal),
        }
    }

    /// Gives a session up, so that teardown leaves it alone. False if this test did not own it.
    fn disown<Q>(this: &Self, id: &Q) -> bool
    where
        Self::Id: Borrow<Q>,
        Q: Eq + Hash + ?Sized,
    {
        let holding = &Self::base(this).holding;
        let mut books = holding.books();
        let Some(id) = books.ledger.disown(holding.holder, id) else {
            return false;
        };
        if let Err(error) = books.journal_gone(&id) {
            holding.scope.fault(Fault::Harness(error));
        }
        true
    }

    /// A proxy of another manager, which is this test's alone and is torn down as a `#[per_test]`
    /// one is. Call it on the type: `Terminals::wrap(&scope, manager)`.
    fn wrap(scope: &Scope, manager: Self::Manager) -> Self {
        Self::from_base(Handle::own(scope, manager))
    }

    /// Cleans this test's sessions up now, newest first. A manager of the test's own is then shut
    /// down, and dropped with the last clone of its proxy; a shared one runs on.
    ///
    /// A step that fails, panics or times out fails the test, as it would at teardown.
    fn finish(this: Self) -> impl Future<Output = ()> {
        Self::base(&this).clone().finish()
    }
}

impl<P: Declared> Proxy for P {
    type Manager = P::Manager;
    type Id = P::Id;
    type Base = P;

    fn base(this: &Self) -> &Handle<P> {
        P::handle(this)
    }

    fn from_base(handle: Handle<P>) -> Self {
        P::from_handle(handle)
    }
}

impl<P: Declared> Proxy for Exclusive<P> {
    type Manager = P::Manager;
    type Id = P::Id;
    type Base = P;

    fn base(this: &Self) -> &Handle<P> {
        P::handle(this)
    }

    fn from_base(handle: Handle<P>) -> Self {
        Self(P::from_handle(handle))
    }
}
