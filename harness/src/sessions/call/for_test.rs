//! A call for a test, from the manager's turn on.

use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::close::Close;
use super::create::Create;
use super::listing::{Collection, Listing, Shown, Undecided};
use crate::fixtures::gate::Gate;
use crate::process::interpose::overlay::Overlay;
use crate::process::shared_panics;
use crate::report::Failure;
use crate::scope::{Awaited, AwaitedGuard, Privilege, Timing};
use crate::sessions::account::{Account, View};
use crate::sessions::enclosing::{self, EnclosingCall, Frame, Sight};
use crate::sessions::id::Id;
use crate::sessions::method::{Declarer, Invocation, Method};
use crate::sessions::unplaced::UnplacedCreate;
use crate::sessions::verify::Unverified;
use crate::supervisor;
use crate::util::future::block_on;

/// What a call's result has to wait for before it is returned.
pub type Pause = BoxFuture<'static, ()>;

pub(super) struct TestCall {
    pub account: Arc<Account>,
    pub way: Way,
    /// The number of the account's view for which it runs.
    pub view: usize,
    pub method: &'static Method,
    /// What reports name. For a call that a proxy forwards, that is the proxy's.
    pub call: Invocation,
    /// What the calls around this one are doing on the same manager.
    pub enclosing: Option<EnclosingCall>,
    pub frame: Frame,
    /// Set while this is in the ledger as a create in flight.
    pub create: Option<Create>,
    pub unplaced: Option<UnplacedCreate>,
    /// Set while this is in the ledger as a close in flight.
    pub close: Option<Close>,
    unverified: Option<Unverified>,
    pub hold_after: Option<Gate>,
    /// For a listing, the ledger's count when it was admitted.
    pub earlier_failed_creates: u64,
    undecided: Option<Box<Undecided>>,
    /// Whether the manager has begun and not finished, so that a drop now is a drop in flight.
    pub is_under_way: bool,
    /// Whether it is a late create that has had its pause, and so is admitted.
    pub has_paused: bool,
    awaited: Option<AwaitedGuard>,
    earlier_shared_panics: u64,
}

/// How a call has come to the manager.
pub(super) enum Way {
    Proxy(Arc<View>),
    Tracked(TrackedCaller),
}

#[derive(Clone, Copy)]
pub(super) struct TrackedCaller {
    /// The full name of the manager's type.
    pub manager: &'static str,
    /// Whether it holds the lock around the manager.
    pub is_locked: bool,
    pub serves_other_tests: bool,
    /// Whether it must not be unwound.
    pub is_spared: bool,
}

impl TestCall {
    /// `view` is set for a call through a proxy.
    pub fn new(
        account: Arc<Account>,
        way: Way,
        mut call: Invocation,
        view: Option<usize>,
    ) -> Box<Self> {
        let method = call.method;
        let enclosing = enclosing::call_in(account.books.address());
        if let Some(outer) = enclosing
            && matches!(outer.call.method.declarer, Declarer::Proxy)
            && outer.call.method.name == method.name
        {
            call = outer.call;
        }
        let outer_view = enclosing.and_then(|outer| outer.view);
        let outer_view = outer_view.filter(|(owner, _)| *owner == account.owner);
        let view = view.or(outer_view.map(|(_, view)| view));
        Box::new(Self {
            view: view.unwrap_or_else(|| account.default_view()),
            account,
            way,
            method,
            call,
            enclosing,
            frame: Frame::new(Sight::Inherited),
            create: None,
            unplaced: None,
            close: None,
            unverified: None,
            hold_after: None,
            earlier_failed_creates: 0,
            undecided: None,
            is_under_way: false,
            has_paused: false,
            awaited: None,
            earlier_shared_panics: shared_panics::count(),
        })
    }

    pub fn tracked_caller(&self) -> Option<TrackedCaller> {
        match self.way {
            Way::Proxy(_) => None,
            Way::Tracked(caller) => Some(caller),
        }
    }

    pub fn is_locked(&self) -> bool {
        self.tracked_caller().is_some_and(|caller| caller.is_locked)
    }

    pub fn spares_caller(&self) -> bool {
        self.tracked_caller().is_some_and(|caller| caller.is_spared)
    }

    /// Returns how reports name the manager.
    pub fn manager_name(&self) -> &'static str {
        match &self.way {
            Way::Proxy(view) => view.name,
            Way::Tracked(_) => self.account.name(),
        }
    }

    pub fn poll_work<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        // A panic in the manager is a failed create, and not a dropped one.
        self.is_under_way = false;
        let poll = self.within(poll);
        if poll.is_pending() {
            self.is_under_way = true;
            self.list_as_awaited();
        }
        poll
    }

    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.list_as_awaited();
        self.within(work)
    }

    /// Runs the manager's code as part of the test, and of this call.
    fn within<T>(&mut self, work: impl FnOnce() -> T) -> T {
        // A create that began in time may finish after the seal, and make the calls that this takes.
        let privilege = match &self.create {
            Some(create) if create.timing != Timing::Late => Privilege::Create,
            _ => Privilege::None,
        };
        let scope = &self.account.scope;
        let _in_scope = scope.enter(privilege);
        let mut _clock = None;
        if self
            .tracked_caller()
            .is_some_and(|caller| caller.serves_other_tests)
        {
            _clock = scope.parts.config.overlay.map(Overlay::lend_clock);
        }
        let _in_call = self.frame.enter();
        work()
    }

    /// Records that the manager's method has succeeded, and the session that it created, if any.
    pub fn succeeded(&mut self, created: Option<Id>) {
        // The close comes first, because a method may close a session and reuse its id.
        self.end_close(true);
        let Some(id) = created else { return };
        let serves_other_tests = self
            .tracked_caller()
            .is_some_and(|caller| caller.serves_other_tests);
        let Some(create) = &mut self.create else {
            return;
        };
        if let Some(unplaced) = self.unplaced.take() {
            unplaced.forget_owner(&id);
        }
        if serves_other_tests {
            self.account
                .lock()
                .torn_down
                .note_create_on_this_thread(&id);
        }
        let journalled = create.finish(&self.account, id, self.view);
        self.create = None;
        match journalled {
            Ok(()) => {}
            Err(error) if self.spares_caller() => {
                self.account.record_failure(Failure::Harness(error))
            }
            Err(error) => self.account.scope.fail(Failure::Harness(error)),
        }
    }

    /// Cuts a listing down to what this test may see.
    ///
    /// Some ids may have to wait for a decision. If the caller `can_await`, they stay for now, and
    /// it must await [`leave`](Self::leave) and then call [`keep_decided`](Self::keep_decided).
    pub fn keep_own<C: Collection>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
        can_await: bool,
    ) -> C {
        let Some(shown) = self.shown() else {
            return listing;
        };
        let mut cut = Listing::new(&self.account, shown, self.call.site());
        let listing = listing
            .into_iter()
            .filter(|item| cut.may_show(id_of(item)))
            .collect();
        self.undecided = cut.finish();
        let Some(undecided) = &self.undecided else {
            return listing;
        };
        // Rivals may be waiting for the very lock that the caller holds.
        if !self.is_locked() {
            if can_await {
                return listing;
            }
            undecided.await_decision_blocking(&self.account);
        }
        self.keep_decided(listing, id_of)
    }

    /// Returns `None` if the listing is to be whole.
    fn shown(&self) -> Option<Shown> {
        let account = &self.account;
        let caller = match &self.way {
            Way::Proxy(view) if view.owns_all => return None,
            Way::Proxy(_) => return Some(Shown::OfView(self.view)),
            Way::Tracked(caller) => caller,
        };
        let is_for_the_manager = enclosing::sees_whole(caller.manager)
            .unwrap_or_else(|| self.is_called_from_its_block());
        if is_for_the_manager
            || account.has_view(|view| view.owns_all)
            || !account.instance.is_named()
        {
            return None;
        }
        if account.has_view(|_| true) || (account.instance.is_shared() && account.is_held()) {
            Some(Shown::Own)
        } else {
            Some(Shown::AllButOthers)
        }
    }

    /// A task or thread that a method of the manager starts has no frame of that method.
    fn is_called_from_its_block(&self) -> bool {
        let (Some(tracked), Some(caller)) = (self.method.tracked(), self.call.caller) else {
            return false;
        };
        // Through `dyn`, the line that is known is the method's own.
        let mut family = tracked.block.family(self.account.books.id_type);
        !tracked.lines.contain(caller) && family.any(|block| block.lines.contain(caller))
    }

    pub fn keep_decided<C: Collection>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
    ) -> C {
        let Some(undecided) = self.undecided.take() else {
            return listing;
        };
        let site = self.call.site();
        let left_out = undecided.into_left_out(&self.account, site, self.earlier_failed_creates);
        let is_shown = |item: &C::Item| id_of(item).is_none_or(|id| !left_out.contains(&id));
        listing.into_iter().filter(is_shown).collect()
    }

    /// Ends the call. Returns what its result has to wait for, if anything.
    ///
    /// A caller that cannot await gets nothing: the result would make its future `!Send`.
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
            let call = self.call.site();
            self.account.scope.fail(Failure::CannotHoldResult { call });
        }
        None
    }

    pub fn leave_blocking(&mut self) {
        if self.unverified.is_some() {
            self.verify_without_waiting();
        }
        if let Some(pause) = self.leave(true) {
            block_on(pause);
        }
    }

    /// To block on `exists` could stall the runtime that it needs.
    fn verify_without_waiting(&mut self) {
        if let Some(unverified) = self.take_verifiable() {
            let runtime = self.account.scope.runtime();
            let _entered = runtime.as_ref().map(Handle::enter);
            unverified.verify().now_or_never();
        }
    }

    fn take_verifiable(&mut self) -> Option<Unverified> {
        let unverified = self.unverified.take()?;
        if self.is_locked() || (!unverified.is_strict() && self.may_hold_what_exists_needs()) {
            None
        } else {
            Some(unverified)
        }
    }

    /// The application's code may close under a lock of its own, or in the task that answers questions.
    fn may_hold_what_exists_needs(&self) -> bool {
        let Some(tracked) = self.method.tracked() else {
            return false;
        };
        !tracked.takes_only_an_id || !enclosing::is_outermost() || !supervisor::is_in_body_or_step()
    }

    fn pause(&mut self) -> Pause {
        let undecided = self.undecided.as_ref();
        let decision = undecided.map(|undecided| undecided.await_decision(&self.account));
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

    /// Names the call in the report of a timeout. The ledger does that for creates and closes.
    fn list_as_awaited(&mut self) {
        let is_forwarded = !std::ptr::eq(self.call.method, self.method);
        if self.create.is_none() && self.close.is_none() && self.awaited.is_none() && !is_forwarded
        {
            let awaited = Awaited::Call {
                manager: self.manager_name(),
                site: self.call.site(),
            };
            self.awaited = Some(self.account.scope.parts.diagnostics.waiting_on(awaited));
        }
    }

    /// Takes out of the ledger whatever `succeeded` has not.
    fn end_without_success(&mut self) {
        self.end_close(false);
        if let Some(create) = self.create.take() {
            let mut leak = None;
            if self.is_under_way && !create.kind.is_cancel_safe {
                leak = Some(Failure::CreateDropped {
                    proxy: self.manager_name(),
                    call: create.call.site(),
                    is_tracked: self.tracked_caller().is_some(),
                });
            }
            create.abandon(&self.account, leak);
        }
    }

    fn end_close(&mut self, has_succeeded: bool) {
        if let Some(close) = self.close.take() {
            self.unverified = close.end(&self.account, has_succeeded, self.call);
        }
    }
}

impl Drop for TestCall {
    fn drop(&mut self) {
        self.end_without_success();
        if shared_panics::count() != self.earlier_shared_panics {
            let diagnostics = &self.account.scope.parts.diagnostics;
            diagnostics.add_shared_panics_since(self.earlier_shared_panics);
        }
    }
}
