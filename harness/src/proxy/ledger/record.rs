//! What the ledger keeps about one test's use of a manager.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
use std::time::SystemTime;

use crate::report::{EventKind, Fate, Site};
use crate::scope::Stamp;

/// How many neighbours are remembered by name.
const NAMED_NEIGHBOURS: usize = 12;

/// What an id must be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a session's id",
    note = "an id is `Clone + Eq + Hash + Debug + Send + Sync`"
)]
pub trait SessionId: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> SessionId for T {}

/// What is declared about a method that creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Creates {
    /// Whether a future that is dropped in flight leaves nothing.
    pub is_cancel_safe: bool,
    /// Whether the id comes from the result, and so may be any. Otherwise it is the claimed one.
    pub returns_id: bool,
}

/// Identifies a create in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CreateId(pub(super) u64);

/// A session's position in its owner's record. Unlike its id, this never comes to mean another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SessionIndex(usize);

#[derive(Debug)]
pub(crate) struct OwnerRecord<Id> {
    pub(super) serial: u64,
    pub(super) test: Arc<str>,
    /// Oldest first, whatever became of them.
    pub sessions: Vec<Session<Id>>,
    pub creates: Vec<CreateInFlight<Id>>,
    pub neighbours: Neighbours,
    /// How many of the sessions the ledger has among its `latest_creates`.
    pub(super) indexed: usize,
    events: Vec<Event>,
    /// The clock's time for the last so many events. A test without a clock keeps none.
    times: Vec<SystemTime>,
    /// Every session that awaits cleanup, oldest first, among some that no longer do.
    pending: Vec<SessionIndex>,
}

#[derive(Debug)]
pub(crate) struct Session<Id> {
    pub id: Id,
    pub site: Site,
    pub fate: Fate,
    /// Suspensions count too.
    pub closes_in_flight: u32,
    /// Its place among all that its test must undo.
    pub(super) order: u64,
    /// Its place among all of the manager's creates.
    pub(super) serial: u64,
}

#[derive(Debug)]
pub(crate) struct CreateInFlight<Id> {
    pub id: CreateId,
    pub site: Site,
    pub kind: Creates,
    /// The session id that the caller has chosen, which other tests may not touch meanwhile.
    pub(super) claim: Option<Id>,
}

/// The other tests that held the manager at some time while this one did.
#[derive(Debug, Default)]
pub(crate) struct Neighbours {
    pub first: Vec<Arc<str>>,
    pub total: usize,
}

#[derive(Debug)]
struct Event {
    elapsed: u64,
    session: u32,
    kind: EventKind,
}

impl<Id> OwnerRecord<Id> {
    pub(super) fn new(serial: u64, test: Arc<str>) -> Self {
        Self {
            serial,
            test,
            sessions: Vec::new(),
            creates: Vec::new(),
            neighbours: Neighbours::default(),
            indexed: 0,
            events: Vec::new(),
            times: Vec::new(),
            pending: Vec::new(),
        }
    }

    #[inline]
    pub fn session(&self, index: SessionIndex) -> &Session<Id> {
        &self.sessions[index.0]
    }

    #[inline]
    pub(super) fn session_mut(&mut self, index: SessionIndex) -> &mut Session<Id> {
        &mut self.sessions[index.0]
    }

    /// Returns the sessions that are still the test's, oldest first.
    pub fn owned(&self) -> impl Iterator<Item = &Session<Id>> {
        self.sessions
            .iter()
            .filter(|session| session.fate.is_owned())
    }

    /// Returns them oldest first.
    pub fn events(&self) -> impl Iterator<Item = (&Id, EventKind, Stamp)> {
        let untimed = self.events.len() - self.times.len();
        self.events
            .iter()
            .enumerate()
            .map(move |(position, event)| {
                let time = position.checked_sub(untimed).map(|timed| self.times[timed]);
                let stamp = Stamp {
                    elapsed: event.elapsed,
                    time,
                };
                (&self.sessions[event.session as usize].id, event.kind, stamp)
            })
    }

    #[inline]
    pub(super) fn next_index(&self) -> SessionIndex {
        SessionIndex(self.sessions.len())
    }

    #[inline]
    pub(super) fn open(&mut self, session: Session<Id>, stamp: Stamp) {
        let index = self.next_index();
        self.sessions.push(session);
        self.pending.push(index);
        self.log(index, EventKind::Created, stamp);
    }

    pub(super) fn resume(&mut self, index: SessionIndex, stamp: Stamp) {
        let session = self.session_mut(index);
        if session.fate == Fate::Suspended {
            session.fate = Fate::Open;
            self.log(index, EventKind::Created, stamp);
        }
    }

    pub(super) fn suspend(&mut self, index: SessionIndex, stamp: Stamp) {
        let session = self.session_mut(index);
        if session.fate.awaits_cleanup() {
            session.fate = Fate::Suspended;
            self.log(index, EventKind::Suspended, stamp);
        }
    }

    #[inline]
    pub(super) fn close(&mut self, index: SessionIndex, stamp: Stamp) {
        let session = self.session_mut(index);
        session.fate = match session.fate {
            Fate::Cleaning => Fate::CleanedUp,
            Fate::Open | Fate::Suspended | Fate::CleanupFailed => Fate::Closed,
            // The manager may give the id out again before the close has returned.
            Fate::Superseded { .. } => Fate::Closed,
            _ => return,
        };
        self.log(index, EventKind::Closed, stamp);
        self.pending.pop_if(|newest| *newest == index);
    }

    /// Returns the newest session that awaits cleanup.
    pub(super) fn newest_pending(&mut self) -> Option<SessionIndex> {
        loop {
            let newest = *self.pending.last()?;
            if self.session(newest).fate.awaits_cleanup() {
                return Some(newest);
            }
            self.pending.pop();
        }
    }

    #[inline]
    fn log(&mut self, index: SessionIndex, kind: EventKind, stamp: Stamp) {
        self.events.push(Event {
            elapsed: stamp.elapsed,
            session: index.0 as u32,
            kind,
        });
        // A stamp from just before the clock started may arrive after one from just after.
        if let Some(time) = stamp.time.or_else(|| self.times.last().copied()) {
            self.times.push(time);
        }
    }
}

impl<Id> Session<Id> {
    /// A cleanup does not count, because it may well resume a session in order to close it.
    pub(super) fn is_being_closed_by_test(&self) -> bool {
        self.closes_in_flight > 0 && self.fate != Fate::Cleaning
    }
}

impl Neighbours {
    pub(super) fn add(&mut self, test: &Arc<str>) {
        self.total += 1;
        if self.first.len() < NAMED_NEIGHBOURS {
            self.first.push(Arc::clone(test));
        }
    }
}
