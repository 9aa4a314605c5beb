//! [`Call`], whose stages generated code drives. Each goes on to the route that the call has taken.

use std::any::TypeId;
use std::future::{self, Ready};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::{BoxFuture, Either};

use super::admit::Admitted;
use super::for_test::{Pause, TestCall, Way};
use super::listing::Collection;
use super::route::{Request, Route};
use crate::process::running;
use crate::sessions::account::Seat;
use crate::sessions::id::{Id, SessionId};
use crate::sessions::method::{Ids, Invocation, Method};
use crate::sessions::place::Receiver;
use crate::sessions::unplaced::UnplacedCreate;

pub struct Call(pub(super) Route);

impl Call {
    const UNTOUCHED: Self = Self(Route::Untouched);

    #[inline]
    #[must_use]
    pub fn through_proxy(
        seat: &Seat,
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
    ) -> Self {
        let way = Way::Proxy(Arc::clone(&seat.view));
        let call = Invocation { method, caller };
        Self(Route::ForTest(TestCall::new(
            Arc::clone(&seat.account),
            way,
            call,
            Some(seat.number),
        )))
    }

    /// Whether a tracked call can matter to any test. If not, it is made [`early`](Self::early).
    #[inline]
    #[must_use]
    pub fn may_matter() -> bool {
        running::started() > 0
    }

    /// Until a session test starts nothing is named, but that may change during a create.
    #[inline(always)]
    #[must_use]
    pub fn early(method: &'static Method, receiver: &Receiver) -> Self {
        match method.block() {
            Some(block) if method.may_return_any_id() => {
                Self(Route::Unplaced(UnplacedCreate::early(block, receiver)))
            }
            _ => Self::UNTOUCHED,
        }
    }

    /// `owner` returns the text of the method's `owner` expression, if it has one.
    #[inline]
    pub fn tracked<T: SessionId>(
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
        receiver: &Receiver,
        owner: impl FnOnce() -> Option<String>,
        ids: &Ids,
    ) -> Self {
        let Some(block) = method.block() else {
            return Self::UNTOUCHED;
        };
        let request = Request {
            call: Invocation { method, caller },
            block,
            id_type: TypeId::of::<T>(),
            receiver,
            ids,
        };
        Self(request.route(owner))
    }

    /// Whether a tracked create has to ask its block's `exists` about the id that it claims.
    pub fn must_ask_exists(&self, id: &Id) -> bool {
        match &self.0 {
            Route::ForTest(call) => call.must_ask_exists(id),
            Route::ForNobody(_) => true,
            Route::Untouched | Route::Unplaced(_) => false,
        }
    }

    #[inline]
    pub fn admit(&mut self, ids: Ids) -> Either<Ready<Admitted>, BoxFuture<'_, Admitted>> {
        match &mut self.0 {
            Route::ForTest(call) => call.admit(ids),
            Route::ForNobody(call) => Either::Left(future::ready(call.admit(ids))),
            Route::Untouched | Route::Unplaced(_) => Either::Left(future::ready(Ok(()))),
        }
    }

    #[inline]
    pub fn admit_blocking(&mut self, ids: Ids) -> Admitted {
        match &mut self.0 {
            Route::ForTest(call) => call.admit_blocking(ids),
            Route::ForNobody(call) => call.admit(ids),
            Route::Untouched | Route::Unplaced(_) => Ok(()),
        }
    }

    #[inline]
    pub fn run<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| match self.0 {
            Route::Untouched | Route::Unplaced(_) => work.as_mut().poll(cx),
            Route::ForTest(_) | Route::ForNobody(_) => self.poll_routed(|| work.as_mut().poll(cx)),
        })
    }

    /// Inlined, this would slow down the calls that are untouched.
    #[inline(never)]
    fn poll_routed<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        match &mut self.0 {
            Route::ForTest(call) => call.poll_work(poll),
            _ => self.run_blocking(poll),
        }
    }

    #[inline]
    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        match &mut self.0 {
            Route::Untouched | Route::Unplaced(_) => work(),
            Route::ForTest(call) => call.run_blocking(work),
            Route::ForNobody(call) => call.within(work),
        }
    }

    /// Whether [`succeeded`](Self::succeeded) does anything, and so needs the id.
    #[inline]
    #[must_use]
    pub fn is_recorded(&self) -> bool {
        match self.0 {
            Route::Untouched => false,
            Route::Unplaced(_) => running::started() > 0,
            Route::ForTest(_) | Route::ForNobody(_) => true,
        }
    }

    /// Returns the id that was claimed, for a create whose result does not hold it.
    #[must_use]
    pub fn claimed(&self) -> Option<Id> {
        match &self.0 {
            Route::ForTest(call) => call.create.as_ref()?.claimed.clone(),
            Route::ForNobody(call) => call.claimed.clone(),
            Route::Untouched | Route::Unplaced(_) => None,
        }
    }

    /// Records that the manager's method has succeeded, and the session that it created, if any.
    #[inline]
    pub fn succeeded(&mut self, created: Option<Id>) {
        match (&mut self.0, created) {
            (Route::ForTest(call), created) => call.succeeded(created),
            (Route::ForNobody(call), created) => call.succeeded(created),
            (Route::Unplaced(create), Some(id)) => create.forget_owner(&id),
            (Route::Unplaced(_), None) | (Route::Untouched, _) => {}
        }
    }

    pub fn keep_own<C: Collection>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
        can_await: bool,
    ) -> C {
        match &mut self.0 {
            Route::ForTest(call) => call.keep_own(listing, id_of, can_await),
            _ => listing,
        }
    }

    pub fn keep_decided<C: Collection>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
    ) -> C {
        match &mut self.0 {
            Route::ForTest(call) => call.keep_decided(listing, id_of),
            _ => listing,
        }
    }

    #[inline]
    pub fn leave(&mut self, can_await: bool) -> Option<Pause> {
        match &mut self.0 {
            Route::ForTest(call) => call.leave(can_await),
            _ => None,
        }
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        if let Route::ForTest(call) = &mut self.0 {
            call.leave_blocking();
        }
    }
}
