//! The ledger itself: its owners, and the questions that it answers about a session.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::record::{Moment, OwnerRecord, SessionId, SessionIndex};
use crate::report::Refusal;

/// A test that uses the manager. After [`Ledger::leave`] it owns nothing, and can come to own
/// nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OwnerId {
    /// Where its record is. A later owner may get the same place, but never the same `serial`.
    pub(super) place: usize,
    pub(super) serial: u64,
}

impl OwnerId {
    /// Stands for a test that has not joined the ledger.
    pub const STRANGER: Self = Self {
        place: usize::MAX,
        serial: 0,
    };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ownership {
    pub place: usize,
    pub index: SessionIndex,
}

#[derive(Clone, Copy, Debug, Default)]
struct LatestCreate {
    serial: u64,
    place: usize,
}

#[derive(Debug)]
pub(crate) struct Ledger<Id> {
    pub(super) records: Vec<Option<OwnerRecord<Id>>>,
    /// The owner of each session that has one.
    pub(super) owned: HashMap<Id, Ownership>,
    /// Each id's latest create, for as long as the test that made it runs.
    ///
    /// Only listings need this, and unlike `owned` it grows with every create. So it is brought up
    /// to date only for a listing, or for a test that leaves others behind.
    latest_creates: HashMap<Id, LatestCreate>,
    /// How many creates in flight have a claim. While none has, nobody looks for one.
    pub(super) claims: usize,
    last_serial: u64,
    /// When a session last went to the test that its `owner` named.
    pub(super) last_named_owner: Moment,
    /// Sessions whose cleanup has been put off, until that cleanup or a create takes their id.
    pub(super) put_off: HashSet<Id>,
    /// Whether an id has ever been given out again while its owner had not closed it.
    pub do_sessions_vanish: bool,
    /// How many creates have ended without a session. Each may have held an id for a while.
    pub fruitless_creates: u64,
}

/// Owners.
impl<Id: SessionId> Ledger<Id> {
    pub fn new() -> Self {
        Self {
            records: Vec::new(),
            owned: HashMap::new(),
            latest_creates: HashMap::new(),
            claims: 0,
            last_serial: 0,
            last_named_owner: Moment(0),
            put_off: HashSet::new(),
            do_sessions_vanish: false,
            fruitless_creates: 0,
        }
    }

    pub fn join(&mut self, test: Arc<str>) -> OwnerId {
        let serial = self.next_serial();
        let mut record = OwnerRecord::new(serial, test);
        for other in self.records.iter_mut().flatten() {
            other.neighbours.add(&record.test);
            record.neighbours.add(&other.test);
        }
        let place = self
            .records
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.records.len());
        if place == self.records.len() {
            self.records.push(None);
        }
        self.records[place] = Some(record);
        OwnerId { place, serial }
    }

    /// Forgets the owner, and returns its record.
    pub fn leave(&mut self, owner: OwnerId) -> Option<OwnerRecord<Id>> {
        if self.has_another_lost_a_session(owner) {
            // Its creates must hide earlier ones of the same ids, even when they are forgotten.
            self.index_creates();
        }
        let record = self.records[owner.place].take_if(|record| record.serial == owner.serial)?;
        self.claims -= record.claims();
        for session in record.owned() {
            self.owned.remove(&session.id);
        }
        for session in &record.sessions[..record.indexed] {
            if self
                .latest_creates
                .get(&session.id)
                .is_some_and(|latest| latest.place == owner.place)
            {
                self.latest_creates.remove(&session.id);
            }
        }
        Some(record)
    }

    /// Returns `None` once the owner has left.
    #[inline]
    pub fn record_of(&self, owner: OwnerId) -> Option<&OwnerRecord<Id>> {
        self.records[owner.place]
            .as_ref()
            .filter(|record| record.serial == owner.serial)
    }

    #[inline]
    pub(super) fn record_mut(&mut self, owner: OwnerId) -> Option<&mut OwnerRecord<Id>> {
        self.records[owner.place]
            .as_mut()
            .filter(|record| record.serial == owner.serial)
    }

    /// Whether another owner has a session that it no longer owns, whose id may have been given out
    /// again since.
    fn has_another_lost_a_session(&self, owner: OwnerId) -> bool {
        let mut owned_if_none_is_lost = 0;
        for record in self.records.iter().flatten() {
            if record.serial == owner.serial {
                owned_if_none_is_lost += record.owned().count();
            } else {
                owned_if_none_is_lost += record.sessions.len();
            }
        }
        self.owned.len() < owned_if_none_is_lost
    }

    pub(super) fn others(&self, owner: OwnerId) -> impl Iterator<Item = &OwnerRecord<Id>> {
        self.records
            .iter()
            .flatten()
            .filter(move |record| record.serial != owner.serial)
    }

    pub fn now(&self) -> Moment {
        Moment(self.last_serial)
    }

    #[inline]
    pub(super) fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}

/// Questions about a session.
impl<Id: SessionId> Ledger<Id> {
    /// An owner may touch a session that it owns, whose index is returned, or that nobody does.
    #[inline]
    pub fn check(&self, owner: OwnerId, id: &Id) -> Result<Option<SessionIndex>, Refusal> {
        if let Some(ownership) = self.owned.get(id)
            && let Some(record) = &self.records[ownership.place]
        {
            if record.serial == owner.serial {
                return Ok(Some(ownership.index));
            }
            let site = record.session(ownership.index).site;
            return Err(Refusal::Owned {
                by: Arc::clone(&record.test),
                site,
            });
        }
        if self.claims > 0 {
            self.check_claims(owner, id)?;
        }
        Ok(None)
    }

    fn check_claims(&self, owner: OwnerId, id: &Id) -> Result<(), Refusal> {
        for record in self.others(owner) {
            for create in &record.creates {
                if create.claim.as_ref() == Some(id) {
                    return Err(Refusal::Claimed {
                        by: Arc::clone(&record.test),
                        site: create.site,
                    });
                }
            }
        }
        Ok(())
    }

    pub fn is_owned(&self, id: &Id) -> bool {
        self.owned.contains_key(id)
    }

    pub fn owner_of(&self, id: &Id) -> Option<OwnerId> {
        let place = self.owned.get(id)?.place;
        let serial = self.records[place].as_ref()?.serial;
        Some(OwnerId { place, serial })
    }

    /// Whether no create has been given the session's id since.
    pub fn is_latest(&mut self, owner: OwnerId, index: SessionIndex) -> bool {
        self.index_creates();
        let Some(record) = self.record_of(owner) else {
            return false;
        };
        let session = record.session(index);
        let latest = self.latest_creates.get(&session.id);
        latest.is_some_and(|latest| latest.serial == session.serial)
    }

    /// Whether the latest create of `id` was the owner's, be the session still open or not.
    pub fn created_last(&mut self, owner: OwnerId, id: &Id) -> bool {
        self.index_creates();
        let latest = self.latest_creates.get(id);
        self.record_of(owner).is_some() && latest.is_some_and(|latest| latest.place == owner.place)
    }

    pub(super) fn forget_latest_create(&mut self, id: &Id) {
        self.index_creates();
        self.latest_creates.remove(id);
    }

    fn index_creates(&mut self) {
        for (place, record) in self.records.iter_mut().enumerate() {
            let Some(record) = record else { continue };
            for session in &record.sessions[record.indexed..] {
                let latest = self.latest_creates.entry(session.id.clone()).or_default();
                if session.serial > latest.serial {
                    *latest = LatestCreate {
                        serial: session.serial,
                        place,
                    };
                }
            }
            record.indexed = record.sessions.len();
        }
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.owned.is_empty() && self.latest_creates.is_empty() && self.claims == 0
    }
}
