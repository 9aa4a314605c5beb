//! The ledger's events for creates, from their start to the session that they give.

use std::backtrace::Backtrace;
use std::sync::Arc;

use super::machine::{CreateId, CreateInFlight, Ledger, OwnerId, SessionKey, Unowned};
use super::record::Session;
use crate::report::{Fate, Refusal};
use crate::scope::{Stamp, Timing};
use crate::sessions::creator::Creator;
use crate::sessions::id::SessionId;
use crate::sessions::method::{Creates, Invocation};

/// A create that has begun.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CreateTicket {
    id: CreateId,
    /// The outermost of the nested creates that have led to this one, or else this one.
    outermost: CreateId,
    kind: Creates,
}

/// What is recorded of a session beside its id.
pub(crate) struct NewSession {
    pub created_by: Invocation,
    pub timing: Timing,
    pub order: u64,
    pub view: usize,
    pub stamp: Stamp,
    pub trace: Option<Box<Backtrace>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Added {
    New(SessionKey),
    /// The owner had the session already.
    Again,
    /// The create has only returned what a create inside it has made, or has found there.
    PassedOn,
}

impl<Id: SessionId> Ledger<Id> {
    /// `owner` is `None` for a create that runs for no test. `enclosing` is the create that calls it.
    #[inline]
    pub fn begin_create(
        &mut self,
        owner: Option<OwnerId>,
        call: Invocation,
        kind: Creates,
        enclosing: Option<CreateTicket>,
        timing: Timing,
    ) -> CreateTicket {
        let id = CreateId(self.next_moment());
        self.creates.push(CreateInFlight {
            id,
            owner,
            call,
            kind,
            timing,
            claim: None,
            found: None,
        });
        CreateTicket {
            id,
            outermost: enclosing.map_or(id, |enclosing| enclosing.outermost),
            kind,
        }
    }

    /// Keeps other tests off `id` until the create ends. A create has at most one claim.
    pub fn claim(&mut self, create: CreateTicket, id: &Id) -> Result<(), Refusal> {
        let Some(position) = self.position_of(create.id) else {
            return Ok(());
        };
        if let Some(owner) = self.creates[position].owner {
            self.check(owner, id)?;
        }
        self.creates[position].claim = Some(id.clone());
        Ok(())
    }

    /// Notes that the create's id was there already, so that neither it nor a create inside it takes
    /// that id.
    pub fn note_found(&mut self, create: CreateTicket, id: &Id) {
        if let Some(position) = self.position_of(create.id) {
            self.creates[position].found = Some(id.clone());
        }
    }

    /// Returns false if the create had been given up on.
    #[inline]
    pub fn end_create(&mut self, create: CreateTicket) -> bool {
        let position = self.position_of(create.id);
        position
            .map(|position| self.creates.remove(position))
            .is_some()
    }

    /// Stops counting the owner's creates as in flight, and returns them.
    pub fn give_up_creates(&mut self, owner: OwnerId) -> Vec<CreateInFlight<Id>> {
        let is_own = |create: &mut CreateInFlight<Id>| create.owner == Some(owner);
        self.creates.extract_if(.., is_own).collect()
    }

    /// Returns the creates in flight for a test, or with `None` those for no test.
    pub fn creates_of(&self, owner: Option<OwnerId>) -> impl Iterator<Item = &CreateInFlight<Id>> {
        self.creates
            .iter()
            .filter(move |create| create.owner == owner)
    }

    /// Returns the creates in flight for others than `owner` that may have been given a wanted id.
    pub fn rival_creates(
        &self,
        owner: Option<OwnerId>,
        is_wanted: impl Fn(&Id) -> bool,
    ) -> Vec<CreateId> {
        let mut rivals = Vec::new();
        for create in &self.creates {
            let may_have_it =
                create.kind.returns_id || create.claim.as_ref().is_some_and(&is_wanted);
            if may_have_it && (owner.is_none() || create.owner != owner) {
                rivals.push(create.id);
            }
        }
        rivals
    }

    pub fn is_in_flight(&self, create: CreateId) -> bool {
        self.position_of(create).is_some()
    }

    /// Gives a create's session to the owner. Call it before [`end_create`](Self::end_create).
    #[inline]
    pub fn add_session(
        &mut self,
        create: CreateTicket,
        owner: OwnerId,
        id: Id,
        new: NewSession,
    ) -> Added {
        let earlier = self.owned(&id);
        if self.has_found(create, &id)
            || earlier.is_some_and(|key| self.is_from_within(create, key))
        {
            return Added::PassedOn;
        }
        let created_at = self.next_moment();
        if let Some(key) = earlier {
            if key.owner == owner && is_same_session(self.session(key), create, new.timing) {
                self.record_mut(owner).resume(key.index, new.stamp);
                let session = self.session_mut(key);
                session.created_at = created_at;
                session.created_within = create.outermost.0;
                return Added::Again;
            }
            let successor = Arc::clone(&self.record(owner).test.name);
            self.supersede(key, Some(successor));
        }
        if !self.unowned.is_empty() {
            self.unowned.remove(&id);
        }

        let session = Session {
            id: id.clone(),
            created_by: new.created_by,
            fate: Fate::Open,
            timing: new.timing,
            order: new.order,
            view: new.view,
            trace: new.trace,
            closes_in_flight: 0,
            is_in_cleanup: false,
            has_unfinished_close: false,
            is_put_aside: false,
            awaits_verification: false,
            created_at,
            created_within: create.outermost.0,
        };
        // The id's `Hash` may panic, so this comes first.
        let index = self.record(owner).sessions.len();
        let key = SessionKey { owner, index };
        self.latest.insert(id, key);
        self.record_mut(owner).open(session, new.stamp);
        Added::New(key)
    }

    /// Gives the owner a session that exists already. Returns `None` if a test has it or claims it, or
    /// if it has been created for no test.
    pub fn take_over(&mut self, owner: OwnerId, id: Id, new: NewSession) -> Option<SessionKey> {
        if self.owned(&id).is_some() || self.is_unowned(&id) || self.check(owner, &id).is_err() {
            return None;
        }
        let create = self.begin_create(
            Some(owner),
            new.created_by,
            Creates::ADOPTION,
            None,
            new.timing,
        );
        let added = self.add_session(create, owner, id, new);
        self.end_create(create);
        match added {
            Added::New(key) => Some(key),
            Added::Again | Added::PassedOn => None,
        }
    }

    /// Records the session of a create that ran for no test. With a `creator` it is remembered until it
    /// is closed.
    pub fn add_unowned(
        &mut self,
        create: CreateTicket,
        id: Id,
        call: Invocation,
        creator: Option<Creator>,
    ) {
        let earlier = self.owned(&id);
        // A caller that chooses the id may only be joining the session.
        let may_be_joining = !create.kind.returns_id && (earlier.is_some() || self.is_unowned(&id));
        if may_be_joining
            || self.has_found(create, &id)
            || earlier.is_some_and(|key| self.is_from_within(create, key))
        {
            return;
        }
        self.forget_owner(&id);
        if let Some(creator) = creator {
            let unowned = Unowned {
                call,
                creator,
                created_at: self.next_moment(),
            };
            self.unowned.insert(id, unowned);
        }
    }

    /// Forgets whose `id` is, as the manager has given it to a caller that this ledger has not followed.
    pub fn forget_owner(&mut self, id: &Id) {
        if let Some(key) = self.owned(id) {
            self.supersede(key, None);
        }
        self.latest.remove(id);
        self.unowned.remove(id);
    }

    /// Returns the open sessions that were created for no test, oldest first, and forgets them.
    pub fn take_unowned(&mut self) -> Vec<(Id, Unowned)> {
        let mut sessions: Vec<_> = self.unowned.drain().collect();
        sessions.sort_by_key(|(_, session)| session.created_at);
        sessions
    }

    /// Whether the session is still open, and was made by a create that this one has called.
    #[inline]
    fn is_from_within(&self, create: CreateTicket, key: SessionKey) -> bool {
        let session = self.session(key);
        session.created_within == create.outermost.0
            && session.created_at > create.id.0
            && session.closes_in_flight == 0
    }

    /// Whether the create, or the outermost one around it, has found the id there already.
    #[inline]
    fn has_found(&self, create: CreateTicket, id: &Id) -> bool {
        [create.id, create.outermost].into_iter().any(|create| {
            let position = self.position_of(create);
            position.is_some_and(|position| self.creates[position].found.as_ref() == Some(id))
        })
    }

    #[inline]
    fn position_of(&self, create: CreateId) -> Option<usize> {
        self.creates
            .binary_search_by_key(&create, |other| other.id)
            .ok()
    }

    fn supersede(&mut self, earlier: SessionKey, by: Option<Arc<str>>) {
        let session = self.session_mut(earlier);
        let has_vanished = session.closes_in_flight == 0 && session.fate.awaits_cleanup();
        session.fate = Fate::Superseded {
            by: by.map(Box::new),
        };
        self.do_sessions_vanish |= has_vanished;
    }
}

/// Whether an owner that creates an id which it owns already has the same session again.
///
/// It has not if a close that has yet to return may have freed the id. But a cleanup may well look its
/// session up, or resume it, in order to close it.
fn is_same_session<Id>(session: &Session<Id>, create: CreateTicket, timing: Timing) -> bool {
    if session.fate != Fate::Cleaning {
        return session.closes_in_flight == 0;
    }
    let may_be_freed =
        session.closes_in_flight > 0 && create.kind.returns_id && !session.is_put_aside;
    timing == Timing::InTeardown && !may_be_freed
}
