//! Creates in flight that may have been given a certain id, and the one wait for them.
//!
//! Between a manager's choice of an id and the return of its create, nobody knows whose that id is.
//! So whoever finds an id in use, when its own session may have gone, cannot tell whose session it sees
//! until those creates have ended. Cleanups, verifications, listings and audits all wait here. One
//! wait lasts at most the limit of a teardown step. A cleanup whose test has ended repeats it.

use std::time::Duration;

use super::books::Books;
use super::id::Id;
use super::instance::Instance;
use super::ledger::{CreateId, Ledger, OwnerId};
use super::unplaced;
use crate::process::alarm;
use crate::process::state_dir::journal::ForeignCreates;
use crate::util::error::Error;

#[derive(Clone, Default)]
pub(super) struct Rivals {
    in_ledger: Vec<CreateId>,
    unplaced: Vec<unplaced::InFlight>,
    in_other_runs: ForeignCreates,
}

impl Rivals {
    /// Returns those in flight now for others than `owner`, be they tests or not.
    pub fn find(
        instance: &Instance,
        books: &Books,
        owner: OwnerId,
        is_wanted: impl Fn(&Id) -> bool,
    ) -> Result<Self, Error> {
        let mut rivals = Self {
            unplaced: unplaced::on(instance),
            ..Self::default()
        };
        let mut pages = books.lock();
        rivals.in_ledger = pages.ledger.rival_creates(Some(owner), is_wanted);
        if let Some((journal, _)) = &mut pages.journal {
            rivals.in_other_runs = journal.foreign_creates()?;
        }
        Ok(rivals)
    }

    /// Returns those that the ledger knows of, whoever they are for.
    pub fn in_ledger(ledger: &Ledger<Id>, id: &Id) -> Self {
        Self {
            in_ledger: ledger.rival_creates(None, |claimed| claimed == id),
            ..Self::default()
        }
    }

    pub fn of_other_runs(creates: ForeignCreates) -> Self {
        Self {
            in_other_runs: creates,
            ..Self::default()
        }
    }

    pub fn have_ended(&self, books: &Books) -> bool {
        self.have_ended_in_this_run(books) && self.in_other_runs.have_ended()
    }

    pub fn have_ended_in_this_run(&self, books: &Books) -> bool {
        if self.unplaced.iter().any(|create| !create.has_ended()) {
            return false;
        }
        let ledger = &books.lock().ledger;
        !self
            .in_ledger
            .iter()
            .any(|create| ledger.is_in_flight(*create))
    }

    /// Returns false if they are still in flight at the limit, which is no evidence either way.
    pub async fn wait(&self, books: &Books, limit: Option<Duration>) -> bool {
        self.wait_unless(books, limit, || false).await
    }

    /// Also returns true as soon as they no longer matter.
    pub async fn wait_unless(
        &self,
        books: &Books,
        limit: Option<Duration>,
        is_moot: impl Fn() -> bool,
    ) -> bool {
        let is_over = alarm::poll_until(|| self.have_ended(books) || is_moot());
        alarm::within(limit, is_over).await.is_some()
    }
}
