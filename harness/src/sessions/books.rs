//! All that is recorded about one kind of session on one manager, under one lock.

use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::ptr;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::external::External;
use super::id::Id;
use super::ledger::{Ledger, OwnerId};
use super::torn_down::TornDown;
use crate::process::state_dir::journal::{CreateMark, Journal};
use crate::util::error::Error;
use crate::util::test::TestId;

pub(crate) struct Books {
    /// How reports name the manager, for a test that holds no proxy of it.
    pub name: &'static str,
    pub id_type: TypeId,
    pages: Mutex<Pages>,
}

/// Never drop an account while this is locked, as it takes the lock to leave the ledger.
pub(crate) struct Pages {
    pub ledger: Ledger<Id>,
    /// It is written under the ledger's lock, so that the two agree on the order of a close and a
    /// reuse of its id.
    pub journal: Option<(Journal, External)>,
    /// Each owner's `Account`, whose type belongs to a higher module.
    pub accounts: FxHashMap<TestId, (OwnerId, Weak<dyn Any + Send + Sync>)>,
    /// Set if there is an audit: the ids that it is not to report, beside those in the ledger.
    pub excused: Option<HashSet<Id>>,
    pub torn_down: TornDown,
}

impl Books {
    pub fn new(name: &'static str, id_type: TypeId) -> Arc<Self> {
        Arc::new(Self {
            name,
            id_type,
            pages: Mutex::new(Pages {
                ledger: Ledger::new(),
                journal: None,
                accounts: FxHashMap::default(),
                excused: None,
                torn_down: TornDown::new(),
            }),
        })
    }

    /// Tells these books from all others, for as long as they last.
    pub fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    pub fn lock(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock()
    }
}

impl Pages {
    pub fn excuse(&mut self, ids: impl IntoIterator<Item = Id>) {
        if let Some(excused) = &mut self.excused {
            excused.extend(ids);
        }
    }

    /// Shows a create in flight to other processes, for as long as the result lasts.
    pub fn mark_create(&mut self) -> Option<CreateMark> {
        let (journal, _) = self.journal.as_mut()?;
        journal.mark_create()
    }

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
    pub fn erase_from_journal(&mut self, id: &Id) -> Result<(), Error> {
        match &mut self.journal {
            Some((journal, external)) if self.ledger.owned(id).is_none() => {
                journal.erase(&external.encode(id)?)
            }
            _ => Ok(()),
        }
    }
}
