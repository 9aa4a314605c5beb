//! Creates in flight that may have been given a certain id.
//!
//! Between a manager's choice of an id and the return of its create, nobody knows whose that id is.
//! So a test that finds an id in use, when its own session may have gone, cannot tell whose session
//! it sees until those creates have ended.

use super::ledger::{CreateId, OwnerId, SessionId};
use super::manager_state::ManagerState;
use crate::process::state_dir::journal::ForeignCreates;
use crate::util::error::Error;

#[derive(Clone, Default)]
pub(super) struct Rivals {
    here: Vec<CreateId>,
    in_other_runs: ForeignCreates,
}

impl Rivals {
    /// Returns those that others than `owner` have in flight now.
    pub fn of<Id: SessionId>(
        id: &Id,
        owner: OwnerId,
        state: &mut ManagerState<Id>,
    ) -> Result<Self, Error> {
        let mut rivals = Self::default();
        rivals.add_here(id, owner, state);
        if let Some((journal, _)) = &mut state.journal {
            rivals.in_other_runs = journal.foreign_creates()?;
        }
        Ok(rivals)
    }

    /// Adds this process's rivals for a further id. Those in other runs are the same for any id.
    pub fn add_here<Id: SessionId>(&mut self, id: &Id, owner: OwnerId, state: &ManagerState<Id>) {
        for create in state.ledger.rival_creates(owner, id) {
            if !self.here.contains(&create) {
                self.here.push(create);
            }
        }
    }

    pub fn have_ended<Id: SessionId>(&self, state: &ManagerState<Id>) -> bool {
        self.have_ended_here(state) && self.in_other_runs.have_ended()
    }

    pub fn have_ended_here<Id: SessionId>(&self, state: &ManagerState<Id>) -> bool {
        self.here.is_empty()
            || !state
                .ledger
                .creates_in_flight()
                .any(|create| self.here.contains(&create))
    }
}
