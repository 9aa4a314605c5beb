//! What a deferred future may return.

use std::fmt::Debug;

/// What a deferred future may give: `()`, or a `Result` whose error fails the test.
#[diagnostic::on_unimplemented(
    message = "a deferred future must give `()` or a `Result`, not `{Self}`"
)]
pub trait Outcome {
    #[doc(hidden)]
    fn into_result(self, _: Private) -> Result<(), String>;
}

/// Other crates cannot name this, and so cannot implement `Outcome`.
#[derive(Debug)]
pub struct Private;

impl Outcome for () {
    fn into_result(self, _: Private) -> Result<(), String> {
        Ok(())
    }
}

impl<T, E: Debug> Outcome for Result<T, E> {
    fn into_result(self, _: Private) -> Result<(), String> {
        match self {
            Ok(_) => Ok(()),
            Err(error) => Err(format!("{error:?}")),
        }
    }
}

/// The output of `async { panic!() }`. Stable Rust can name `!` only as what a function returns.
impl Outcome for <fn() -> ! as Function>::Output {
    fn into_result(self, _: Private) -> Result<(), String> {
        self
    }
}

pub trait Function {
    type Output;
}

impl<T> Function for fn() -> T {
    type Output = T;
}
