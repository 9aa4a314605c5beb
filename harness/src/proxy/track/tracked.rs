//! The stages of a call on a tracked method. They are those of a `Call`, if the route is one.

use std::future::{self, Ready};
use std::panic::Location;
use std::pin::Pin;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either};

use super::method::TrackedMethod;
use super::receiver::Receiver;
use super::refusal::{Stopped, await_admission, catch_refusal};
use super::route::{Request, Route};
use crate::proxy::call::{BuiltCall, Collection, EagerCall, Pause};
use crate::proxy::enclosing::{Enclosing, View};
use crate::proxy::ledger::SessionId;
use crate::proxy::method::Ids;
use crate::report::Site;
use crate::scope::Scope;

pub struct Tracked<Id: SessionId>(Route<Id>);

type Admitted = Result<(), Stopped>;

/// A call of a method that returns the future `F`, once that method has been called or stopped.
pub enum Built<Id: SessionId, F> {
    Recorded {
        call: Box<BuiltCall<Id, F>>,
        must_not_unwind: bool,
    },
    Passed {
        tracked: Tracked<Id>,
        future: F,
    },
    Stopped(Stopped),
}

impl<Id: SessionId> Tracked<Id> {
    pub const UNTOUCHED: Self = Self(Route::Untouched);

    /// `owner` returns the text of the method's `owner` expression, if it has one.
    #[inline]
    pub fn new(
        method: &'static TrackedMethod,
        caller: Option<&'static Location<'static>>,
        receiver: &Receiver,
        owner: impl FnOnce() -> String,
        ids: &mut Ids<Id>,
    ) -> Self {
        let mut named_owner = None;
        if method.has_owner && Scope::are_names_in_use() {
            named_owner = Scope::for_name(owner());
        }
        let site = Site {
            method: &method.roles.name,
            caller,
        };
        let request = Request {
            method,
            site,
            receiver,
            ids,
        };
        Self(request.route(named_owner))
    }

    #[inline]
    pub fn admit(&mut self, ids: Ids<Id>) -> Either<Ready<Admitted>, BoxFuture<'_, Admitted>> {
        let Route::Recorded(call) = &mut self.0 else {
            return Either::Left(future::ready(Ok(())));
        };
        let must_not_unwind = call.must_not_unwind();
        match catch_refusal(must_not_unwind, || call.admit(ids)) {
            Ok(Either::Left(_admitted)) => Either::Left(future::ready(Ok(()))),
            Ok(Either::Right(rest)) => {
                Either::Right(await_admission(must_not_unwind, rest).boxed())
            }
            Err(stopped) => Either::Left(future::ready(Err(stopped))),
        }
    }

    #[inline]
    pub fn admit_blocking(&mut self, ids: Ids<Id>) -> Admitted {
        let Route::Recorded(call) = &mut self.0 else {
            return Ok(());
        };
        let admitted = catch_refusal(call.must_not_unwind(), || call.admit_blocking(ids))?;
        admitted.map_err(Stopped::Injected)
    }

    /// Calls a method that may act before it returns its future.
    pub fn call_now<F>(mut self, ids: Ids<Id>, call_manager: impl FnOnce() -> F) -> Built<Id, F> {
        let Route::Recorded(call) = self.0 else {
            let future = self.run_blocking(call_manager);
            return Built::Passed {
                tracked: self,
                future,
            };
        };
        let must_not_unwind = call.must_not_unwind();
        let entered = catch_refusal(must_not_unwind, || {
            let mut eager = EagerCall::of(*call, ids);
            let entry = eager.enter();
            (eager, entry)
        });
        match entered {
            Ok((eager, entry)) => Built::Recorded {
                call: Box::new(eager.call_entered(entry, call_manager)),
                must_not_unwind,
            },
            Err(stopped) => Built::Stopped(stopped),
        }
    }

    #[inline]
    pub fn run<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        future::poll_fn(move |cx| match self.0 {
            Route::Untouched => work.as_mut().poll(cx),
            _ => self.poll_routed(|| work.as_mut().poll(cx)),
        })
    }

    /// Inlined, this would slow down the calls that are untouched.
    #[inline(never)]
    fn poll_routed<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        match &mut self.0 {
            Route::Recorded(call) => call.poll_work(poll),
            _ => self.run_blocking(poll),
        }
    }

    #[inline]
    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        match &mut self.0 {
            Route::Untouched => work(),
            Route::Recorded(call) => call.run_blocking(work),
            Route::Enclosed => {
                let _entered = Enclosing::enter_manager();
                work()
            }
            Route::Unheld(unheld) => {
                let _widened = View::inside(&unheld.method.roles).map(View::enter);
                work()
            }
        }
    }

    /// Whether [`succeeded`](Self::succeeded) does anything, and so needs the id.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        matches!(self.0, Route::Recorded(_) | Route::Unheld(_))
    }

    pub fn claimed(&self) -> Option<Id> {
        match &self.0 {
            Route::Recorded(call) => call.claimed(),
            Route::Unheld(unheld) => unheld.claimed.clone(),
            Route::Untouched | Route::Enclosed => None,
        }
    }

    #[inline]
    pub fn succeeded(&mut self, created: Option<Id>) {
        match &mut self.0 {
            Route::Recorded(call) => call.succeeded(created),
            Route::Unheld(unheld) => unheld.succeeded(created),
            Route::Untouched | Route::Enclosed => {}
        }
    }

    pub fn keep_own<C>(
        &mut self,
        listing: C,
        id_of: impl Fn(&C::Item) -> Option<Id>,
        can_await: bool,
    ) -> C
    where
        C: Collection,
    {
        match &mut self.0 {
            Route::Recorded(call) => call.keep_own(listing, id_of, can_await),
            _ => listing,
        }
    }

    pub fn keep_decided<C>(&mut self, listing: C, id_of: impl Fn(&C::Item) -> Option<Id>) -> C
    where
        C: Collection,
    {
        match &mut self.0 {
            Route::Recorded(call) => call.keep_decided(listing, id_of),
            _ => listing,
        }
    }

    #[inline]
    pub fn leave(&mut self, can_await: bool) -> Option<Pause> {
        match &mut self.0 {
            Route::Recorded(call) => call.leave(can_await),
            _ => None,
        }
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        if let Route::Recorded(call) = &mut self.0 {
            call.leave_blocking();
        }
    }
}

impl<Id: SessionId, F> Built<Id, F> {
    /// Does the rest of admission, and returns the call with the future that it is to run.
    pub async fn admit(self) -> Result<(Tracked<Id>, F), Stopped> {
        match self {
            Self::Passed { tracked, future } => Ok((tracked, future)),
            Self::Stopped(stopped) => Err(stopped),
            Self::Recorded {
                call,
                must_not_unwind,
            } => {
                let (call, future) = await_admission(must_not_unwind, call.admit()).await?;
                Ok((Tracked(Route::Recorded(Box::new(call))), future))
            }
        }
    }
}
