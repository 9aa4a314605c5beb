//! Reads a result that may be an `Option`, or a future.

use std::future::{self, Ready};
use std::marker::PhantomData;

/// Tells `None` from any other value. A create that claims its id refuses by returning that.
pub struct Presence<'a, T: ?Sized>(AlwaysPresent, &'a T);
pub struct AlwaysPresent;

falls_back!(['a, T: ?Sized] Presence<'a, T> => AlwaysPresent);

impl<'a, T: ?Sized> Presence<'a, T> {
    #[inline]
    pub fn of(value: &'a T) -> Self {
        Self(AlwaysPresent, value)
    }
}

impl<T> Presence<'_, Option<T>> {
    #[inline]
    #[must_use]
    pub fn is_some(&self) -> bool {
        self.1.is_some()
    }
}

impl AlwaysPresent {
    #[inline]
    #[must_use]
    pub fn is_some(&self) -> bool {
        true
    }
}

/// Gives a future for the result of a `cleanup`, whose signature the macro cannot see.
pub struct Awaitable<T>(NoFuture, PhantomData<fn() -> T>);
pub struct NoFuture;

falls_back!([T] Awaitable<T> => NoFuture);

impl<T> Awaitable<T> {
    pub fn of(_: &T) -> Self {
        Self(NoFuture, PhantomData)
    }
}

impl<T: IntoFuture> Awaitable<T> {
    pub fn future(&self, output: T) -> T::IntoFuture {
        output.into_future()
    }
}

impl NoFuture {
    pub fn future<T>(&self, output: T) -> Ready<T> {
        future::ready(output)
    }
}

#[diagnostic::on_unimplemented(
    message = "`exists` gives `{Self}`, which is no answer",
    label = "this must return `bool`, or a `Result` of one",
    note = "name a method that says whether the session with this id is open"
)]
pub trait IsBool {
    fn get(self) -> bool;
}

impl IsBool for bool {
    fn get(self) -> bool {
        self
    }
}

/// Changes nothing, and makes a wrong result of `exists` a clear error.
pub fn answer<T: IsBool>(result: Result<T, String>) -> Result<bool, String> {
    result.map(T::get)
}
