//! [`Call`] itself, and its stages from the manager's turn on.

use std::borrow::Cow;
use std::future;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::close::Close;
use super::context::CallContext;
use super::create::Create;
use super::listing::{Collection, Listing, Undecided};
use super::other_ledgers::OtherLedgers;
use super::verify::Unverified;
use crate::fixtures::gate::Gate;
use crate::process::shared_panics;
use crate::proxy::enclosing::{Enclosing, View};
use crate::proxy::ledger::SessionId;
use crate::proxy::method::Method;
use crate::proxy::state::ProxyState;
use crate::report::{Failure, Site};
use crate::scope::{Awaited, AwaitedGuard, Privilege};
use crate::util::future::block_on;

pub struct Call<'a, Id: SessionId> {
    /// It is owned by a call that may outlive its proxy.
    pub(super) proxy: Cow<'a, Arc<ProxyState<Id>>>,
    pub(super) method: &'static Method,
    pub(super) site: Site,
    pub(super) context: CallContext,
    pub(super) other_ledgers: OtherLedgers<Id>,
    /// Set while this is in the ledger as a create in flight.
    pub(super) create: Option<Create<Id>>,
    /// Set while this is in the ledger as a close in flight.
    pub(super) close: Option<Close<Id>>,
    unverified: Option<Unverified<Id>>,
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

impl<Id: SessionId> Call<'static, Id> {
    /// Returns the call of a tracked method, for the test that holds `proxy`.
    #[inline]
    pub(crate) fn tracked(
        proxy: Arc<ProxyState<Id>>,
        method: &'static Method,
        site: Site,
        context: CallContext,
        other_ledgers: OtherLedgers<Id>,
    ) -> Self {
        let mut call = Self::on(Cow::Owned(proxy), method, None);
        call.site = site;
        call.context = context;
        call.other_ledgers = other_ledgers;
        call
    }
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
            site: Site {
                method: &method.name,
                caller,
            },
            context: CallContext::DECLARED,
            other_ledgers: OtherLedgers::NONE,
            create: None,
            close: None,
            unverified: None,
            hold_after: None,
            earlier_fruitless_creates: 0,
            undecided: None,
            is_under_way: false,
            awaited: None,
            earlier_shared_panics: shared_panics::count(),
        }
    }

    #[inline]
    pub fn run<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| self.poll_work(|| work.as_mut().poll(cx)))
    }

    #[inline]
    pub(crate) fn poll_work<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        // A panic in the manager is a failed create, and not a dropped one.
        self.is_under_way = false;
        let poll = self.within(poll);
        if poll.is_pending() {
            self.is_under_way = true;
            self.list_as_awaited();
        }
        poll
    }

    #[inline]
    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.list_as_awaited();
        self.within(work)
    }

    /// Runs the manager's code as part of the test, and of this call.
    #[inline]
    fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        let _in_scope = self.proxy.scope.enter(self.privilege());
        let _in_call = self.as_enclosing().enter();
        let _widened = View::inside(self.method).map(View::enter);
        work()
    }

    #[inline]
    fn as_enclosing(&self) -> Enclosing {
        let mut enclosing = Enclosing {
            proxy: self.proxy.address(),
            method: self.method,
            is_at_proxy: self.method.is_forwarded,
            must_not_unwind: self.context.must_not_unwind,
            create_site: None,
            close: None,
        };
        if self.create.is_some() {
            enclosing.create_site = Some(self.site);
        }
        if let Some(Close {
            index: Some(index),
            kind,
            ..
        }) = self.close
        {
            enclosing.close = Some((index, kind));
        }
        enclosing
    }

    #[inline]
    pub(crate) fn must_not_unwind(&self) -> bool {
        self.context.must_not_unwind
    }

    /// Generated code asks this of a tracked call too, which may not be.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        true
    }

    /// Returns the id that was claimed, for a create whose result does not hold it.
    pub fn claimed(&self) -> Option<Id> {
        self.create.as_ref()?.claimed.clone()
    }

    /// Records that the manager's method has succeeded, and the session that it created, if any.
    #[inline]
    pub fn succeeded(&mut self, created: Option<Id>) {
        // The close comes first, because a method may close a session and reuse its id.
        self.end_close(true);
        if let Some(id) = created
            && self.has_made(&id)
            && let Some(create) = self.create.take()
        {
            if !self.other_ledgers.is_empty() {
                let test = &self.proxy.scope.parts.config.test.name;
                self.other_ledgers.give_away(&id, Some(test));
            }
            create.finish_with_session(&self.proxy, id, self.site, self.context);
        }
    }

    /// Whether the session is this call's own work, and not one that it has found or passed on.
    #[inline]
    fn has_made(&self, id: &Id) -> bool {
        let proxy = &self.proxy;
        if self.context.is_part_of_create && proxy.lock().ledger.was_found(proxy.owner, id) {
            return false;
        }
        let is_new = self.create.as_ref().is_some_and(|create| create.is_new(id));
        is_new && !self.other_ledgers.has_named_owner(id)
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
        C: Collection,
    {
        if self.proxy.owns_all || (self.context.is_tracked && View::current() == View::Everything) {
            return listing;
        }
        let mut own = Listing::new(&self.proxy, &self.other_ledgers);
        let may_be_own = |item: &C::Item| id_of(item).is_some_and(|id| own.may_contain(id));
        let listing = listing.into_iter().filter(may_be_own).collect();
        self.undecided = own.into_undecided(self.context.is_locked);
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
        C: Collection,
    {
        let Some(undecided) = self.undecided.take() else {
            return listing;
        };
        let left_out =
            undecided.into_left_out(&self.proxy, self.site, self.earlier_fruitless_creates);
        let is_own = |item: &C::Item| id_of(item).is_some_and(|id| !left_out.contains(&id));
        listing.into_iter().filter(is_own).collect()
    }

    /// Ends the call. Returns what its result has to wait for, if anything.
    ///
    /// A caller that cannot await gets nothing: the result would make its future `!Send`.
    #[inline]
    pub fn leave(&mut self, can_await: bool) -> Option<Pause> {
        self.end_without_success();
        self.awaited = None;
        if self.undecided.is_none() && self.unverified.is_none() && self.hold_after.is_none() {
            return None;
        }
        if can_await {
            return Some(self.pause());
        }
        self.verify_without_waiting();
        if self.hold_after.is_some() {
            let failure = Failure::CannotHoldResult { call: self.site };
            self.proxy.scope.fail(failure);
        }
        None
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        if self.unverified.is_some() {
            self.verify_without_waiting();
        }
        if let Some(pause) = self.leave(true) {
            block_on(pause);
        }
    }

    /// To block on `#[exists]` could stall the runtime that it needs.
    fn verify_without_waiting(&mut self) {
        if let Some(unverified) = self.take_verifiable() {
            unverified.verify().now_or_never();
        }
    }

    fn take_verifiable(&mut self) -> Option<Unverified<Id>> {
        let unverified = self.unverified.take()?;
        if self.context.is_locked {
            None
        } else {
            Some(unverified)
        }
    }

    fn pause(&mut self) -> Pause {
        let decision = self
            .undecided
            .as_ref()
            .map(|undecided| undecided.await_decision(&self.proxy));
        let unverified = self.take_verifiable();
        let gate = self.hold_after.take();
        let pause = async move {
            if let Some(decision) = decision {
                decision.await;
            }
            if let Some(unverified) = unverified {
                unverified.verify().await;
            }
            if let Some(gate) = gate {
                gate.pass().await;
            }
        };
        pause.boxed()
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
                site: self.site,
            };
            self.awaited = Some(self.proxy.scope.parts.diagnostics.waiting_on(awaited));
        }
    }

    /// Takes out of the ledger whatever `succeeded` has not.
    #[inline]
    fn end_without_success(&mut self) {
        self.end_close(false);
        if let Some(create) = self.create.take() {
            let mut leak = None;
            if self.is_under_way && !create.is_cancel_safe {
                leak = Some(Failure::CreateDropped {
                    proxy: self.proxy.name,
                    call: self.site,
                    is_tracked: self.context.is_tracked,
                });
            }
            create.abandon(&self.proxy, leak);
        }
    }

    #[inline]
    fn end_close(&mut self, has_succeeded: bool) {
        if let Some(close) = self.close.take() {
            self.unverified = close.end(&self.proxy, has_succeeded, self.site);
        }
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
