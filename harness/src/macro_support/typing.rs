//! Makes the compiler infer a type.

use std::any::Any;
use std::sync::Arc;

/// Gives a closure's `return` and `?` their type.
#[inline]
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Refuses a fixture's value that cannot be shared, at its type.
pub fn erase<T: Send + Sync + 'static>(value: T) -> Arc<dyn Any + Send + Sync> {
    Arc::new(value)
}
