//! Checks the ledger against a model that only remembers who created each id last.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::closes::CloseKind;
use super::machine::{Ledger, OwnerId};
use super::record::{CreateId, Creates, SessionIndex};
use crate::report::{Fate, Site};
use crate::scope::Stamp;

const SITE: Site = Site {
    method: &"open",
    caller: None,
};
const STAMP: Stamp = Stamp {
    elapsed: 0,
    time: None,
};
const CREATES: Creates = Creates {
    is_cancel_safe: false,
    returns_id: true,
};
/// There are few ids, so that they are reused and fought over.
const IDS: u8 = 6;

struct Test {
    name: u64,
    owner: OwnerId,
    creates: Vec<Create>,
    closes: Vec<Close>,
}

struct Create {
    id: CreateId,
    claim: Option<u8>,
}

struct Close {
    index: SessionIndex,
    id: u8,
    /// The session that the id meant when the close began.
    began_on: Owned,
}

#[derive(Clone, Copy, PartialEq)]
struct Owned {
    by: u64,
    created_at: u64,
}

struct World {
    rng: fastrand::Rng,
    ledger: Ledger<u8>,
    tests: Vec<Test>,
    owned: BTreeMap<u8, Owned>,
    /// For each id, the test that created it last.
    creators: BTreeMap<u8, u64>,
    now: u64,
    cleaned: usize,
}

impl World {
    fn step(&mut self) {
        self.now += 1;
        if self.tests.len() < 4 && (self.tests.is_empty() || self.rng.u8(..8) == 0) {
            let owner = self.ledger.join(self.now.to_string().into());
            self.tests.push(Test {
                name: self.now,
                owner,
                creates: Vec::new(),
                closes: Vec::new(),
            });
        }
        let test = self.rng.usize(..self.tests.len());
        let id = self.rng.u8(..IDS);
        match self.rng.u8(..17) {
            0..=3 => self.begin_create(test, id),
            4..=8 => self.end_create(test, id),
            9..=11 => self.begin_close(test, id),
            12..=13 => self.end_close(test),
            14 => self.disown(test, id),
            15 => self.list(test),
            _ => self.end_test(test),
        }
    }

    fn is_foreign(&self, test: usize, id: u8) -> bool {
        let name = self.tests[test].name;
        if let Some(owned) = self.owned.get(&id) {
            return owned.by != name;
        }
        let others = self.tests.iter().filter(|other| other.name != name);
        others
            .flat_map(|other| &other.creates)
            .any(|create| create.claim == Some(id))
    }

    fn begin_create(&mut self, test: usize, id: u8) {
        let owner = self.tests[test].owner;
        let mut create = Create {
            id: self.ledger.begin_create(owner, SITE, CREATES),
            claim: None,
        };
        if self.rng.bool() {
            let is_refused = self.ledger.claim(owner, create.id, &id).is_err();
            assert_eq!(is_refused, self.is_foreign(test, id));
            if is_refused {
                assert!(self.ledger.end_create(owner, create.id));
                return;
            }
            create.claim = Some(id);
        }
        self.tests[test].creates.push(create);
    }

    fn end_create(&mut self, test: usize, id: u8) {
        let test = &mut self.tests[test];
        let Some(create) = test.creates.pop() else {
            return;
        };
        assert!(self.ledger.end_create(test.owner, create.id));
        let has_failed = self.rng.u8(..4) == 0;
        if has_failed {
            return;
        }
        let id = create.claim.unwrap_or(id);
        self.ledger
            .add_session(test.owner, id, SITE, self.now, STAMP)
            .unwrap();

        let is_same_session = self.owned.get(&id).is_some_and(|owned| {
            owned.by == test.name && test.closes.iter().all(|close| close.began_on != *owned)
        });
        if !is_same_session {
            self.owned.insert(
                id,
                Owned {
                    by: test.name,
                    created_at: self.now,
                },
            );
        }
        self.creators.insert(id, test.name);
    }

    fn begin_close(&mut self, test: usize, id: u8) {
        let began = self.ledger.begin_close(self.tests[test].owner, &id);
        assert_eq!(began.is_err(), self.is_foreign(test, id));
        let Ok(index) = began else { return };
        assert_eq!(index.is_some(), self.owned.contains_key(&id));
        if let Some(index) = index {
            self.tests[test].closes.push(Close {
                index,
                id,
                began_on: self.owned[&id],
            });
        }
    }

    fn end_close(&mut self, test: usize) {
        let test = &mut self.tests[test];
        let Some(close) = test.closes.pop() else {
            return;
        };
        let kinds = [None, Some(CloseKind::Suspend), Some(CloseKind::Close)];
        let kind = self.rng.choice(kinds).flatten();
        self.ledger
            .end_close(test.owner, close.index, kind.map(|kind| (kind, STAMP)));
        if kind == Some(CloseKind::Close) && self.owned.get(&close.id) == Some(&close.began_on) {
            self.owned.remove(&close.id);
        }
    }

    fn disown(&mut self, test: usize, id: u8) {
        let test = &self.tests[test];
        let is_own = self
            .owned
            .get(&id)
            .is_some_and(|owned| owned.by == test.name);
        assert_eq!(self.ledger.disown(test.owner, &id).is_some(), is_own);
        if is_own {
            self.owned.remove(&id);
        }
    }

    fn list(&mut self, test: usize) {
        let test = &self.tests[test];
        for id in 0..IDS {
            let expected = self.creators.get(&id) == Some(&test.name);
            assert_eq!(self.ledger.created_last(test.owner, &id), expected);
        }
    }

    fn end_test(&mut self, test: usize) {
        let test = self.tests.swap_remove(test);
        let all = std::mem::take(&mut self.owned).into_iter();
        let (mut own, others): (Vec<_>, Vec<_>) = all.partition(|(_, owned)| owned.by == test.name);
        self.owned.extend(others);
        own.sort_by_key(|(_, owned)| Reverse(owned.created_at));
        let expected: Vec<_> = own.iter().map(|(id, _)| *id).collect();

        let mut cleaned = Vec::new();
        while let Some((index, id)) = self.ledger.begin_cleanup(test.owner) {
            let fate = if self.rng.bool() {
                Fate::CleanedUp
            } else {
                Fate::CleanupFailed
            };
            self.ledger.end_cleanup(test.owner, index, fate, STAMP);
            cleaned.push(id);
        }
        assert_eq!(cleaned, expected, "its own, once each, newest first");
        self.cleaned += cleaned.len();

        self.ledger.leave(test.owner);
        let added = self
            .ledger
            .add_session(test.owner, 0, SITE, self.now, STAMP);
        assert_eq!(added, Err(0), "an ended test owns nothing");
    }
}

#[test]
fn each_session_is_cleaned_up_once_and_only_by_its_owner() {
    let mut cleaned = 0;
    for seed in 0..400 {
        println!("seed {seed}");
        let mut world = World {
            rng: fastrand::Rng::with_seed(seed),
            ledger: Ledger::new(),
            tests: Vec::new(),
            owned: BTreeMap::new(),
            creators: BTreeMap::new(),
            now: 0,
            cleaned: 0,
        };
        for _ in 0..400 {
            world.step();
        }
        while !world.tests.is_empty() {
            world.end_test(0);
        }
        assert!(world.owned.is_empty() && world.ledger.is_empty());
        cleaned += world.cleaned;
    }
    assert!(
        cleaned > 4_000,
        "the walk hardly reached teardown: {cleaned}"
    );
}
