//! Finds, when a manager's life ends, the sessions that no test created.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::books::{Books, Secret};
use super::declared::{Audit, Declared};
use super::holding::{Handle, Holding};
use crate::error::{BoxError, Error};
use crate::exit::{self, Phase};
use crate::scope::{Scope, Step};
use crate::state::journal::Shelf;
use crate::{background, text, wakers};

/// Another process journals a session just after it has appeared. So a suspect is looked for
/// this often more, after this pause, before it is held against the run.
const SECOND_LOOKS: [Duration; 3] = [Duration::from_millis(100); 3];

/// Notes what is there already, and schedules the audit, if the proxy has one.
pub(super) fn begin<P: Declared>(
    manager: &Arc<P::Manager>,
    books: &Arc<Mutex<Books<P::Id>>>,
    shelf: Option<Shelf>,
    limit: Option<Duration>,
    secret: Secret,
) -> Result<(), Error> {
    let Some(audit) = P::AUDIT else { return Ok(()) };
    let auditor = Auditor::<P> {
        audit,
        manager: Arc::clone(manager),
        books: Arc::clone(books),
        shelf,
        limit,
        secret,
    };
    let baseline = auditor.list().map_err(Error::new)?;
    books.lock().accounted_for = Some(baseline.into_iter().collect());
    // The sessions of tests that were cut short prove nothing, and that run has failed already.
    exit::at_exit(Phase::Managers, move || {
        if exit::is_cut_short() {
            Ok(())
        } else {
            auditor.conclude()
        }
    });
    Ok(())
}

/// `Fixture::setup` for a `#[per_test]` proxy, which is audited before it is shut down.
pub async fn own<P: Declared>(scope: &Scope, manager: P::Manager) -> Result<P, BoxError> {
    let handle = Handle::<P>::own(scope, manager);
    if P::AUDIT.is_some() {
        let (holding, listed) = (Arc::clone(&handle.holding), Arc::clone(&handle.holding));
        // On another thread, as this future must be `Send` and the audit's need not be.
        let (runtime, owner) = (scope.runtime(), scope.clone());
        let list = move || wakers::block_on(owner.bind(list_own(&listed)));
        let baseline: HashSet<_> = runtime.spawn_blocking(list).await??.into_iter().collect();
        scope.push_step(Step::new(
            || format!("the audit of {}", P::NAME),
            async move || {
                let mut strays = list_own(&holding).await?;
                let books = holding.books();
                let sessions = books
                    .ledger
                    .book(holding.holder)
                    .into_iter()
                    .flat_map(|book| &book.sessions);
                let created: HashSet<_> = sessions.map(|session| &session.id).collect();
                strays.retain(|id| !baseline.contains(id) && !created.contains(id));
                verdict(&strays)
            },
        ));
    }
    Ok(P::from_handle(handle))
}

async fn list_own<P: Declared>(holding: &Holding<P>) -> Result<Vec<P::Id>, String> {
    match holding.manager().zip(P::AUDIT) {
        Some((manager, audit)) => audit(&manager).await,
        None => Ok(Vec::new()),
    }
}

fn verdict(strays: &[impl Debug]) -> Result<(), String> {
    if strays.is_empty() {
        return Ok(());
    }
    Err(format!(
        "{} appeared that no test created: {}\n\
         something reached the manager without going through a test's proxy, such as a fallback to a global; \
         they were left open",
        text::count(strays.len(), "session"),
        text::list(strays.iter().map(|id| format!("{id:?}")), 20, strays.len()),
    ))
}

struct Auditor<P: Declared> {
    audit: Audit<P>,
    manager: Arc<P::Manager>,
    books: Arc<Mutex<Books<P::Id>>>,
    shelf: Option<Shelf>,
    limit: Option<Duration>,
    secret: Secret,
}

impl<P: Declared> Auditor<P> {
    fn list(&self) -> Result<Vec<P::Id>, String> {
        let (audit, manager) = (self.audit, Arc::clone(&self.manager));
        background::run(self.limit, move || {
            Box::pin(async move { audit(&manager).await })
        })
        .map_err(|cause| {
            format!(
                "the audit of {} could not list its sessions: {}",
                P::NAME,
                self.secret.hide_in(cause)
            )
        })
    }

    fn suspects(&self) -> Result<Vec<P::Id>, String> {
        let mut ids = self.list()?;
        let books = self.books.lock();
        let mut journalled = HashSet::new();
        if let Some((shelf, (_, external))) = self.shelf.as_ref().zip(books.journal.as_ref()) {
            let ids = shelf
                .ids(&[])
                .map_err(|error| format!("the audit of {} failed: {error}", P::NAME))?;
            journalled.extend(ids.iter().filter_map(|(id, _)| (external.decode)(id).ok()));
        }
        ids.retain(|id| {
            !journalled.contains(id)
                && books
                    .accounted_for
                    .as_ref()
                    .is_none_or(|known| !known.contains(id))
        });
        Ok(ids)
    }

    fn conclude(&self) -> Result<(), String> {
        let mut strays = self.suspects()?;
        for pause in SECOND_LOOKS.into_iter().filter(|_| self.shelf.is_some()) {
            if !strays.is_empty() {
                thread::sleep(pause);
                let again: HashSet<_> = self.suspects()?.into_iter().collect();
                strays.retain(|id| again.contains(id));
            }
        }
        verdict(&strays).map_err(|finding| format!("the audit of {} failed: {finding}", P::NAME))
    }
}
