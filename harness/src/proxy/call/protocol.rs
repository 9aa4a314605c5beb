//! [`Call`] itself, and its stages from the manager's turn on.

use std::borrow::Cow;
use std::future;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::create::Create;
use super::listing::{Listing, Undecided};
use crate::fixtures::gate::Gate;
use crate::process::shared_panics;
use crate::proxy::ledger::{CloseKind, Creates, SessionId, SessionIndex};
use crate::proxy::state::ProxyState;
use crate::report::{Failure, Site};
use crate::scope::{Awaited, AwaitedGuard, Privilege};
use crate::util::future::block_on;

/// The roles of a method.
#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    pub is_exclusive: bool,
    pub is_listing: bool,
    pub creates: Option<Creates>,
    pub closes: Option<CloseKind>,
}

/// The ids that are known before a call.
#[derive(Debug)]
pub struct Ids<Id> {
    /// The id that the caller of a create has chosen.
    pub claimed: Option<Id>,
    pub closed: Option<Id>,
}

pub struct Call<'a, Id: SessionId> {
    /// It is owned by a call that may outlive its proxy.
    pub(super) proxy: Cow<'a, Arc<ProxyState<Id>>>,
    pub(super) method: &'static Method,
    caller: Option<&'static Location<'static>>,
    /// Set while this is in the ledger as a create in flight.
    pub(super) create: Option<Create<Id>>,
    /// Set while this is in the ledger as a close in flight.
    pub(super) close: Option<Close<Id>>,
    pub(super) hold_after: Option<Gate>,
    /// For a listing, the ledger's count when it was admitted.
    pub(super) earlier_fruitless_creates: u64,
    undecided: Option<Box<Undecided<Id>>>,
    /// Whether the manager has begun and not finished, so that a drop now is a drop in flight.
    pub(super) is_under_way: bool,
    awaited: Option<AwaitedGuard>,
    earlier_shared_panics: u64,
}

/// What a call's result has to wait for before it is returned.
pub type Pause = BoxFuture<'static, ()>;

pub(super) struct Close<Id> {
    pub id: Id,
    /// `None` if nobody owns the session.
    pub index: Option<SessionIndex>,
}

impl<'a, Id: SessionId> Call<'a, Id> {
    #[inline]
    pub fn new(
        proxy: &'a Arc<ProxyState<Id>>,
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
    ) -> Self {
        Self::on(Cow::Borrowed(proxy), method, caller)
    }

    #[inline]
    pub(super) fn on(
        proxy: Cow<'a, Arc<ProxyState<Id>>>,
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
    ) -> Self {
        Self {
            proxy,
            method,
            caller,
            create: None,
            close: None,
            hold_after: None,
            earlier_fruitless_creates: 0,
            undecided: None,
            is_under_way: false,
            awaited: None,
            earlier_shared_panics: shared_panics::count(),
        }
    }

    #[inline]
    pub(super) fn site(&self) -> Site {
        Site {
            method: &self.method.name,
            caller: self.caller,
        }
    }

    #[inline]
    pub fn run<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| {
            let _entered = self.proxy.scope.enter(self.privilege());
            // A panic in the manager is a failed create, and not a dropped one.
            self.is_under_way = false;
            let poll = work.as_mut().poll(cx);
            if poll.is_pending() {
                self.is_under_way = true;
                self.list_as_awaited();
            }
            poll
        })
    }

    #[inline]
    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _entered = self.proxy.scope.enter(self.privilege());
        self.list_as_awaited();
        work()
    }

    /// Returns the id that was claimed, for a create whose result does not hold it.
    pub fn claimed(&self) -> Option<Id> {
        self.create.as_ref()?.claimed.clone()
    }

    /// Records that the manager's method has succeeded, and the session that it created, if any.
    #[inline]
    pub fn succeeded(&mut self, created: Option<Id>) {
        // The close comes first, because a method may close a session and reuse its id.
        self.end_close(self.method.closes);
        if let Some(id) = created
            && let Some(create) = self.create.take_if(|create| create.is_new(&id))
        {
            let site = self.site();
            create.record(&self.proxy, id, site);
        }
    }

    /// Cuts a listing down to what this test created last.
    ///
    /// Some ids may have to wait for a decision. If the caller `can_await`, they stay for now, and
    /// it must await [`leave`](Self::leave) and then call [`keep_decided`](Self::keep_decided).
    pub fn keep_own<C>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
        can_await: bool,
    ) -> C
    where
        C: IntoIterator + FromIterator<C::Item>,
    {
        let mut own = Listing::new(&self.proxy);
        let may_be_own = |item: &C::Item| id_of(item).is_some_and(|id| own.may_contain(id));
        let listing = listing.into_iter().filter(may_be_own).collect();
        self.undecided = own.into_undecided();
        match &self.undecided {
            Some(undecided) if !can_await => {
                undecided.await_decision_blocking(&self.proxy);
                self.keep_decided(listing, id_of)
            }
            _ => listing,
        }
    }

    pub fn keep_decided<C>(&mut self, listing: C, id_of: impl Fn(&C::Item) -> Option<Id>) -> C
    where
        C: IntoIterator + FromIterator<C::Item>,
    {
        let Some(undecided) = self.undecided.take() else {
            return listing;
        };
        let left_out =
            undecided.into_left_out(&self.proxy, self.site(), self.earlier_fruitless_creates);
        let is_own = |item: &C::Item| id_of(item).is_some_and(|id| !left_out.contains(&id));
        listing.into_iter().filter(is_own).collect()
    }

    /// Ends the call. Returns what its result has to wait for, if anything.
    #[inline]
    pub fn leave(&mut self) -> Option<Pause> {
        self.end_without_success();
        self.awaited = None;
        if self.undecided.is_none() && self.hold_after.is_none() {
            return None;
        }
        Some(self.pause())
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        if let Some(pause) = self.leave() {
            block_on(pause);
        }
    }

    fn pause(&mut self) -> Pause {
        let decision = self
            .undecided
            .as_ref()
            .map(|undecided| undecided.await_decision(&self.proxy));
        let gate = self.hold_after.take();
        let pause = async move {
            if let Some(decision) = decision {
                decision.await;
            }
            if let Some(gate) = gate {
                gate.pass().await;
            }
        };
        pause.boxed()
    }

    /// Fails the test, for a result that would make the call's future `!Send` if it were held.
    pub(crate) fn refuse_hold(&self) -> ! {
        self.proxy
            .scope
            .fail(Failure::CannotHoldResult { call: self.site() })
    }

    /// A create that began in time may finish after the seal, and make the calls that this takes.
    #[inline]
    fn privilege(&self) -> Privilege {
        if self.create.is_some() {
            Privilege::Create
        } else {
            Privilege::None
        }
    }

    /// Names the call in the report of a timeout. The ledger does that for creates and closes.
    #[inline]
    fn list_as_awaited(&mut self) {
        if self.create.is_none() && self.close.is_none() && self.awaited.is_none() {
            let awaited = Awaited::Call {
                proxy: self.proxy.name,
                site: self.site(),
            };
            self.awaited = Some(self.proxy.scope.parts.diagnostics.waiting_on(awaited));
        }
    }

    /// Takes out of the ledger whatever `succeeded` has not.
    #[inline]
    fn end_without_success(&mut self) {
        self.end_close(None);
        if let Some(create) = self.create.take() {
            let is_cancel_safe = self
                .method
                .creates
                .is_some_and(|creates| creates.is_cancel_safe);
            let may_leak = self.is_under_way && !is_cancel_safe;
            create.abandon(&self.proxy, self.site(), may_leak);
        }
    }

    /// `kind` is `None` if the close has not succeeded.
    #[inline]
    fn end_close(&mut self, kind: Option<CloseKind>) {
        let Some(close) = self.close.take() else {
            return;
        };
        let proxy = &**self.proxy;
        let stamped = kind.map(|kind| (kind, proxy.scope.parts.time.stamp()));

        let mut manager_state = proxy.lock();
        if let Some(index) = close.index {
            manager_state.ledger.end_close(proxy.owner, index, stamped);
        }
        if kind == Some(CloseKind::Close)
            && let Err(error) = manager_state.erase_from_journal(&close.id)
        {
            proxy
                .scope
                .parts
                .diagnostics
                .record(Failure::Harness(error));
        }
        drop(manager_state);
        proxy.notify_call_ended();
    }
}

impl<Id: SessionId> Drop for Call<'_, Id> {
    #[inline]
    fn drop(&mut self) {
        self.end_without_success();
        if shared_panics::count() != self.earlier_shared_panics {
            self.proxy
                .scope
                .parts
                .diagnostics
                .add_shared_panics_since(self.earlier_shared_panics);
        }
    }
}
