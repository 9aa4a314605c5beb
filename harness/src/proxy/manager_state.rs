//! All that is recorded about one manager instance, under one lock.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::external::External;
use super::ledger::{Ledger, OwnerId, SessionId};
use crate::process::state_dir::journal::Journal;
use crate::report::Fate;
use crate::util::error::Error;

pub(super) struct ManagerState<Id> {
    pub ledger: Ledger<Id>,
    /// It is written under the ledger's lock, so that the two agree on the order of a close and a
    /// reuse of its id.
    pub journal: Option<(Journal, External<Id>)>,
    /// Set if there is an audit.
    pub ended: Option<EndedSessions<Id>>,
}

/// The sessions of the tests that have ended.
pub(super) struct EndedSessions<Id> {
    /// A manager may go on listing these.
    pub closed: HashSet<Id>,
    /// Their tests have given these up, or have failed for them already.
    pub left_open: HashSet<Id>,
}

impl<Id: SessionId> ManagerState<Id> {
    pub fn new() -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            ledger: Ledger::new(),
            journal: None,
            ended: None,
        }))
    }

    /// Returns the sessions that have come too late for the owner's teardown.
    pub fn leave(&mut self, owner: OwnerId) -> Vec<Id> {
        let mut latecomers = Vec::new();
        let Some(record) = self.ledger.leave(owner) else {
            return latecomers;
        };
        for session in record.sessions {
            if session.fate.awaits_cleanup() {
                latecomers.push(session.id.clone());
            }
            let Some(ended) = &mut self.ended else {
                continue;
            };
            if matches!(
                session.fate,
                Fate::Closed | Fate::ClosedFromOutside | Fate::CleanedUp | Fate::Vanished
            ) {
                ended.closed.insert(session.id);
            } else {
                ended.left_open.insert(session.id);
            }
        }
        latecomers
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
