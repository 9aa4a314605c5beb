//! The ledger itself: its owners, and the questions that it answers about an id.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

use super::record::{Record, Session};
use crate::report::Refusal;
use crate::scope::Timing;
use crate::sessions::creator::Creator;
use crate::sessions::id::SessionId;
use crate::sessions::method::{Creates, Invocation};
use crate::util::test::Test;

/// How many owners that have left can still be named in a neighbour's report.
const REMEMBERED_OWNERS: usize = 12;
/// How many of the ids of each.
const REMEMBERED_IDS: usize = 32;

/// A test that uses the manager. It is valid from [`Ledger::join`] to [`Ledger::leave`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OwnerId(usize);

/// A session in its owner's record. Unlike its id, this never comes to mean another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SessionKey {
    pub owner: OwnerId,
    pub index: usize,
}

/// Identifies a create in flight. It is also the moment at which that began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CreateId(pub(super) u64);

pub(crate) struct CreateInFlight<Id> {
    pub(super) id: CreateId,
    /// `None` if it runs for no test.
    pub(super) owner: Option<OwnerId>,
    pub call: Invocation,
    pub kind: Creates,
    pub timing: Timing,
    /// The id that the caller has chosen, which other tests may not touch meanwhile.
    pub(super) claim: Option<Id>,
    /// The id that the caller has chosen, if it was there already and is nobody's.
    pub(super) found: Option<Id>,
}

/// An open session that was created for no test.
pub(crate) struct Unowned {
    pub call: Invocation,
    pub creator: Creator,
    pub(super) created_at: u64,
}

/// Another test that has used the manager.
#[derive(Clone)]
pub(crate) struct Neighbour<Id> {
    pub name: Arc<str>,
    /// Its last ones, newest first.
    pub ids: Vec<Id>,
}

impl<Id: SessionId> Neighbour<Id> {
    fn of(record: &Record<Id>) -> Self {
        let last = record.sessions.iter().rev().take(REMEMBERED_IDS);
        Self {
            name: Arc::clone(&record.test.name),
            ids: last.map(|session| session.id.clone()).collect(),
        }
    }
}

pub(crate) struct Ledger<Id> {
    records: Vec<Option<Record<Id>>>,
    vacant: Vec<usize>,
    /// The session of each id's latest create, open or not, for as long as its owner is here.
    pub(super) latest: FxHashMap<Id, SessionKey>,
    pub(super) unowned: FxHashMap<Id, Unowned>,
    /// Oldest first.
    pub(super) creates: Vec<CreateInFlight<Id>>,
    /// The owners that have left last, oldest first.
    departed: VecDeque<Neighbour<Id>>,
    departures: u64,
    last_moment: u64,
    /// Whether an id has ever been given out again while its owner had not closed it.
    pub do_sessions_vanish: bool,
    /// How many creates have ended without a session. Each may have held an id for a while.
    pub failed_creates: u64,
}

/// Owners.
impl<Id: SessionId> Ledger<Id> {
    pub fn new() -> Self {
        Self {
            records: Vec::new(),
            vacant: Vec::new(),
            latest: FxHashMap::default(),
            unowned: FxHashMap::default(),
            creates: Vec::new(),
            departed: VecDeque::new(),
            departures: 0,
            last_moment: 0,
            do_sessions_vanish: false,
            failed_creates: 0,
        }
    }

    pub fn join(&mut self, test: Test) -> OwnerId {
        let record = Some(Record::new(test, self.departures));
        if let Some(place) = self.vacant.pop() {
            self.records[place] = record;
            return OwnerId(place);
        }
        self.records.push(record);
        OwnerId(self.records.len() - 1)
    }

    /// Forgets the owner, and returns its record. None of its calls may be in flight.
    pub fn leave(&mut self, owner: OwnerId) -> Record<Id> {
        let record = self.records[owner.0].take().expect("an owner leaves once");
        self.vacant.push(owner.0);
        let has_neighbours = self.vacant.len() < self.records.len();
        // A pass over the table is quicker than a search for each id, unless most of it is others'.
        if self.latest.capacity() < 8 * record.sessions.len() {
            self.latest.retain(|_, key| key.owner != owner);
        } else {
            for session in &record.sessions {
                if self
                    .latest(&session.id)
                    .is_some_and(|key| key.owner == owner)
                {
                    self.latest.remove(&session.id);
                }
            }
        }

        self.departures += 1;
        if has_neighbours {
            if self.departed.len() == REMEMBERED_OWNERS {
                self.departed.pop_front();
            }
            self.departed.push_back(Neighbour::of(&record));
        }
        record
    }

    #[inline]
    pub fn record(&self, owner: OwnerId) -> &Record<Id> {
        self.records[owner.0]
            .as_ref()
            .expect("the owner has not left")
    }

    #[inline]
    pub fn record_mut(&mut self, owner: OwnerId) -> &mut Record<Id> {
        self.records[owner.0]
            .as_mut()
            .expect("the owner has not left")
    }

    pub fn records(&self) -> impl Iterator<Item = &Record<Id>> {
        self.records.iter().flatten()
    }

    /// Returns some of the tests that have used the manager since the owner has, and the number of all such tests.
    pub fn neighbours(&self, owner: OwnerId) -> (Vec<Neighbour<Id>>, usize) {
        let own = self.record(owner);
        let mut total = (self.departures - own.joined_after) as usize;
        let earlier = self.departed.len().saturating_sub(total);
        let mut neighbours: Vec<_> = self.departed.range(earlier..).cloned().collect();
        let running = self.records().filter(|record| !record.has_ended);
        for record in running.filter(|record| record.test.id != own.test.id) {
            neighbours.push(Neighbour::of(record));
            total += 1;
        }
        (neighbours, total)
    }

    /// Returns a moment that is later than all so far.
    #[inline]
    pub(super) fn next_moment(&mut self) -> u64 {
        self.last_moment += 1;
        self.last_moment
    }
}

/// Questions about an id.
impl<Id: SessionId> Ledger<Id> {
    #[inline]
    pub fn session(&self, key: SessionKey) -> &Session<Id> {
        &self.record(key.owner).sessions[key.index]
    }

    #[inline]
    pub fn session_mut(&mut self, key: SessionKey) -> &mut Session<Id> {
        &mut self.record_mut(key.owner).sessions[key.index]
    }

    /// Returns the session that was last created with this id, be it still open or not.
    #[inline]
    pub fn latest(&self, id: &Id) -> Option<SessionKey> {
        self.latest.get(id).copied()
    }

    /// Returns the session with this id that some test owns.
    #[inline]
    pub fn owned(&self, id: &Id) -> Option<SessionKey> {
        self.latest(id)
            .filter(|key| self.session(*key).fate.is_owned())
    }

    /// Whether the id is that of an open session which was created for no test.
    pub fn is_unowned(&self, id: &Id) -> bool {
        self.unowned.contains_key(id)
    }

    /// Whether the id is that of any open session, or is claimed by a create in flight.
    pub fn is_taken(&self, id: &Id) -> bool {
        let mut claims = self
            .creates
            .iter()
            .filter_map(|create| create.claim.as_ref());
        self.owned(id).is_some() || self.is_unowned(id) || claims.any(|claim| claim == id)
    }

    pub fn unowned(&self) -> impl Iterator<Item = (&Id, &Unowned)> {
        self.unowned.iter()
    }

    /// An owner may touch a session that it owns, which is returned, or that no running test does.
    #[inline]
    pub fn check(&self, owner: OwnerId, id: &Id) -> Result<Option<SessionKey>, Refusal> {
        if let Some(key) = self.owned(id) {
            if key.owner == owner {
                return Ok(Some(key));
            }
            let record = self.record(key.owner);
            if !record.has_ended {
                return Err(Refusal::Owned {
                    by: Arc::clone(&record.test.name),
                    site: self.session(key).created_by.site(),
                });
            }
        }
        for create in &self.creates {
            if let Some(other) = create.owner
                && other != owner
                && create.claim.as_ref() == Some(id)
            {
                return Err(Refusal::Claimed {
                    by: Arc::clone(&self.record(other).test.name),
                    site: create.call.site(),
                });
            }
        }
        Ok(None)
    }
}
