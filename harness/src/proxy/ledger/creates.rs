//! The ledger's events for creates, from their start to the session that they give.

use std::mem;
use std::sync::Arc;

use super::machine::{Ledger, OwnerId, Ownership};
use super::record::{CreateId, CreateInFlight, Creates, Moment, Session, SessionId};
use crate::report::{Fate, Refusal, Site};
use crate::scope::Stamp;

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
                found: None,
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

    /// Notes that the create's id was there already, so that no create inside it takes that id.
    pub fn note_found(&mut self, owner: OwnerId, create: CreateId, id: &Id) {
        if let Some(record) = self.record_mut(owner)
            && let Some(create) = record.creates.iter_mut().rfind(|other| other.id == create)
        {
            create.found = Some(id.clone());
        }
    }

    pub fn was_found(&self, owner: OwnerId, id: &Id) -> bool {
        let Some(record) = self.record_of(owner) else {
            return false;
        };
        let mut creates = record.creates.iter();
        creates.any(|create| create.found.as_ref() == Some(id))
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
        let claims = record.claims();
        let creates = mem::take(&mut record.creates);
        self.claims -= claims;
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
            if let Some(successor) = self.record_of(owner) {
                self.supersede(earlier, Some(Arc::clone(&successor.test)));
            }
        }
        let serial = self.next_serial();
        let session = Session {
            id,
            site,
            fate: Fate::Open,
            closes_in_flight: 0,
            awaits_verification: false,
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

    /// Notes that the latest session has gone to the test that its `owner` named.
    pub fn note_named_owner(&mut self) {
        self.last_named_owner = self.now();
    }

    /// Whether a create that `began` then has only passed on a session that a create inside it has
    /// given to a named owner.
    #[inline]
    pub fn has_named_owner_since(&self, id: &Id, began: Moment) -> bool {
        self.last_named_owner.0 > began.0 && self.is_open_since(id, began)
    }

    /// Whether the id's session was recorded after `moment`, and nobody has begun to close it.
    pub fn is_open_since(&self, id: &Id, moment: Moment) -> bool {
        if let Some(ownership) = self.owned.get(id)
            && let Some(record) = &self.records[ownership.place]
        {
            let session = record.session(ownership.index);
            return session.serial > moment.0 && session.closes_in_flight == 0;
        }
        false
    }

    /// The manager has given `id` to a caller that does not use this ledger.
    pub fn give_away(&mut self, id: &Id, to: Option<&Arc<str>>) {
        self.put_off.remove(id);
        self.forget_latest_create(id);
        if let Some(earlier) = self.owned.remove(id) {
            self.supersede(earlier, to.cloned());
        }
    }

    fn supersede(&mut self, earlier: Ownership, by: Option<Arc<str>>) {
        if let Some(record) = &mut self.records[earlier.place] {
            let session = record.session_mut(earlier.index);
            self.do_sessions_vanish |=
                session.closes_in_flight == 0 && session.fate.awaits_cleanup();
            session.fate = Fate::Superseded {
                by: by.map(Box::new),
            };
        }
    }
}
