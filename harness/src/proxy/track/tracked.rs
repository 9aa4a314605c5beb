//! The stages of a call on a tracked method. They are those of a `Call`, if the route is one.
//!
//! A refusal stops its caller by unwinding. That would poison a lock around the manager, or end a
//! worker that all tests share. So for such a caller it is caught here, and the method returns a
//! stand-in for its result. The test has failed either way, and the manager has not been called.

use std::future::{self, Ready};
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either};

use super::receiver::Receiver;
use super::route::{Request, Route, TrackedMethod};
use crate::proxy::call::{BuiltCall, EagerCall, Pause};
use crate::proxy::enclosing::{Enclosing, View};
use crate::proxy::injection::Injected;
use crate::proxy::ledger::SessionId;
use crate::proxy::method::Ids;
use crate::report::Site;
use crate::scope::Scope;
use crate::util::panic::{self, Caught, Payload, RecordedFailure};

pub struct Tracked<Id: SessionId>(Route<Id>);

type Admitted = Result<(), Stopped>;

/// Why the manager's method is not to run.
pub enum Stopped {
    Injected(Injected),
    Refused(Refused),
}

/// A refusal that has been recorded, and has not stopped the caller.
pub struct Refused(Payload);

/// A call of a method that returns the future `F`, once that method has been called or stopped.
pub enum Built<Id: SessionId, F> {
    Held {
        call: BuiltCall<Id, F>,
        must_return: bool,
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
        let Route::Held(call) = &mut self.0 else {
            return Either::Left(future::ready(Ok(())));
        };
        let must_return = call.must_return();
        match catch_refusal(must_return, || call.admit(ids)) {
            Ok(Either::Left(_admitted)) => Either::Left(future::ready(Ok(()))),
            Ok(Either::Right(rest)) => Either::Right(await_admission(must_return, rest).boxed()),
            Err(stopped) => Either::Left(future::ready(Err(stopped))),
        }
    }

    #[inline]
    pub fn admit_blocking(&mut self, ids: Ids<Id>) -> Admitted {
        let Route::Held(call) = &mut self.0 else {
            return Ok(());
        };
        let admitted = catch_refusal(call.must_return(), || call.admit_blocking(ids))?;
        admitted.map_err(Stopped::Injected)
    }

    /// Calls a method that may act before it returns its future.
    pub fn call_now<F>(mut self, ids: Ids<Id>, call_manager: impl FnOnce() -> F) -> Built<Id, F> {
        let Route::Held(call) = self.0 else {
            let future = self.run_blocking(call_manager);
            return Built::Passed {
                tracked: self,
                future,
            };
        };
        let must_return = call.must_return();
        let entered = catch_refusal(must_return, || {
            let mut eager = EagerCall::of(*call, ids);
            let entry = eager.enter();
            (eager, entry)
        });
        match entered {
            Ok((eager, entry)) => Built::Held {
                call: eager.call_entered(entry, call_manager),
                must_return,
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
            Route::Held(call) => call.poll_work(poll),
            _ => self.run_blocking(poll),
        }
    }

    #[inline]
    pub fn run_blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        match &mut self.0 {
            Route::Untouched => work(),
            Route::Held(call) => call.run_blocking(work),
            Route::Enclosed => {
                let _entered = Enclosing::enter_manager();
                work()
            }
            Route::Unheld(unheld) => {
                let _widened = View::inside(unheld.method).map(View::enter);
                work()
            }
        }
    }

    /// Whether [`succeeded`](Self::succeeded) does anything, and so needs the id.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        matches!(self.0, Route::Held(_) | Route::Unheld(_))
    }

    pub fn claimed(&self) -> Option<Id> {
        match &self.0 {
            Route::Held(call) => call.claimed(),
            Route::Unheld(unheld) => unheld.claimed.clone(),
            Route::Untouched | Route::Enclosed => None,
        }
    }

    #[inline]
    pub fn succeeded(&mut self, created: Option<Id>) {
        match &mut self.0 {
            Route::Held(call) => call.succeeded(created),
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
        C: IntoIterator + FromIterator<C::Item>,
    {
        match &mut self.0 {
            Route::Held(call) => call.keep_own(listing, id_of, can_await),
            _ => listing,
        }
    }

    pub fn keep_decided<C>(&mut self, listing: C, id_of: impl Fn(&C::Item) -> Option<Id>) -> C
    where
        C: IntoIterator + FromIterator<C::Item>,
    {
        match &mut self.0 {
            Route::Held(call) => call.keep_decided(listing, id_of),
            _ => listing,
        }
    }

    #[inline]
    pub fn leave(&mut self, can_await: bool) -> Option<Pause> {
        match &mut self.0 {
            Route::Held(call) => call.leave(can_await),
            _ => None,
        }
    }

    #[inline]
    pub fn leave_blocking(&mut self) {
        if let Route::Held(call) = &mut self.0 {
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
            Self::Held { call, must_return } => {
                let (call, future) = await_admission(must_return, call.admit()).await?;
                Ok((Tracked(Route::Held(Box::new(call))), future))
            }
        }
    }
}

async fn await_admission<T>(
    must_return: bool,
    admission: impl Future<Output = Result<T, Injected>>,
) -> Result<T, Stopped> {
    let admitted = if must_return {
        panic::catch_async(admission).await.map_err(Stopped::by)?
    } else {
        admission.await
    };
    admitted.map_err(Stopped::Injected)
}

#[inline]
fn catch_refusal<T>(must_return: bool, admit: impl FnOnce() -> T) -> Result<T, Stopped> {
    if must_return {
        panic::catch(admit).map_err(Stopped::by)
    } else {
        Ok(admit())
    }
}

impl Stopped {
    /// Any other panic than a refusal is the user's own, and goes on.
    fn by(caught: Caught) -> Self {
        if !caught.payload.is::<RecordedFailure>() {
            resume_unwind(caught.payload);
        }
        Self::Refused(Refused(caught.payload))
    }
}

impl Refused {
    /// Stops the caller after all, as the method's result has no stand-in.
    pub fn resume(self) -> ! {
        resume_unwind(self.0)
    }
}
