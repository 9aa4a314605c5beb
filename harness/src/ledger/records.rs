//! What the ledger keeps about one test's use of a manager.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::SystemTime;

use super::{Flight, Index};

/// What happened to a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// It was created or adopted, or created again after a suspension.
    Created,
    /// A `#[suspends]` method succeeded on it.
    Suspended,
    /// A `#[closes]` method, or its cleanup, succeeded.
    Closed,
}

/// A declared method, and the line that called it where that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    /// A thin reference, since each session keeps one.
    pub method: &'static &'static str,
    pub caller: Option<&'static Location<'static>>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.method)?;
        self.caller
            .map_or(Ok(()), |caller| write!(f, " at {caller}"))
    }
}

/// When something happened.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    /// Real nanoseconds into the test.
    pub elapsed: u64,
    /// By the test's clock, once it has one.
    pub time: Option<SystemTime>,
}

/// Why a test may not touch an id.
#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    /// Another running test created it.
    Owned { by: Arc<str>, site: Site },
    /// Another running test is creating it.
    Claimed { by: Arc<str>, site: Site },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Open,
    Suspended,
    /// Its cleanup has begun. This is final if the cleanup hangs or panics.
    Cleaning,
    CleanupFailed,
    CleanedUp,
    Closed,
    /// Its cleanup found it gone.
    Vanished,
    Disowned,
    /// The manager gave its id to another test. The name is boxed to keep sessions small.
    Superseded {
        by: Box<Arc<str>>,
    },
}

impl Fate {
    #[inline]
    pub fn is_owned(&self) -> bool {
        matches!(
            self,
            Self::Open | Self::Suspended | Self::Cleaning | Self::CleanupFailed
        )
    }

    pub fn awaits_cleanup(&self) -> bool {
        matches!(self, Self::Open | Self::Suspended)
    }
}

#[derive(Debug)]
pub(crate) struct Session<Id> {
    pub id: Id,
    pub site: Site,
    pub fate: Fate,
    /// How many closes and suspensions of it are in flight.
    pub calls: u32,
    /// Its place among all that its test must undo.
    pub(super) order: u64,
    /// Its place among all of the manager's creates.
    pub(super) serial: u64,
}

impl<Id> Session<Id> {
    /// By the test itself. A cleanup may well resume a session in order to close it.
    pub(super) fn is_being_closed(&self) -> bool {
        self.calls > 0 && self.fate != Fate::Cleaning
    }
}

#[derive(Debug)]
pub(crate) struct InFlight {
    pub site: Site,
    pub(super) flight: Flight,
    pub(super) cancel_safe: bool,
}

/// The other tests that held the manager at some time while this one did.
#[derive(Debug, Default)]
pub(crate) struct Neighbours {
    pub first: Vec<Arc<str>>,
    pub total: usize,
}

impl Neighbours {
    const NAMED: usize = 12;

    pub(super) fn add(&mut self, test: &Arc<str>) {
        self.total += 1;
        if self.first.len() < Self::NAMED {
            self.first.push(Arc::clone(test));
        }
    }
}

#[derive(Debug)]
struct Event {
    elapsed: u64,
    session: u32,
    kind: EventKind,
}

#[derive(Debug)]
pub(crate) struct Book<Id> {
    pub(super) serial: u64,
    pub(super) test: Arc<str>,
    /// Oldest first, whatever became of them.
    pub sessions: Vec<Session<Id>>,
    pub flights: Vec<InFlight>,
    pub neighbours: Neighbours,
    /// How many of the sessions the ledger has among its creators.
    pub(super) indexed: usize,
    events: Vec<Event>,
    /// For the last so many events. It is apart from them so that a test without a clock keeps less.
    times: Vec<SystemTime>,
    /// Every session that awaits cleanup, oldest first, among some that no longer do.
    pending: Vec<Index>,
}

impl<Id> Book<Id> {
    pub(super) fn new(serial: u64, test: Arc<str>) -> Self {
        let (sessions, flights, neighbours, indexed, events, times, pending) = Default::default();
        Self {
            serial,
            test,
            sessions,
            flights,
            neighbours,
            indexed,
            events,
            times,
            pending,
        }
    }

    /// Oldest first.
    pub fn events(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Id, EventKind, Stamp)> + ExactSizeIterator {
        let untimed = self.events.len() - self.times.len();
        self.events.iter().enumerate().map(
            move |(
                position,
                &Event {
                    elapsed,
                    session,
                    kind,
                },
            )| {
                let time = position
                    .checked_sub(untimed)
                    .map(|position| self.times[position]);
                (
                    &self.sessions[session as usize].id,
                    kind,
                    Stamp { elapsed, time },
                )
            },
        )
    }

    #[inline]
    fn log(&mut self, index: Index, kind: EventKind, stamp: Stamp) {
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

    #[inline]
    pub(super) fn open(&mut self, session: Session<Id>, stamp: Stamp) {
        let index = Index(self.sessions.len());
        self.sessions.push(session);
        self.pending.push(index);
        self.log(index, EventKind::Created, stamp);
    }

    pub(super) fn resume(&mut self, index: Index, stamp: Stamp) {
        if self.sessions[index.0].fate == Fate::Suspended {
            self.sessions[index.0].fate = Fate::Open;
            self.log(index, EventKind::Created, stamp);
        }
    }

    pub(super) fn suspend(&mut self, index: Index, stamp: Stamp) {
        if self.sessions[index.0].fate.awaits_cleanup() {
            self.sessions[index.0].fate = Fate::Suspended;
            self.log(index, EventKind::Suspended, stamp);
        }
    }

    #[inline]
    pub(super) fn close(&mut self, index: Index, stamp: Stamp) {
        let fate = &mut self.sessions[index.0].fate;
        *fate = match fate {
            Fate::Cleaning => Fate::CleanedUp,
            // Superseded too: the manager may give the id out again before the close has returned.
            Fate::Open | Fate::Suspended | Fate::CleanupFailed | Fate::Superseded { .. } => {
                Fate::Closed
            }
            _ => return,
        };
        self.log(index, EventKind::Closed, stamp);
        self.pending.pop_if(|newest| *newest == index);
    }

    /// Cleanups go from newest to oldest, so the last to begin is the oldest that is under way.
    pub(super) fn reopen(&mut self) {
        if let Some(position) = self
            .sessions
            .iter()
            .position(|session| session.fate == Fate::Cleaning)
        {
            self.sessions[position].fate = Fate::Open;
            self.pending.insert(
                self.pending.partition_point(|index| index.0 < position),
                Index(position),
            );
        }
    }

    pub(super) fn newest(&mut self) -> Option<Index> {
        while self
            .pending
            .pop_if(|index| !self.sessions[index.0].fate.awaits_cleanup())
            .is_some()
        {}
        self.pending.last().copied()
    }
}
