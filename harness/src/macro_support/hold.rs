//! Keeps a call's result waiting, without making the call's future `!Send`.
//!
//! A manager's future may be `Send` although its result is not, as with `Box<dyn Error>`. Such a
//! result must not live across an `await` in the proxy, even one that is never reached.

use std::future::Pending;
use std::marker::PhantomData;

use crate::proxy::{Call, Pause, SessionId};

pub struct Hold<R>(Unsendable<R>);
pub struct Unsendable<R>(PhantomData<fn() -> R>);

falls_back!([R] Hold<R> => Unsendable<R>);

impl<R> Hold<R> {
    pub fn of(_: &R) -> Self {
        Self(Unsendable(PhantomData))
    }
}

impl<R: Send> Hold<R> {
    pub fn can_await(&self) -> bool {
        true
    }

    pub fn at<Id: SessionId>(
        &self,
        pause: Pause,
        output: R,
        _: &Call<'_, Id>,
    ) -> impl Future<Output = R> + use<R, Id> {
        async {
            pause.await;
            output
        }
    }
}

impl<R> Unsendable<R> {
    pub fn can_await(&self) -> bool {
        false
    }

    pub fn at<Id: SessionId>(&self, _: Pause, _: R, call: &Call<'_, Id>) -> Pending<R> {
        call.refuse_hold()
    }
}
