//! Tells a `Result` from a plain value, which always counts as success.

use std::convert::Infallible;
use std::marker::PhantomData;

use crate::sessions::{ErrorType, Injected};

pub struct Shape<R>(Plain<R>);
pub struct Plain<R>(PhantomData<fn() -> R>);

falls_back!([R] Shape<R> => Plain<R>);

impl<R> Shape<R> {
    pub const NEW: Self = Self(Plain(PhantomData));

    #[inline]
    pub fn of(_: &R) -> Self {
        Self::NEW
    }
}

impl<T, E> Shape<Result<T, E>> {
    #[inline]
    pub fn success<'a>(&self, output: &'a Result<T, E>) -> Option<&'a T> {
        output.as_ref().ok()
    }

    pub fn result(&self, output: Result<T, E>) -> Result<T, E> {
        output
    }

    pub fn map(&self, output: Result<T, E>, change: impl FnOnce(T) -> T) -> Result<T, E> {
        output.map(change)
    }
}

impl<T, E: 'static> Shape<Result<T, E>> {
    #[must_use]
    pub fn error_type(&self) -> Option<ErrorType> {
        Some(ErrorType::of::<E>())
    }

    pub fn fail(&self, error: Injected) -> Result<T, E> {
        let error = error
            .downcast()
            .expect("this method is declared or tracked twice, with different error types");
        Err(*error)
    }
}

impl<R> Plain<R> {
    #[inline]
    pub fn success<'a>(&self, output: &'a R) -> Option<&'a R> {
        Some(output)
    }

    pub fn result(&self, output: R) -> Result<R, Infallible> {
        Ok(output)
    }

    pub fn map(&self, output: R, change: impl FnOnce(R) -> R) -> R {
        change(output)
    }

    #[must_use]
    pub fn error_type(&self) -> Option<ErrorType> {
        None
    }

    #[must_use]
    pub fn fail(&self, error: Injected) -> R {
        cannot_fail(error)
    }
}

/// Takes a failure that was injected into a method that has no error type.
pub fn cannot_fail(_: Injected) -> ! {
    panic!("this method is declared or tracked twice, and only one returns a `Result`")
}
