//! All that is recorded about one manager instance, under one lock.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::external::External;
use super::ledger::{Ledger, OwnerId, SessionId};
use crate::process::state_dir::journal::Journal;
use crate::util::error::Error;

pub(super) struct ManagerState<Id> {
    pub ledger: Ledger<Id>,
    /// It is written under the ledger's lock, so that the two agree on the order of a close and a
    /// reuse of its id.
    pub journal: Option<(Journal, External<Id>)>,
    /// Set if there is an audit: the sessions that were there at the start, or that an ended test
    /// created.
    pub accounted_for: Option<HashSet<Id>>,
}

impl<Id: SessionId> ManagerState<Id> {
    pub fn new() -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            ledger: Ledger::new(),
            journal: None,
            accounted_for: None,
        }))
    }

    pub fn leave(&mut self, owner: OwnerId) {
        if let Some(record) = self.ledger.leave(owner)
            && let Some(accounted_for) = &mut self.accounted_for
        {
            accounted_for.extend(record.sessions.into_iter().map(|session| session.id));
        }
    }

    #[inline]
    pub fn add_to_journal(&mut self, id: &Id) -> Result<(), Error> {
        match &mut self.journal {
            Some((journal, external)) => journal.record(external.encode(id)?),
            None => Ok(()),
        }
    }

    /// Whether another process has been given the id since this one was.
    pub fn is_taken_by_another_run(&mut self, id: &Id) -> Result<bool, Error> {
        match &mut self.journal {
            Some((journal, external)) => journal.has_later_holder(&external.encode(id)?),
            None => Ok(false),
        }
    }

    /// Does nothing if the id has a new owner already.
    #[inline]
    pub fn erase_from_journal(&mut self, id: &Id) -> Result<(), Error> {
        match &mut self.journal {
            Some((journal, external)) if !self.ledger.is_owned(id) => {
                journal.erase(&external.encode(id)?)
            }
            _ => Ok(()),
        }
    }
}
