//! The model: a list of every session that there has been, and of every call in flight.

use std::collections::BTreeMap;

use crate::scope::{Stamp, Timing};
use crate::sessions::ledger::{CloseTicket, CreateTicket, Ledger, NewSession, OwnerId, SessionKey};
use crate::sessions::method::{Invocation, Method};
use crate::util::test::Test;

/// There are few ids, so that they are reused and fought over.
const IDS: u8 = 5;
const MOST_TESTS: usize = 4;

pub const CALL: Invocation = Invocation {
    method: &Method::of_harness("open"),
    caller: None,
};
pub const STAMP: Stamp = Stamp {
    elapsed: 0,
    time: None,
};

pub struct World {
    pub rng: fastrand::Rng,
    pub ledger: Ledger<u8>,
    pub now: u64,
    /// Each that there has been. A test is its position here.
    pub tests: Vec<Owner>,
    pub sessions: Vec<Session>,
    /// The session of each id's last create, if that was a test's.
    pub latest: BTreeMap<u8, usize>,
    /// When each open session was created that is nobody's.
    pub nobodys: BTreeMap<u8, u64>,
    pub creates: Vec<Create>,
    pub closes: Vec<Close>,
    pub reached: Vec<&'static str>,
}

pub struct Owner {
    pub id: OwnerId,
    pub has_ended: bool,
    pub has_left: bool,
}

pub struct Session {
    pub id: u8,
    pub test: usize,
    pub key: SessionKey,
    pub state: State,
    pub is_put_aside: bool,
    /// When it was last created, and when the outermost create around that began.
    pub created_at: u64,
    pub family: u64,
    pub awaits_verification: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Open,
    Cleaning,
    Postponed,
    CleanupFailed,
    CleanedUp,
    Superseded,
    Gone,
}

pub struct Create {
    pub ticket: CreateTicket,
    pub test: Option<usize>,
    pub began: u64,
    pub family: u64,
    pub returns_id: bool,
    pub chosen: Option<u8>,
    pub has_found_it: bool,
}

pub struct Close {
    pub ticket: CloseTicket,
    pub id: u8,
    pub session: Option<usize>,
    pub is_from_outside: bool,
    pub began: u64,
}

impl State {
    pub fn is_owned(self) -> bool {
        matches!(
            self,
            Self::Open | Self::Cleaning | Self::Postponed | Self::CleanupFailed
        )
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            ledger: Ledger::new(),
            now: 0,
            tests: Vec::new(),
            sessions: Vec::new(),
            latest: BTreeMap::new(),
            nobodys: BTreeMap::new(),
            creates: Vec::new(),
            closes: Vec::new(),
            reached: Vec::new(),
        }
    }

    pub fn present_tests(&self) -> Vec<usize> {
        (0..self.tests.len())
            .filter(|test| !self.tests[*test].has_left)
            .collect()
    }

    /// It may be one that joins now.
    pub fn some_test(&mut self) -> usize {
        let present = self.present_tests();
        if present.len() < MOST_TESTS && (present.is_empty() || self.rng.u8(..8) == 0) {
            self.tests.push(Owner {
                id: self.ledger.join(Test::new("a test")),
                has_ended: false,
                has_left: false,
            });
            return self.tests.len() - 1;
        }
        present[self.rng.usize(..present.len())]
    }

    pub fn some_id(&mut self) -> u8 {
        self.rng.u8(..IDS)
    }

    pub fn new_session(&self, timing: Timing) -> NewSession {
        NewSession {
            created_by: CALL,
            timing,
            order: self.now,
            view: 0,
            stamp: STAMP,
            trace: None,
        }
    }

    /// Returns the session with this id that some test owns.
    pub fn owned(&self, id: u8) -> Option<usize> {
        let latest = self.latest.get(&id).copied();
        latest.filter(|session| self.sessions[*session].state.is_owned())
    }

    pub fn is_being_closed(&self, session: usize) -> bool {
        self.closes
            .iter()
            .any(|close| close.session == Some(session))
    }

    /// Whether the id is another running test's, or another test is creating it.
    pub fn is_foreign(&self, test: usize, id: u8) -> bool {
        if let Some(session) = self.owned(id) {
            let owner = self.sessions[session].test;
            if owner == test || !self.tests[owner].has_ended {
                return owner != test;
            }
        }
        let mut others = self
            .creates
            .iter()
            .filter(|create| create.test.is_some_and(|other| other != test));
        others.any(|create| create.chosen == Some(id) && !create.has_found_it)
    }

    pub fn compare(&self) {
        for id in 0..IDS {
            let key_of = |session: usize| self.sessions[session].key;
            assert_eq!(self.ledger.owned(&id), self.owned(id).map(key_of));
            assert_eq!(
                self.ledger.latest(&id),
                self.latest.get(&id).copied().map(key_of)
            );
            assert_eq!(self.ledger.is_unowned(&id), self.nobodys.contains_key(&id));
        }
        for test in self.present_tests() {
            let owner = self.tests[test].id;
            let own = self
                .sessions
                .iter()
                .filter(|session| session.test == test && session.state.is_owned());
            let recorded = self.ledger.record(owner).owned().map(|session| session.id);
            assert!(
                recorded.eq(own.map(|session| session.id)),
                "what it owns, oldest first"
            );

            for id in 0..IDS {
                assert_eq!(
                    self.ledger.check(owner, &id).is_err(),
                    self.is_foreign(test, id)
                );
                let may_get_it = |create: &&Create| {
                    create.returns_id || (create.chosen == Some(id) && !create.has_found_it)
                };
                let rivals = self
                    .creates
                    .iter()
                    .filter(may_get_it)
                    .filter(|create| create.test != Some(test));
                assert_eq!(
                    self.ledger
                        .rival_creates(Some(owner), |other| *other == id)
                        .len(),
                    rivals.count()
                );
            }
        }
    }
}
