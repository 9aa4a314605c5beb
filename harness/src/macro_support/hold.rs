//! Keeps a call's result waiting, without making the call's future `!Send`.
//!
//! A manager's future may be `Send` although its result is not, as with `Box<dyn Error>`. Such a
//! result must not live across an `await` in the proxy, even one that is never reached.

use std::future::Pending;
use std::marker::PhantomData;

use crate::sessions::Pause;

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

    pub fn at(&self, pause: Pause, output: R) -> impl Future<Output = R> + use<R> {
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

    pub fn at(&self, _: Pause, _: R) -> Pending<R> {
        unreachable!("a caller that cannot await is given no pause")
    }
}
