//! Finds, at exit, the sessions that no test created.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::books::{Books, Secret};
use super::declared::{Audit, Declared};
use crate::error::Error;
use crate::exit::{self, Phase};
use crate::state::journal::Shelf;
use crate::{background, text};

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
    let auditor = Auditor::<P> { audit, manager: Arc::clone(manager), books: Arc::clone(books), shelf, limit, secret };
    let baseline = auditor.list().map_err(Error::new)?;
    books.lock().accounted_for = Some(baseline.into_iter().collect());
    // The sessions of tests that were cut short prove nothing, and that run has failed already.
    exit::at_exit(Phase::Managers, move || if exit::is_cut_short() { Ok(()) } else { auditor.conclude() });
    Ok(())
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
        background::run(self.limit, move || Box::pin(async move { audit(&manager).await })).map_err(|cause| {
            format!("the audit of {} could not list its sessions: {}", P::NAME, self.secret.hide_in(cause))
        })
    }

    fn suspects(&self) -> Result<Vec<P::Id>, String> {
        let mut ids = self.list()?;
        let books = self.books.lock();
        let mut journalled = HashSet::new();
        if let Some((shelf, (_, external))) = self.shelf.as_ref().zip(books.journal.as_ref()) {
            journalled.extend(shelf.ids(&[]).iter().filter_map(|id| (external.decode)(id).ok()));
        }
        ids.retain(|id| {
            !journalled.contains(id) && books.accounted_for.as_ref().is_none_or(|known| !known.contains(id))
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
        if strays.is_empty() {
            return Ok(());
        }
        Err(format!(
            "the audit of {} failed: {} appeared that no test created: {}\n\
             something reached the manager without going through a test's proxy, such as a fallback to a global, \
             or a close reported success and did not close; \
             they were left open",
            P::NAME,
            text::count(strays.len(), "session"),
            text::list(strays.iter().map(|id| format!("{id:?}")), 20, strays.len()),
        ))
    }
}
