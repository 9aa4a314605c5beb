//! Lets an eager call keep its arguments while it waits, if they are `Send` and borrow nothing.
//!
//! `Signature` is `fn(Arguments)`, with the types as they are written. If one has an elided
//! lifetime, as `Cow<str>` does, that function is generic over it, and so is no `fn(A)` for any `A`.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::sessions::{BuiltCall, EagerCall};

pub struct Keep<Signature>(CannotKeep, PhantomData<Cell<Signature>>);
pub struct CannotKeep;

falls_back!([Signature] Keep<Signature> => CannotKeep);

impl<Signature> Keep<Signature> {
    pub const NEW: Self = Self(CannotKeep, PhantomData);
}

impl<A: Send + 'static> Keep<fn(A)> {
    pub fn call<F>(
        &self,
        call: EagerCall,
        arguments: A,
        call_manager: impl FnOnce(A) -> F + Send + 'static,
    ) -> BuiltCall<F> {
        call.call_later(|| call_manager(arguments))
    }
}

impl CannotKeep {
    pub fn call<A, F>(
        &self,
        call: EagerCall,
        arguments: A,
        call_manager: impl FnOnce(A) -> F,
    ) -> BuiltCall<F> {
        call.call_now(|| call_manager(arguments))
    }
}
