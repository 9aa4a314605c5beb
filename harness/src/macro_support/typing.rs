//! Makes the compiler infer a type.

use std::any::Any;
use std::sync::Arc;

/// Gives a closure's `return` and `?` their type.
#[inline]
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Gives a closure's parameter its type.
pub fn call_with<A, T>(argument: A, function: impl FnOnce(A) -> T) -> T {
    function(argument)
}

pub fn call_with_both<A, B, T>(first: A, second: B, function: impl FnOnce(A, B) -> T) -> T {
    function(first, second)
}

/// Refuses a fixture's value that cannot be shared, at its type.
pub fn erase<T: Send + Sync + 'static>(value: T) -> Arc<dyn Any + Send + Sync> {
    Arc::new(value)
}
