//! A proxy's manager that is built for one test.
//!
//! Its steps go on the test's stack before any of its sessions. So those are cleaned up first. The
//! manager is then listed, if the test owns all of it, and audited and shut down.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::definition::{self, Declared, Handle, NamedManager};
use crate::report::Fate;
use crate::scope::{OwnedSessions, Timing, Undo};
use crate::sessions::{
    self, Audit, Building, Id, Invocation, Keeper, Method, Naming, Pointer, Seat,
};
use crate::supervisor::Step;
use crate::util::error::BoxError;
use crate::util::future::block_on;

/// Makes a `#[per_test]` proxy of what its constructor has returned.
pub async fn set_up_per_test<P: Declared>(
    mut building: Building<'_>,
    manager: P::Manager,
) -> Result<P, BoxError> {
    let (handle, manager) = with_shutdown::<P>(&mut building, manager);
    if P::AUDIT.is_some() {
        let scope = building.scope();
        let audit = Arc::new(Audit {
            manager: P::NAME,
            books: Arc::clone(&handle.account().books),
            list: Box::new(move || definition::list_for_audit::<P>(&manager)),
            journal_dir: None,
            limit: scope.parts.cleanups.step_limit,
        });
        // This future must be `Send` and the audit's need not be, so that gets a thread.
        let test = scope.clone();
        let lister = Arc::clone(&audit);
        let list = move || block_on(test.bind((lister.list)()));
        audit.begin(scope.runtime()?.spawn_blocking(list).await??);
        push(&handle, audit_step::<P>(audit));
    }
    Ok(P::from_handle(with_listing(handle, &building)))
}

/// Does the same for `Proxy::wrap`, which is not audited.
pub(super) fn wrap<P: Declared>(mut building: Building<'_>, manager: P::Manager) -> Handle<P> {
    let (handle, _) = with_shutdown::<P>(&mut building, manager);
    with_listing(handle, &building)
}

fn with_shutdown<P: Declared>(
    building: &mut Building<'_>,
    manager: P::Manager,
) -> (Handle<P>, Arc<P::Manager>) {
    let scope = building.scope();
    let manager = Arc::new(manager);
    let pointer = Pointer::new(Arc::clone(&manager), P::levels);
    let naming = building.name(pointer, Keeper::Proxy(scope.for_itself()));
    let named = NamedManager::<P>::new(Arc::clone(&manager), naming.named.clone(), P::OWNS_ALL);
    let handle = named.handle_for(scope);
    let shutdown = Undo::Shutdown {
        step: shutdown_step::<P>(handle.seat().clone(), Arc::clone(&manager), naming),
        needs_runtime: P::SHUTDOWN.is_some_and(|shutdown| shutdown.is_async),
    };
    scope
        .parts
        .cleanups
        .push_in(Some(handle.seat().group()), shutdown);
    (handle, manager)
}

fn with_listing<P: Declared>(handle: Handle<P>, building: &Building<'_>) -> Handle<P> {
    if P::OWNS_ALL {
        push(&handle, listing_step::<P>(handle.seat().clone()));
    }
    building.take_over_sessions(&handle.account().instance);
    handle
}

fn push<P: Declared>(handle: &Handle<P>, step: Step) {
    let group = Some(handle.seat().group());
    handle
        .scope()
        .parts
        .cleanups
        .push_in(group, Undo::Step(step));
}

/// Takes on what the manager lists. The next steps then clean that up.
fn listing_step<P: Declared>(seat: Seat) -> Step {
    Step::new(
        || format!("listing the sessions of {}", P::NAME),
        async move || {
            if let Some(listing) = seat.view.hooks.list(seat.clone()) {
                adopt_listed(&seat, listing.await?);
            }
            Ok(())
        },
    )
}

fn adopt_listed(seat: &Seat, mut listed: Vec<Id>) {
    static OWNS_ALL: Method = Method::of_harness("#[per_test(owns_all)]");
    let account = &seat.account;
    let pages = account.lock();
    let record = pages.ledger.record(account.owner);
    let denies_leaks = record.denies_leaks();
    let mut dealt_with = HashSet::new();
    for session in &record.sessions {
        if session.fate.was_left_to_teardown() || session.fate == Fate::Disowned {
            dealt_with.insert(&session.id);
        }
    }
    listed.retain(|id| !dealt_with.contains(id) && pages.ledger.check(account.owner, id).is_ok());
    drop(pages);

    let call = Invocation {
        method: &OWNS_ALL,
        caller: None,
    };
    for id in listed {
        sessions::adopt(seat, id, call, Timing::InBody);
    }
    if denies_leaks {
        account.note_open_sessions();
    }
}

fn audit_step<P: Declared>(audit: Arc<Audit>) -> Step {
    Step::with_timer(
        || format!("the audit of {}", P::NAME),
        async move |timer| audit.conclude(&timer).await?.map_or(Ok(()), Err),
    )
}

fn shutdown_step<P: Declared>(seat: Seat, manager: Arc<P::Manager>, naming: Naming) -> Step {
    Step::new(
        || format!("shutting down {}", P::NAME),
        async move || {
            seat.view.is_shut_down.store(true, Ordering::SeqCst);
            drop(naming);
            let result = definition::shut_down::<P>(manager).await;
            let parts = &seat.account.scope.parts;
            // After `Proxy::finish` the scope's own clone must not keep the manager.
            if !parts.seal.is_set() {
                parts
                    .fixtures
                    .remove(|proxy: &P| Arc::ptr_eq(&P::handle(proxy).seat().view, &seat.view));
            }
            result
        },
    )
}
