//! Finds, when a manager's life ends, the sessions that no test created.

use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::external::Secret;
use super::ledger::SessionId;
use super::manager_state::{EndedSessions, ManagerState};
use super::state::{Hooks, ProxyState};
use super::track::AnyManager;
use super::track::creators::{self, Creator};
use crate::process::alarm;
use crate::process::announce::announce;
use crate::process::exit::{self, HookOrder};
use crate::process::state_dir::journal::JournalDir;
use crate::supervisor;
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::text;

/// A listing may lag behind another process's closes, and an id may be given out again. So a suspect
/// is looked for this often more, each time after the pause, before it is held against the run.
const RECHECKS: usize = 3;
const RECHECK_PAUSE: Duration = Duration::from_millis(100);
const NAMED_STRAYS: usize = 20;

/// Audits a manager of the test's own, which started with the sessions in `baseline`.
pub(super) async fn audit_own<Id: SessionId>(
    proxy: &ProxyState<Id>,
    hooks: Arc<dyn Hooks<Id>>,
    baseline: HashSet<Id>,
) -> Result<(), String> {
    let mut strays = hooks.list_all().await?;
    let mut accounted_for = baseline;
    if let Some(record) = proxy.lock().ledger.record_of(proxy.owner) {
        accounted_for.extend(record.sessions.iter().map(|session| session.id.clone()));
    }
    strays.retain(|id| !accounted_for.contains(id));
    verdict(&strays)
}

/// The audit of a shared manager, which ends with the process.
pub(super) struct SharedAudit<Id> {
    pub proxy: &'static str,
    pub hooks: Arc<dyn Hooks<Id>>,
    pub manager: Arc<dyn AnyManager>,
    /// The sessions that were there at the start.
    pub baseline: HashSet<Id>,
    pub started: Instant,
    pub manager_state: Arc<Mutex<ManagerState<Id>>>,
    /// Set if other processes may use the same outside thing.
    pub journal_dir: Option<JournalDir>,
    pub limit: Option<Duration>,
    pub secret: Secret,
}

impl<Id: SessionId> SharedAudit<Id> {
    /// Notes what is there already, and schedules the audit.
    pub fn begin(mut self) -> Result<(), Error> {
        self.baseline.extend(self.list().map_err(Error::new)?);
        self.manager_state.lock().ended = Some(EndedSessions {
            closed: HashSet::new(),
            left_open: HashSet::new(),
        });
        exit::at_exit(HookOrder::Managers, move || {
            // Sessions of tests that were cut short prove nothing, and that run has failed already.
            if exit::is_cut_short() {
                Ok(())
            } else {
                self.conclude()
            }
        });
        Ok(())
    }

    fn conclude(&self) -> Result<(), String> {
        let mut strays = self.suspects()?;
        for _ in 0..RECHECKS {
            if strays.is_empty() || self.journal_dir.is_none() {
                break;
            }
            if !self
                .await_foreign_creates()
                .map_err(|error| self.failed(error))?
            {
                announce(format_args!(
                    "the audit of {} cannot tell whose {} are, as another run's create is still \
                     in flight; they were left open",
                    self.proxy,
                    list_ids(&strays)
                ));
                return Ok(());
            }
            thread::sleep(RECHECK_PAUSE);
            let still_suspect: HashSet<_> = self.suspects()?.into_iter().collect();
            strays.retain(|id| still_suspect.contains(id));
        }
        verdict(&strays).map_err(|finding| self.failed(finding + &self.name_creators(&strays)))
    }

    /// Returns a line for each of the first strays that a test has made through a tracked method.
    fn name_creators(&self, strays: &[Id]) -> String {
        let mut lines = String::new();
        for id in strays.iter().take(NAMED_STRAYS) {
            if let Some(Creator { test, call, .. }) = self.creator(id) {
                lines += &format!(
                    "\n`{test}` created {id:?} by {call} without holding the proxy; \
                     give that test a parameter of the type {}",
                    self.proxy
                );
            }
        }
        lines
    }

    fn failed(&self, cause: impl Display) -> String {
        format!("the audit of {} failed: {cause}", self.proxy)
    }

    /// Another process journals a session only when its create returns. This waits for those that
    /// are in flight, and returns false if they take too long.
    fn await_foreign_creates(&self) -> Result<bool, Error> {
        let creates = match (&self.journal_dir, &self.manager_state.lock().journal) {
            (Some(dir), Some((journal, _))) => dir.foreign_creates(journal.path())?,
            _ => return Ok(true),
        };
        let have_ended = alarm::poll_until(|| creates.have_ended());
        Ok(block_on(alarm::within(self.limit, have_ended)).is_some())
    }

    fn suspects(&self) -> Result<Vec<Id>, String> {
        // The journals are read on both sides of the listing, as a session may come or go meanwhile.
        let mut journalled = self.journalled().map_err(|error| self.failed(error))?;
        let mut ids = self.list()?;
        journalled.extend(self.journalled().map_err(|error| self.failed(error))?);
        ids.retain(|id| !journalled.contains(id));
        ids.retain(|id| !self.is_accounted_for(id));
        Ok(ids)
    }

    fn is_accounted_for(&self, id: &Id) -> bool {
        let has_creator = self.creator(id).is_some();
        let Some(ended) = &self.manager_state.lock().ended else {
            return false;
        };
        if ended.left_open.contains(id) {
            return true;
        }
        !has_creator && (self.baseline.contains(id) || ended.closed.contains(id))
    }

    /// Returns the test that created the session without holding the proxy, if that is known.
    ///
    /// A manager in a static may have been used before its proxy started. But a create from that time
    /// whose session was not there at the start is not this session's.
    fn creator(&self, id: &Id) -> Option<Creator> {
        let creator = creators::find(&*self.manager, id)?;
        if creator.at >= self.started || self.baseline.contains(id) {
            Some(creator)
        } else {
            None
        }
    }

    /// Returns the ids that any run has in its journal.
    fn journalled(&self) -> Result<HashSet<Id>, Error> {
        let mut ids = HashSet::new();
        if let Some(dir) = &self.journal_dir
            && let Some((_, external)) = &self.manager_state.lock().journal
        {
            for id in dir.ids()? {
                ids.extend((external.decode)(&id).ok());
            }
        }
        Ok(ids)
    }

    fn list(&self) -> Result<Vec<Id>, String> {
        let hooks = Arc::clone(&self.hooks);
        supervisor::run_alone(self.limit, |_timer| hooks.list_all()).map_err(|cause| {
            let cause = self.secret.hide_in(cause);
            format!(
                "the audit of {} could not list its sessions: {cause}",
                self.proxy
            )
        })
    }
}

fn verdict(strays: &[impl Debug]) -> Result<(), String> {
    if strays.is_empty() {
        return Ok(());
    }
    let sessions = text::count(strays.len(), "session");
    let ids = list_ids(strays);
    Err(format!(
        "{sessions} appeared that no test created: {ids}\n\
         something reached the manager without going through a test's proxy, \
         such as a fallback to a global; they were left open\n\
         if it is tracked, the call ran for no test that holds the proxy, or `track` is off in this build"
    ))
}

fn list_ids(ids: &[impl Debug]) -> String {
    text::list(
        ids.iter().map(|id| format!("{id:?}")),
        NAMED_STRAYS,
        ids.len(),
    )
}
