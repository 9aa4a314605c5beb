//! Lets generated code treat a value by its type, which a macro cannot see.
//!
//! Each helper is a chain of types that deref to one another, and whose methods share their names.
//! Method resolution takes the first link whose `impl` applies. So any alias of `Result` is known
//! for one, and no trait has to be imported into the user's code.

/// Makes `$outer` fall back on its field.
macro_rules! falls_back {
    ([$($generics:tt)*] $outer:ty => $inner:ty) => {
        impl<$($generics)*> std::ops::Deref for $outer {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    };
}

mod describe;
mod hold;
mod id;
mod shape;

pub use self::describe::Describe;
pub use self::hold::Hold;
pub use self::id::{IdOf, apply};
pub use self::shape::Shape;

use crate::proxy::SharedScope;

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
