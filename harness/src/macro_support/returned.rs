//! Judges what a test's body returned. The error of a `Result` is quoted in the report.

use std::cell::Cell;
use std::fmt::Debug;
use std::process::Termination;

use crate::runner::Body;

pub struct Returned<T>(AnyReturned<T>);
pub struct AnyReturned<T>(Cell<Option<T>>);

falls_back!([T] Returned<T> => AnyReturned<T>);

impl<T> Returned<T> {
    /// `value` is `None` if the body panicked or timed out.
    pub fn new(value: Option<T>) -> Self {
        Self(AnyReturned(Cell::new(value)))
    }
}

impl<T: Termination, E: Debug> Returned<Result<T, E>> {
    pub fn judge(&self, body: &Body<'_>) {
        if let Some(result) = self.0.0.take() {
            let error = result.as_ref().err().map(|error| format!("{error:?}"));
            // As under `#[test]`, `report` is what prints an error in full.
            body.returned(result.report(), error);
        }
    }
}

impl<T> AnyReturned<T> {
    pub fn judge(&self, body: &Body<'_>)
    where
        T: Termination,
    {
        if let Some(value) = self.0.take() {
            body.returned(value.report(), None);
        }
    }
}
