//! Items whose only job is to make the compiler infer a type, or refuse one in our words.

use crate::fixtures::shared_scope::SharedScope;

/// Gives a closure's `return` and `?` their type.
#[inline]
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// What a `#[shared]` constructor may take.
#[diagnostic::on_unimplemented(
    message = "a `#[shared]` constructor cannot take `{Self}`",
    label = "the manager would outlive the test that this belongs to",
    note = "take a `SharedScope` for directories and child processes, use `session_test::now()` for time, or use `#[per_test]`"
)]
pub trait SharedParameter {
    fn from_scope(scope: &SharedScope) -> Self;
}

impl SharedParameter for SharedScope {
    fn from_scope(scope: &SharedScope) -> Self {
        scope.clone()
    }
}
