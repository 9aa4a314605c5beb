//! A manager that is built for one test.

use super::definition::{Declared, Handle};
use crate::scope::Scope;
use crate::util::error::BoxError;
use crate::util::future::block_on;

/// Is `Fixture::setup` for a `#[per_test]` proxy, once its constructor has returned.
pub async fn set_up_per_test<P: Declared>(
    scope: &Scope,
    manager: P::Manager,
) -> Result<P, BoxError> {
    let handle = Handle::<P>::on_own(scope, manager);
    if P::AUDIT.is_some() {
        // This future must be `Send` and the audit's need not be, so that gets a thread.
        let hooks = handle.hooks();
        let test = scope.clone();
        let list_all = move || block_on(test.bind(hooks.list_all()));
        let baseline = scope.runtime()?.spawn_blocking(list_all).await??;
        if let Some(own) = &mut *handle.state().own_manager.lock() {
            own.audit_baseline = Some(baseline.into_iter().collect());
        }
    }
    Ok(P::from_handle(handle))
}
