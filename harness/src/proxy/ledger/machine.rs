//! The ledger's events and questions.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::mem;
use std::sync::Arc;

use super::record::{
    CreateId, CreateInFlight, Creates, OwnerRecord, Session, SessionId, SessionIndex,
};
use crate::report::{Fate, Refusal, Site};
use crate::scope::Stamp;

/// A test that uses the manager. After [`Ledger::leave`] it owns nothing, and can come to own
/// nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OwnerId {
    /// Where its record is. A later owner may get the same place, but never the same `serial`.
    place: usize,
    serial: u64,
}

/// `#[closes]` or `#[suspends]`. The ledger guards and counts both as closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseKind {
    Close,
    Suspend,
}

#[derive(Clone, Copy, Debug)]
struct Ownership {
    place: usize,
    index: SessionIndex,
}

#[derive(Clone, Copy, Debug, Default)]
struct LatestCreate {
    serial: u64,
    place: usize,
}

#[derive(Debug)]
pub(crate) struct Ledger<Id> {
    records: Vec<Option<OwnerRecord<Id>>>,
    /// The owner of each session that has one.
    owned: HashMap<Id, Ownership>,
    /// Each id's latest create, for as long as the test that made it runs.
    ///
    /// Only listings need this, and unlike `owned` it grows with every create. So it is brought up
    /// to date only for a listing, or for a test that leaves others behind.
    latest_creates: HashMap<Id, LatestCreate>,
    /// How many creates in flight have a claim. While none has, nobody looks for one.
    claims: usize,
    last_serial: u64,
    /// Sessions whose cleanup has been put off, until that cleanup or a create takes their id.
    put_off: HashSet<Id>,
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
        self.give_up_creates(owner);
        let record = self.records[owner.place].take_if(|record| record.serial == owner.serial)?;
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
    fn record_mut(&mut self, owner: OwnerId) -> Option<&mut OwnerRecord<Id>> {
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

    fn others(&self, owner: OwnerId) -> impl Iterator<Item = &OwnerRecord<Id>> {
        self.records
            .iter()
            .flatten()
            .filter(move |record| record.serial != owner.serial)
    }

    #[inline]
    fn next_serial(&mut self) -> u64 {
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

    /// Whether the latest create of `id` was the owner's, be the session still open or not.
    pub fn created_last(&mut self, owner: OwnerId, id: &Id) -> bool {
        self.index_creates();
        let latest = self.latest_creates.get(id);
        self.record_of(owner).is_some() && latest.is_some_and(|latest| latest.place == owner.place)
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

/// Creates.
impl<Id: SessionId> Ledger<Id> {
    #[inline]
    pub fn begin_create(&mut self, owner: OwnerId, site: Site, kind: Creates) -> CreateId {
        let id = CreateId(self.next_serial());
        if let Some(record) = self.record_mut(owner) {
            record.creates.push(CreateInFlight {
                id,
                site,
                kind,
                claim: None,
            });
        }
        id
    }

    /// Keeps others off `id` until the create ends. A create has at most one claim.
    pub fn claim(&mut self, owner: OwnerId, create: CreateId, id: &Id) -> Result<(), Refusal> {
        self.check(owner, id)?;
        if let Some(record) = self.record_mut(owner)
            && let Some(create) = record.creates.iter_mut().rfind(|other| other.id == create)
        {
            create.claim = Some(id.clone());
            self.claims += 1;
        }
        Ok(())
    }

    /// Returns false if the create had been given up on.
    #[inline]
    pub fn end_create(&mut self, owner: OwnerId, create: CreateId) -> bool {
        let Some(record) = self.record_mut(owner) else {
            return false;
        };
        let Some(position) = record.creates.iter().rposition(|other| other.id == create) else {
            return false;
        };
        if record.creates.remove(position).claim.is_some() {
            self.claims -= 1;
        }
        true
    }

    /// Stops counting the owner's creates as in flight, and returns them.
    pub fn give_up_creates(&mut self, owner: OwnerId) -> Vec<CreateInFlight<Id>> {
        let Some(record) = self.record_mut(owner) else {
            return Vec::new();
        };
        let creates = mem::take(&mut record.creates);
        self.claims -= creates
            .iter()
            .filter(|create| create.claim.is_some())
            .count();
        creates
    }

    /// Returns the creates that other owners have in flight, and that may have been given `id`.
    pub fn rival_creates(&self, owner: OwnerId, id: &Id) -> impl Iterator<Item = CreateId> {
        let creates = self.others(owner).flat_map(|record| &record.creates);
        let rivals = creates
            .filter(move |create| create.kind.returns_id || create.claim.as_ref() == Some(id));
        rivals.map(|create| create.id)
    }

    pub fn creates_in_flight(&self) -> impl Iterator<Item = CreateId> {
        self.records
            .iter()
            .flatten()
            .flat_map(|record| &record.creates)
            .map(|create| create.id)
    }

    /// Gives the session to the owner. If the owner has left, the id comes back as the error.
    #[inline]
    pub fn add_session(
        &mut self,
        owner: OwnerId,
        id: Id,
        site: Site,
        order: u64,
        stamp: Stamp,
    ) -> Result<(), Id> {
        if !self.put_off.is_empty() {
            self.put_off.remove(&id);
        }
        let Some(record) = self.record_of(owner) else {
            return Err(id);
        };
        let ownership = Ownership {
            place: owner.place,
            index: record.next_index(),
        };
        if let Some(earlier) = self.owned.insert(id.clone(), ownership) {
            if self.resume_if_own(owner, earlier, stamp) {
                self.owned.insert(id, earlier);
                return Ok(());
            }
            self.supersede(earlier, owner);
        }
        let serial = self.next_serial();
        let session = Session {
            id,
            site,
            fate: Fate::Open,
            closes_in_flight: 0,
            order,
            serial,
        };
        if let Some(record) = self.record_mut(owner) {
            record.open(session, stamp);
        }
        Ok(())
    }

    /// An owner that creates an id that it owns already has the same session again. The exception
    /// is an id that was freed by a close that has yet to return.
    fn resume_if_own(&mut self, owner: OwnerId, earlier: Ownership, stamp: Stamp) -> bool {
        let Some(record) = self.record_mut(owner) else {
            return false;
        };
        if earlier.place != owner.place || record.session(earlier.index).is_being_closed_by_test() {
            return false;
        }
        record.resume(earlier.index, stamp);
        true
    }

    fn supersede(&mut self, earlier: Ownership, by: OwnerId) {
        let Some(successor) = self.record_of(by) else {
            return;
        };
        let by = Box::new(Arc::clone(&successor.test));
        if let Some(record) = &mut self.records[earlier.place] {
            let session = record.session_mut(earlier.index);
            self.do_sessions_vanish |=
                session.closes_in_flight == 0 && session.fate.awaits_cleanup();
            session.fate = Fate::Superseded { by };
        }
    }
}

/// Closes and cleanups.
impl<Id: SessionId> Ledger<Id> {
    /// Checks a close or suspension before the call. If it returns an index,
    /// [`end_close`](Self::end_close) must follow.
    #[inline]
    pub fn begin_close(
        &mut self,
        owner: OwnerId,
        id: &Id,
    ) -> Result<Option<SessionIndex>, Refusal> {
        let index = self.check(owner, id)?;
        if let Some(index) = index
            && let Some(record) = self.record_mut(owner)
        {
            record.session_mut(index).closes_in_flight += 1;
        }
        Ok(index)
    }

    /// `outcome` is `None` if the call failed or was dropped.
    #[inline]
    pub fn end_close(
        &mut self,
        owner: OwnerId,
        index: SessionIndex,
        outcome: Option<(CloseKind, Stamp)>,
    ) {
        self.change(owner, index, |record| {
            record.session_mut(index).closes_in_flight -= 1;
            match outcome {
                Some((CloseKind::Close, stamp)) => record.close(index, stamp),
                Some((CloseKind::Suspend, stamp)) => record.suspend(index, stamp),
                None => {}
            }
        });
    }

    /// Returns the id, if it was the owner's.
    pub fn disown<Q: Eq + Hash + ?Sized>(&mut self, owner: OwnerId, id: &Q) -> Option<Id>
    where
        Id: Borrow<Q>,
    {
        let ownership = *self.owned.get(id)?;
        if ownership.place != owner.place {
            return None;
        }
        self.record_mut(owner)?.session_mut(ownership.index).fate = Fate::Disowned;
        let (id, _) = self.owned.remove_entry(id)?;
        Some(id)
    }

    /// Returns the order of the newest session that awaits cleanup.
    pub fn newest_order(&mut self, owner: OwnerId) -> Option<u64> {
        let record = self.record_mut(owner)?;
        let index = record.newest_pending()?;
        Some(record.session(index).order)
    }

    /// Takes the newest session for cleanup. It is still owned, but never taken again.
    pub fn begin_cleanup(&mut self, owner: OwnerId) -> Option<(SessionIndex, Id)> {
        let record = self.record_mut(owner)?;
        let index = record.newest_pending()?;
        let session = record.session_mut(index);
        session.fate = Fate::Cleaning;
        Some((index, session.id.clone()))
    }

    /// Gives the session its last fate, unless something else has given it one meanwhile.
    pub fn end_cleanup(&mut self, owner: OwnerId, index: SessionIndex, fate: Fate, stamp: Stamp) {
        self.change(owner, index, |record| {
            if record.session(index).fate != Fate::Cleaning {
                return;
            }
            match fate {
                Fate::CleanedUp => record.close(index, stamp),
                other => record.session_mut(index).fate = other,
            }
        });
    }

    /// Remembers a session beyond the end of its owner.
    pub fn put_off(&mut self, id: Id) {
        self.put_off.insert(id);
    }

    /// Whether no create has been given the id since its cleanup was put off.
    pub fn is_put_off(&self, id: &Id) -> bool {
        self.put_off.contains(id)
    }

    pub fn end_put_off(&mut self, id: &Id) {
        self.put_off.remove(id);
    }

    /// Applies a change that may end the ownership of a session.
    #[inline]
    fn change(
        &mut self,
        owner: OwnerId,
        index: SessionIndex,
        change: impl FnOnce(&mut OwnerRecord<Id>),
    ) {
        let Some(record) = &mut self.records[owner.place] else {
            return;
        };
        if record.serial != owner.serial {
            return;
        }
        let was_owned = record.session(index).fate.is_owned();
        change(record);
        let session = record.session(index);
        if was_owned && !session.fate.is_owned() {
            self.owned.remove(&session.id);
        }
    }
}
