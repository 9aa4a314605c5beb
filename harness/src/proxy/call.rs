//! One call of a declared method.
//!
//! Generated code goes through these steps one by one, instead of handing over closures, because
//! an `id` expression may read an argument that the call itself has borrowed mutably.

use std::fmt;
use std::future;
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::thread;

use super::declared::Declared;
use super::holding::{Handle, Holding};
use super::injection::{Effect, Injected};
use super::lister::Lister;
use super::shared;
use crate::gate::Gate;
use crate::ledger::{EventKind, Flight, Index, Site};
use crate::report::Fault;
use crate::scope::{self, Late, Scope};
use crate::{alarm, background, wakers};

pub struct Call<'a, P: Declared> {
    handle: &'a Handle<P>,
    site: Site,
    shared_panics: u64,
    /// The manager's future has been polled, and is not finished. A drop now is a drop in flight.
    suspended: bool,
    create: Option<Create<P::Id>>,
    close: Option<(P::Id, Option<Index>)>,
    hold_after: Option<Gate>,
    doing: Option<scope::Doing>,
}

struct Create<Id> {
    flight: Flight,
    cancel_safe: bool,
    claim: Option<Id>,
    /// The claimed id was there already and is nobody's, so this call does not make it the test's.
    preexisting: bool,
}

impl<'a, P: Declared> Call<'a, P> {
    #[inline]
    pub fn new(
        handle: &'a Handle<P>,
        method: &'static &'static str,
        caller: Option<&'static Location<'static>>,
    ) -> Self {
        let (site, shared_panics) = (Site { method, caller }, scope::shared_runtime_panics());
        Self {
            handle,
            site,
            shared_panics,
            suspended: false,
            create: None,
            close: None,
            hold_after: None,
            doing: None,
        }
    }

    #[inline]
    fn holding(&self) -> &'a Holding<P> {
        &self.handle.holding
    }

    pub fn require_exclusive(&self) {
        let scope = self.handle.scope();
        if !scope.terms().needs.covers(&shared::claim::<P>(true)) {
            scope.fail(Fault::NotExclusive {
                proxy: P::NAME,
                call: self.site,
            });
        }
    }

    /// Whether the test has injected anything. Checking that is all that it costs if not.
    #[inline]
    pub fn is_armed(&self) -> bool {
        self.holding().injections.any()
    }

    /// Applies what has been injected. If that is a failure, the call must return it instead of running.
    pub fn inject(&mut self) -> impl Future<Output = Option<Injected>> {
        // Boxed, so that this rare path does not make every call's future larger.
        Box::pin(self.apply_injections(true))
    }

    pub fn inject_blocking(&mut self) -> Option<Injected> {
        wakers::block_on(self.apply_injections(false))
    }

    async fn apply_injections(&mut self, is_async: bool) -> Option<Injected> {
        let mut failure = None;
        for effect in self
            .holding()
            .injections
            .fire(self.site.method, self.handle.scope())
        {
            match effect {
                Effect::HoldBefore(gate) => gate.pass().await,
                Effect::HoldAfter(gate) => self.hold_after = Some(gate),
                Effect::Fail(error) => failure = Some(error),
                // On tokio's time, so that under a paused clock it races the caller's timeouts fairly.
                Effect::Delay(delay)
                    if is_async && tokio::runtime::Handle::try_current().is_ok() =>
                {
                    tokio::time::sleep(delay).await
                }
                Effect::Delay(delay) => alarm::sleep(delay).await,
            }
        }
        failure
    }

    /// Gives what is left to await, if anything. That never resolves if the test has ended.
    #[inline]
    pub fn begin_create(
        &mut self,
        claim: Option<P::Id>,
        cancel_safe: bool,
    ) -> Option<impl Future<Output = ()>> {
        let is_late = !self.take_off(cancel_safe, false);
        (is_late || claim.is_some()).then(|| {
            Box::pin(async move {
                match claim.filter(|_| !is_late) {
                    Some(id) => self.claim(id).await,
                    None => future::pending().await,
                }
            })
        })
    }

    /// Unwinds without a message if the test has ended.
    #[inline]
    pub fn begin_create_blocking(&mut self, claim: Option<P::Id>) {
        // A destructor must not unwind again; its session is recorded, and closed late if need be.
        if !self.take_off(false, thread::panicking()) {
            resume_unwind(Box::new(Late));
        }
        if let Some(id) = claim {
            // This thread may be the one that drives the test's runtime, so the timers and sockets
            // of an async `#[exists]` have to be another's.
            let _entered = P::EXISTS.map(|_| background::runtime().enter());
            wakers::block_on(tokio::task::coop::unconstrained(self.claim(id)));
        }
    }

    #[inline]
    fn take_off(&mut self, cancel_safe: bool, even_if_late: bool) -> bool {
        let holding = self.holding();
        let mut books = holding.books();
        // Under the lock that teardown counts flights under, so that each is counted or refused.
        if holding.scope.is_late() && !even_if_late {
            drop(books);
            self.too_late();
            return false;
        }
        if holding.is_released() && !even_if_late {
            drop(books);
            holding.fail(format_args!(
                "{} was called on a {} that has been torn down",
                self.site,
                P::NAME
            ));
        }
        let flight = books
            .ledger
            .begin_create(holding.holder, self.site, cancel_safe);
        self.create = Some(Create {
            flight,
            cancel_safe,
            claim: None,
            preexisting: false,
        });
        true
    }

    /// Stopping the caller in silence is right only if that caller is the ended test's.
    #[cold]
    fn too_late(&self) {
        let (owner, call) = (self.handle.scope(), self.site);
        match Scope::current().filter(|caller| !caller.is_sealed()) {
            Some(caller) => caller.fail(Fault::StaleProxy { proxy: P::NAME, call, owner: owner.test_name().to_owned() }),
            None => owner.note(format!(
                "{call} was stopped, as the body had ended; a teardown step creates directly, or through `scope.spawn`, \
                 `spawn_thread` or `bind`"
            )),
        }
    }

    async fn claim(&mut self, id: P::Id) {
        let holding = self.holding();
        let is_own = holding.check(self.site, &id).is_some();
        let preexisting = match P::EXISTS.filter(|_| !is_own) {
            Some(exists) => match holding.scope.clone().bind_as(true, exists(&self.handle.proxy(), &id)).await {
                Ok(exists) => exists,
                Err(cause) => holding.fail(format_args!(
                    "{} was refused, as `#[exists]` could not tell whether {id:?} is taken: {cause}",
                    self.site
                )),
            },
            None => false,
        };
        let Some(create) = &mut self.create else {
            return;
        };
        // Checked again either way: another test may have created it while `exists` ran.
        let granted = match preexisting {
            true => holding.books().ledger.check(holding.holder, &id).map(drop),
            false => holding
                .books()
                .ledger
                .claim(holding.holder, create.flight, &id, self.site),
        };
        if let Err(refusal) = granted {
            holding.refuse(self.site, &id, refusal);
        }
        (create.claim, create.preexisting) = (Some(id), preexisting);
    }

    #[inline]
    pub fn begin_close(&mut self, id: Option<P::Id>) {
        let Some(id) = id else { return };
        let holding = self.holding();
        let began = holding.books().ledger.begin_close(holding.holder, &id);
        let index = began.unwrap_or_else(|refusal| holding.refuse(self.site, &id, refusal));
        self.close = Some((id, index));
    }

    #[inline]
    pub fn run<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| {
            let _entered = self.handle.scope().enter(self.create.is_some());
            // A panic in the manager is a failed create, not a dropped one.
            self.suspended = false;
            let poll = work.as_mut().poll(cx);
            if poll.is_pending() {
                self.suspend();
            }
            poll
        })
    }

    fn suspend(&mut self) {
        self.suspended = true;
        self.doing = self.doing.take().or_else(|| self.doing());
    }

    #[inline]
    pub fn run_blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guards = (
            self.handle.scope().enter(self.create.is_some()),
            self.doing(),
        );
        work()
    }

    /// The ledger names creates and closes in a timeout's report; this names the other calls.
    #[inline]
    fn doing(&self) -> Option<scope::Doing> {
        let is_other = self.create.is_none() && self.close.is_none();
        is_other.then(|| {
            self.handle
                .scope()
                .doing(format!("a call on {}: {}", P::NAME, self.site))
        })
    }

    /// The id that was claimed, for a create that has no other way to one.
    pub fn claimed(&self) -> Option<P::Id> {
        self.create.as_ref()?.claim.clone()
    }

    /// `id` is nothing if the call failed, or created no session.
    #[inline]
    pub fn created(&mut self, id: Option<P::Id>) {
        let is_new = |create: &mut Create<P::Id>| {
            id.is_some() && !(create.preexisting && create.claim == id)
        };
        match (self.create.take_if(is_new), id) {
            (Some(create), Some(id)) => self.handle.record(id, self.site, create.flight),
            _ => self.abandon_create(),
        }
    }

    #[inline]
    pub fn closed(&mut self, kind: EventKind, succeeded: bool) {
        let Some((id, index)) = self.close.take() else {
            return;
        };
        let holding = self.holding();
        let outcome = succeeded.then(|| (kind, holding.scope.stamp()));
        let mut books = holding.books();
        if let Some(index) = index {
            books.ledger.end_close(holding.holder, index, outcome);
        }
        let erased = if succeeded && kind == EventKind::Closed {
            books.journal_gone(&id)
        } else {
            Ok(())
        };
        drop(books);
        holding.call_ended();
        if let Err(error) = erased {
            holding.scope.fault(Fault::Harness(error));
        }
    }

    /// Cuts a listing down to what this test created last.
    pub fn keep_own<C>(&self, listing: C, id_of: impl Fn(&C::Item) -> Option<P::Id>) -> C
    where
        C: IntoIterator + FromIterator<C::Item>,
    {
        let mut lister = Lister::new(self.holding());
        listing
            .into_iter()
            .filter(|item| id_of(item).is_some_and(|id| lister.is_own(&id)))
            .collect()
    }

    /// The gate at which the call is to be held, now that it has run.
    #[inline]
    pub fn leave(&mut self) -> Option<Gate> {
        self.doing = None;
        self.hold_after.take()
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        self.leave()
            .into_iter()
            .for_each(|gate| gate.pass().blocking());
    }

    /// For a result that would make every call's future `!Send` if any call could hold it.
    pub(crate) fn refuse_hold(&self) -> ! {
        self.holding().fail(format_args!(
            "{} cannot be held after it has run, as its result is not `Send`; use `hold_before`",
            self.site
        ))
    }

    fn abandon_create(&mut self) {
        let Some(create) = self.create.take() else {
            return;
        };
        let holding = self.holding();
        let mut books = holding.books();
        // Before the lock is released, so that teardown cannot finish without the fault.
        if books.ledger.end_create(holding.holder, create.flight)
            && self.suspended
            && !create.cancel_safe
        {
            holding.scope.fault(Fault::CreateDropped {
                proxy: P::NAME,
                call: self.site,
            });
        }
        drop(books);
        holding.call_ended();
    }
}

impl<P: Declared> Drop for Call<'_, P> {
    #[inline]
    fn drop(&mut self) {
        if self.create.is_some() || self.close.is_some() {
            self.abandon_create();
            self.closed(EventKind::Closed, false);
        }
        if scope::shared_runtime_panics() != self.shared_panics {
            self.handle.scope().note_shared_panics(self.shared_panics);
        }
    }
}

impl<P: Declared> fmt::Debug for Call<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&self.site).finish()
    }
}
