//! What the ledger keeps about one test's use of a manager.

use std::backtrace::Backtrace;
use std::time::SystemTime;

use crate::report::{EventKind, Fate};
use crate::scope::{Stamp, Timing};
use crate::sessions::method::Invocation;
use crate::util::test::Test;

pub(crate) struct Record<Id> {
    pub test: Test,
    /// An owner that has ended keeps only the sessions that it has yet to close, and refuses nobody.
    pub has_ended: bool,
    /// Oldest first, whatever became of them.
    pub sessions: Vec<Session<Id>>,
    /// How many owners had left the ledger when this one joined.
    pub(super) joined_after: u64,
    events: Vec<Event>,
    /// The clock's time for the last so many events. A test without a clock keeps none.
    times: Vec<SystemTime>,
    /// Set under `deny_leaks`, once the body and its grace have ended.
    suspects: Option<Suspects>,
}

pub(crate) struct Session<Id> {
    pub id: Id,
    pub created_by: Invocation,
    pub fate: Fate,
    pub timing: Timing,
    /// Its place among all of its test's sessions, on any manager.
    pub order: u64,
    /// Which of its test's proxies of the manager has it, if that has any.
    pub view: usize,
    pub trace: Option<Box<Backtrace>>,
    /// Suspensions count too.
    pub closes_in_flight: u32,
    /// Whether a close has failed or was dropped. It may have got as far as to free the id.
    pub has_unfinished_close: bool,
    /// Whether teardown is at work on it. That stays so if its id is given to another meanwhile.
    pub is_in_cleanup: bool,
    /// Whether the last thing that happened to it was a suspension.
    pub is_put_aside: bool,
    /// A close that is to be verified has succeeded, while another is still in flight.
    pub(super) awaits_verification: bool,
    /// When in the ledger's order of events it was last created.
    pub(super) created_at: u64,
    /// The outermost create that was in flight around that one.
    pub(super) created_within: u64,
}

/// The sessions that were open when the body and its grace had ended.
///
/// Whether one has leaked shows only in teardown, as it may have expired, or be closing.
#[derive(Default)]
struct Suspects {
    /// How many of the sessions have been looked at.
    examined: usize,
    open: Vec<usize>,
    /// A call was at work on these, which may yet close them.
    busy: Vec<usize>,
}

struct Event {
    elapsed: u64,
    session: u32,
    kind: EventKind,
}

impl<Id> Record<Id> {
    pub(super) fn new(test: Test, joined_after: u64) -> Self {
        Self {
            test,
            has_ended: false,
            sessions: Vec::new(),
            joined_after,
            events: Vec::new(),
            times: Vec::new(),
            suspects: None,
        }
    }

    /// Returns the sessions that are still the test's, oldest first.
    pub fn owned(&self) -> impl Iterator<Item = &Session<Id>> {
        self.sessions
            .iter()
            .filter(|session| session.fate.is_owned())
    }

    /// Returns them oldest first.
    pub fn events(&self) -> impl Iterator<Item = (&Session<Id>, EventKind, Stamp)> {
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
                (&self.sessions[event.session as usize], event.kind, stamp)
            })
    }

    #[inline]
    pub(super) fn open(&mut self, session: Session<Id>, stamp: Stamp) {
        let index = self.sessions.len();
        self.sessions.push(session);
        self.log(index, EventKind::Created, stamp);
    }

    pub(super) fn resume(&mut self, index: usize, stamp: Stamp) {
        let session = &mut self.sessions[index];
        if session.fate == Fate::Suspended {
            session.fate = Fate::Open;
            session.is_put_aside = false;
            self.log(index, EventKind::Created, stamp);
        }
    }

    pub(super) fn suspend(&mut self, index: usize, stamp: Stamp) {
        let session = &mut self.sessions[index];
        if session.fate.awaits_cleanup() {
            session.fate = Fate::Suspended;
            session.is_put_aside = true;
            self.log(index, EventKind::Suspended, stamp);
        }
    }

    /// Does nothing if the session has been closed or given up already.
    #[inline]
    pub(super) fn close(&mut self, index: usize, fate: Fate, stamp: Stamp) {
        let session = &mut self.sessions[index];
        // The manager may give the id out again before the close has returned.
        if session.fate.is_owned() || matches!(session.fate, Fate::Superseded { .. }) {
            session.fate = fate;
            self.log(index, EventKind::Closed, stamp);
        }
    }

    /// Undoes [`close`](Self::close). If that was its cleanup, it gets no other.
    pub(super) fn reopen(&mut self, index: usize) {
        let session = &mut self.sessions[index];
        session.fate = match session.fate {
            Fate::CleanedUp => Fate::CleanupFailed,
            _ => Fate::Open,
        };
        let is_its_event = |event: &Event| event.session as usize == index;
        if let Some(position) = self.events.iter().rposition(is_its_event) {
            let untimed = self.events.len() - self.times.len();
            self.events.remove(position);
            if position >= untimed {
                self.times.remove(position - untimed);
            }
        }
    }

    #[inline]
    fn log(&mut self, index: usize, kind: EventKind, stamp: Stamp) {
        self.events.push(Event {
            elapsed: stamp.elapsed,
            session: index as u32,
            kind,
        });
        // A stamp from just before the clock started may arrive after one from just after.
        if let Some(time) = stamp.time.or_else(|| self.times.last().copied()) {
            self.times.push(time);
        }
    }
}

/// Leaks.
impl<Id> Record<Id> {
    pub fn denies_leaks(&self) -> bool {
        self.suspects.is_some()
    }

    /// The first call is at the end of the grace. A later one finds those that a listing has added.
    pub fn note_open_sessions(&mut self) {
        let is_first_look = self.suspects.is_none();
        let suspects = self.suspects.get_or_insert_default();
        for (index, session) in self.sessions.iter().enumerate().skip(suspects.examined) {
            if !session.fate.awaits_cleanup() || session.timing == Timing::Late {
                continue;
            }
            if is_first_look && session.closes_in_flight == 0 {
                suspects.open.push(index);
            } else {
                suspects.busy.push(index);
            }
        }
        suspects.examined = self.sessions.len();
    }

    /// Whether the session was open at the end of the grace, and the test's code closed it after that.
    pub fn was_closed_too_late(&self, session: &Session<Id>) -> bool {
        let mut suspects = self.suspects.iter().flat_map(|suspects| &suspects.open);
        session.fate.was_closed_by_a_call()
            && suspects.any(|index| self.sessions[*index].order == session.order)
    }

    /// Call it after teardown.
    pub fn leaks(&self) -> Vec<&Session<Id>> {
        let mut leaks = Vec::new();
        let Some(suspects) = &self.suspects else {
            return leaks;
        };
        for index in &suspects.open {
            let session = &self.sessions[*index];
            if session.fate.was_left_to_teardown() || session.fate.was_closed_by_a_call() {
                leaks.push(session);
            }
        }
        for index in &suspects.busy {
            let session = &self.sessions[*index];
            if session.fate.was_left_to_teardown() {
                leaks.push(session);
            }
        }
        leaks
    }
}
