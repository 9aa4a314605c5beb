//! Finds, when a manager's life ends, the sessions that it lists and that no test has created.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::books::Books;
use super::id::Id;
use super::rivals::Rivals;
use crate::process::alarm;
use crate::process::announce::announce;
use crate::process::state_dir::journal::JournalDir;
use crate::supervisor::{self, StepTimer};
use crate::util::error::Error;
use crate::util::future::Job;
use crate::util::text;

/// A listing may lag behind another process's closes, and an id may be given out again. So a suspect
/// is looked for this often more, each time after the pause, before it is held against the run.
const RECHECKS: usize = 3;
const RECHECK_PAUSE: Duration = Duration::from_millis(100);
const NAMED_STRAYS: usize = 20;

/// For each audit that is to overlook what shared things create as they start, the function that is
/// called before such a start. What it returns is called afterwards.
static START_WATCHERS: Mutex<Vec<StartWatcher>> = Mutex::new(Vec::new());

type StartWatcher = Arc<dyn Fn() -> Box<dyn FnOnce()> + Send + Sync>;

pub(crate) struct Audit {
    pub manager: &'static str,
    pub books: Arc<Books>,
    /// Lists every session.
    pub list: Box<dyn Fn() -> Job<'static, Vec<Id>> + Send + Sync>,
    /// Set if other processes may use the same outside thing.
    pub journal_dir: Option<JournalDir>,
    pub limit: Option<Duration>,
}

impl Audit {
    /// `baseline` is what the manager lists before any test has used it.
    pub fn begin(&self, baseline: Vec<Id>) {
        let mut pages = self.books.lock();
        pages.excused.get_or_insert_default().extend(baseline);
    }

    /// Lists every session, as a step of its own.
    pub fn list_now(self: &Arc<Self>) -> Result<Vec<Id>, String> {
        let this = Arc::clone(self);
        supervisor::run_alone(self.limit, move |_timer| (this.list)())
            .map_err(|error| error.to_string())
    }

    /// From now on, what appears while something shared starts is no stray.
    pub fn overlook_later_starts(self: &Arc<Self>) {
        let this = Arc::clone(self);
        START_WATCHERS.lock().push(Arc::new(move || {
            let before: HashSet<_> = this.list_now().into_iter().flatten().collect();
            let this = Arc::clone(&this);
            Box::new(move || {
                let after = this.list_now().into_iter().flatten();
                let new: Vec<_> = after.filter(|id| !before.contains(id)).collect();
                this.books.lock().excuse(new);
            })
        }));
    }

    /// Returns what the audit has found, if anything. An error means that it could not be made.
    pub async fn conclude(&self, timer: &StepTimer) -> Result<Option<String>, String> {
        let mut strays = self.suspects().await?;
        for _ in 0..RECHECKS {
            let Some(rivals) = self.foreign_creates().map_err(|error| error.to_string())? else {
                break;
            };
            if strays.is_empty() {
                break;
            }
            // Another process journals a session only when its create returns.
            if !timer
                .while_waiting(rivals.wait(&self.books, self.limit))
                .await
            {
                announce(format_args!(
                    "the audit of {} cannot tell whose {} are, as another run's create is still \
                     in flight; they were left open",
                    self.manager,
                    list_ids(&strays)
                ));
                return Ok(None);
            }
            timer.while_waiting(alarm::sleep(RECHECK_PAUSE)).await;
            let still_suspect: HashSet<_> = self.suspects().await?.into_iter().collect();
            strays.retain(|id| still_suspect.contains(id));
        }
        if strays.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "{} appeared that no test created: {}\n\
             something reached the manager without going through a test's proxy, such as a \
             `&proxy` that became a `&Manager`, or a fallback to a global; they were left open\n\
             if the manager is yours, put `track` on it, and check that `track` is on in this build",
            text::count(strays.len(), "session"),
            list_ids(&strays)
        )))
    }

    fn foreign_creates(&self) -> Result<Option<Rivals>, Error> {
        match (&self.journal_dir, &self.books.lock().journal) {
            (Some(dir), Some((journal, _))) => Ok(Some(Rivals::of_other_runs(
                dir.foreign_creates(journal.path())?,
            ))),
            _ => Ok(None),
        }
    }

    async fn suspects(&self) -> Result<Vec<Id>, String> {
        // The journals are read on both sides of the listing, as a session may come or go meanwhile.
        let mut known = self.journalled().map_err(|error| error.to_string())?;
        let mut ids = (self.list)().await?;
        known.extend(self.journalled().map_err(|error| error.to_string())?);

        let pages = self.books.lock();
        for record in pages.ledger.records() {
            known.extend(record.sessions.iter().map(|session| session.id.clone()));
        }
        let is_excused = |id: &Id| {
            pages
                .excused
                .as_ref()
                .is_some_and(|excused| excused.contains(id))
        };
        ids.retain(|id| !known.contains(id) && !is_excused(id));
        Ok(ids)
    }

    /// Returns the ids that any run has in its journal.
    fn journalled(&self) -> Result<HashSet<Id>, Error> {
        let mut ids = HashSet::new();
        if let Some(dir) = &self.journal_dir
            && let Some((_, external)) = &self.books.lock().journal
        {
            for id in dir.ids()? {
                ids.extend((external.decode)(&id).ok());
            }
        }
        Ok(ids)
    }
}

/// Runs the start of something shared, so that the audits overlook what it creates.
pub(super) fn overlooking<T>(start: impl FnOnce() -> T) -> T {
    let watchers = START_WATCHERS.lock().clone();
    let afterwards: Vec<_> = watchers.iter().map(|before| before()).collect();
    let started = start();
    for after in afterwards {
        after();
    }
    started
}

fn list_ids(ids: &[impl Debug]) -> String {
    text::list(
        ids.iter().map(|id| format!("{id:?}")),
        NAMED_STRAYS,
        ids.len(),
    )
}
