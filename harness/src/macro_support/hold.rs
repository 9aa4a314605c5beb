//! Holds a call's result at a gate, without making the call's future `!Send`.
//!
//! A manager's future may be `Send` although its result is not, as with `Box<dyn Error>`. Such a
//! result must not live across an `await` in the proxy, even one that is never reached.

use std::future::Pending;
use std::marker::PhantomData;

use crate::fixtures::gate::Gate;
use crate::proxy::{Call, SessionId};

pub struct Hold<R>(Unsendable<R>);
pub struct Unsendable<R>(PhantomData<fn() -> R>);

falls_back!([R] Hold<R> => Unsendable<R>);

impl<R> Hold<R> {
    pub fn of(_: &R) -> Self {
        Self(Unsendable(PhantomData))
    }
}

impl<R: Send> Hold<R> {
    pub fn at<Id: SessionId>(
        &self,
        gate: &Gate,
        output: R,
        _: &Call<'_, Id>,
    ) -> impl Future<Output = R> + use<R, Id> {
        let pass = gate.pass();
        async {
            pass.await;
            output
        }
    }
}

impl<R> Unsendable<R> {
    pub fn at<Id: SessionId>(&self, _: &Gate, _: R, call: &Call<'_, Id>) -> Pending<R> {
        call.refuse_hold()
    }
}
