//! Holds a call's result at a gate, without making the call's future `!Send`.
//!
//! A manager's future may be `Send` although its result is not, as with `Box<dyn Error>`. Such a
//! result must not live across an `await` in the proxy, even one that is never reached.

use std::future::Pending;
use std::marker::PhantomData;

use crate::gate::Gate;
use crate::proxy::generated::{Call, Declared};

pub struct Hold<R>(Unsendable<R>);
pub struct Unsendable<R>(PhantomData<fn() -> R>);

falls_back!([R] Hold<R> => Unsendable<R>);

impl<R> Hold<R> {
    pub fn of(_: &R) -> Self {
        Self(Unsendable(PhantomData))
    }
}

impl<R: Send> Hold<R> {
    pub fn at<P: Declared>(
        &self,
        gate: &Gate,
        output: R,
        _: &Call<'_, P>,
    ) -> impl Future<Output = R> + use<R, P> {
        let pass = gate.pass();
        async {
            pass.await;
            output
        }
    }
}

impl<R> Unsendable<R> {
    pub fn at<P: Declared>(&self, _: &Gate, _: R, call: &Call<'_, P>) -> Pending<R> {
        call.refuse_hold()
    }
}
