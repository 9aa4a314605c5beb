//! The functions that every proxy has.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::panic::Location;
use std::time::SystemTime;

use super::definition::{Declared, Handle};
use super::exclusive::Exclusive;
use super::per_test;
use crate::report::{EventKind, Failure};
use crate::scope::{self, Fixture, Scope};
use crate::sessions::{self, Borrowed, Building, Id, Invocation, Key, Method, Seat};
use crate::util::future::block_on;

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

    /// The manager itself. It lists every test's sessions and records nothing, except in the
    /// methods that are [tracked](macro@crate::track).
    fn manager(this: &Self) -> &Self::Manager {
        Self::base(this).manager()
    }

    /// Runs `list` on the manager with every test's sessions in view, even in a tracked listing:
    /// `Proxy::list_all(&sessions, |manager| manager.ids())`.
    fn list_all<'a, T>(this: &'a Self, list: impl FnOnce(&'a Self::Manager) -> T) -> T {
        sessions::seeing_everything_now(|| list(Self::manager(this)))
    }

    /// Does what [`list_all`](Self::list_all) does, for a listing that is async.
    fn list_all_async<'a, F: Future>(
        this: &'a Self,
        list: impl FnOnce(&'a Self::Manager) -> F,
    ) -> impl Future<Output = F::Output> {
        sessions::seeing_everything(Self::list_all(this, list))
    }

    /// The sessions that this test owns, suspended ones too, oldest first.
    fn owned(this: &Self) -> Vec<Self::Id> {
        let Seat {
            account, number, ..
        } = Self::base(this).seat();
        let pages = account.lock();
        let owned = pages.ledger.record(account.owner).owned();
        let own = owned.filter(|session| session.view == *number);
        own.map(|session| session.id.get::<Self::Id>().clone())
            .collect()
    }

    /// What has happened to this test's sessions, in order. Reading it does not tick the clock.
    fn history(this: &Self) -> Vec<Event<Self::Id>> {
        let Seat {
            account, number, ..
        } = Self::base(this).seat();
        let pages = account.lock();
        let record = pages.ledger.record(account.owner);
        let mut history = Vec::new();
        for (session, kind, stamp) in record.events() {
            if session.view != *number {
                continue;
            }
            history.push(Event {
                kind,
                id: session.id.get::<Self::Id>().clone(),
                time: account.scope.parts.time.time_of(stamp),
            });
        }
        history
    }

    /// Makes this test the owner of a session that it created without the proxy.
    ///
    /// If another running test owns it, this test fails at once.
    #[track_caller]
    fn adopt(this: &Self, id: Self::Id) {
        static ADOPT: Method = Method::of_harness("Proxy::adopt");
        let call = Invocation {
            method: &ADOPT,
            caller: Some(Location::caller()),
        };
        let handle = Self::base(this);
        sessions::adopt(handle.seat(), Id::new(id), call, handle.scope().timing());
    }

    /// Gives a session up, so that teardown leaves it alone. Returns false if this test did not own
    /// it.
    fn disown<Q>(this: &Self, id: &Q) -> bool
    where
        Self::Id: Borrow<Q>,
        Q: Eq + Hash + ?Sized,
    {
        let account = Self::base(this).account();
        let mut pages = account.lock();
        let key: &dyn Key = &Borrowed(id, PhantomData::<Self::Id>);
        let Some(id) = pages.ledger.disown(account.owner, key) else {
            return false;
        };
        if let Err(error) = pages.erase_from_journal(&id) {
            account.record_failure(Failure::Harness(error));
        }
        true
    }

    /// A proxy of another manager, which is this test's alone and is torn down as a `#[per_test]`
    /// one is, but is neither journalled nor audited. Call it on the type:
    /// `Terminals::wrap(&scope, manager)`.
    fn wrap(scope: &Scope, manager: Self::Manager) -> Self {
        Self::from_base(per_test::wrap(Building::by_the_test(scope), manager))
    }

    /// Cleans this test's sessions up now, newest first. A manager of the test's own is then
    /// audited and shut down, and dropped with the last clone of its proxy; a shared one runs on.
    ///
    /// The steps run as they would at teardown: on real time, outside the runtime, and past any
    /// injected fault. One that fails, panics, blocks or times out fails the test.
    fn finish(this: Self) -> impl Future<Output = ()> + Send {
        let seat = Self::base(&this).seat();
        scope::clean_up_early(
            seat.account.scope.clone(),
            seat.account.clone(),
            seat.group(),
        )
    }

    /// Does what [`finish`](Self::finish) does, by blocking the thread. It is for a sync body, such
    /// as one that cleans up between the cases of a property test.
    fn finish_blocking(this: Self) {
        block_on(Self::finish(this));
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
