//! What the function that builds something shared may take.

use crate::fixtures::shared::{Dependency, SharedScope};

#[diagnostic::on_unimplemented(
    message = "something shared cannot take `{Self}`",
    label = "it would outlive the test that this belongs to",
    note = "take a `SharedScope` for directories and child processes, or a `#[session_fixture(shared)]` type; \
            use `session_test::now()` for time; or make this one for each test"
)]
pub trait SharedParameter: Sized {
    const DEPENDENCY: Dependency;

    /// Call it once the dependency has started.
    fn get(scope: &SharedScope) -> Result<Self, String>;
}

#[diagnostic::on_unimplemented(
    message = "a run-wide fixture cannot take `{Self}`",
    label = "it would outlive the test or the process that this belongs to",
    note = "take a `SharedScope`, or another `#[session_fixture(shared = \"run\")]` type"
)]
pub trait RunWideParameter: SharedParameter {
    const DEPENDENCY: Dependency = <Self as SharedParameter>::DEPENDENCY;

    fn get(scope: &SharedScope) -> Result<Self, String> {
        <Self as SharedParameter>::get(scope)
    }
}

impl SharedParameter for SharedScope {
    const DEPENDENCY: Dependency = None;

    fn get(scope: &SharedScope) -> Result<Self, String> {
        Ok(scope.clone())
    }
}

impl RunWideParameter for SharedScope {}
