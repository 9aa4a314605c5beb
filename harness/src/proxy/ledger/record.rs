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

/// A point in the order of a ledger's events.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment(pub(super) u64);

impl CreateId {
    pub fn began(self) -> Moment {
        Moment(self.0)
    }
}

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
    /// Set under `deny_leaks`, once the body has ended.
    suspects: Option<Suspects>,
}

/// The sessions that were open when the body ended.
///
/// Whether one has leaked shows only in teardown, as it may have expired, or be closing.
#[derive(Debug, Default)]
struct Suspects {
    /// How many of the sessions have been looked at.
    examined: usize,
    open: Vec<SessionIndex>,
    /// A call was at work on these, which may yet close them.
    busy: Vec<SessionIndex>,
}

#[derive(Debug)]
pub(crate) struct Session<Id> {
    pub id: Id,
    pub site: Site,
    pub fate: Fate,
    /// Suspensions count too.
    pub closes_in_flight: u32,
    /// A close that is to be verified has succeeded, while another is still in flight.
    pub(super) awaits_verification: bool,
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
    /// The id that the caller has chosen, if it was there already and is nobody's.
    pub(super) found: Option<Id>,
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
            suspects: None,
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

    /// Whether the last thing that happened to the session was a suspension.
    pub fn was_suspended_last(&self, index: SessionIndex) -> bool {
        self.last_event_of(index)
            .is_some_and(|position| self.events[position].kind == EventKind::Suspended)
    }

    /// Returns how many of its creates in flight have a claim.
    pub(super) fn claims(&self) -> usize {
        let with_claim = self.creates.iter().filter(|create| create.claim.is_some());
        with_claim.count()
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

    /// Undoes [`close`](Self::close). If that was its cleanup, it gets no other.
    pub(super) fn reopen(&mut self, index: SessionIndex) {
        let session = self.session_mut(index);
        if session.fate == Fate::CleanedUp {
            session.fate = Fate::CleanupFailed;
        } else {
            session.fate = Fate::Open;
            let place = self.pending.partition_point(|pending| pending.0 < index.0);
            self.pending.insert(place, index);
        }
        if let Some(position) = self.last_event_of(index) {
            let untimed = self.events.len() - self.times.len();
            self.events.remove(position);
            if position >= untimed {
                self.times.remove(position - untimed);
            }
        }
    }

    fn last_event_of(&self, index: SessionIndex) -> Option<usize> {
        self.events
            .iter()
            .rposition(|event| event.session as usize == index.0)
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

/// Leaks.
impl<Id> OwnerRecord<Id> {
    pub fn denies_leaks(&self) -> bool {
        self.suspects.is_some()
    }

    /// The first call is at the end of the body. A later one finds what was then being created.
    pub(super) fn note_open_sessions(&mut self) {
        let is_first_look = self.suspects.is_none();
        let suspects = self.suspects.get_or_insert_default();
        for position in suspects.examined..self.sessions.len() {
            let session = &self.sessions[position];
            if !session.fate.awaits_cleanup() {
                continue;
            }
            if is_first_look && session.closes_in_flight == 0 {
                suspects.open.push(SessionIndex(position));
            } else {
                suspects.busy.push(SessionIndex(position));
            }
        }
        suspects.examined = self.sessions.len();
    }

    /// Call it after teardown.
    pub fn leaks(&self) -> Vec<&Session<Id>> {
        let mut leaks = Vec::new();
        let Some(suspects) = &self.suspects else {
            return leaks;
        };
        for index in &suspects.open {
            let session = self.session(*index);
            if session.fate.was_left_to_teardown() || session.fate.was_closed_by_a_call() {
                leaks.push(session);
            }
        }
        for index in &suspects.busy {
            let session = self.session(*index);
            if session.fate.was_left_to_teardown() {
                leaks.push(session);
            }
        }
        leaks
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
