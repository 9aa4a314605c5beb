//! Checks the ledger against a model that only remembers who created each id last.

use std::collections::BTreeMap;

use super::*;

const SITE: Site = Site {
    method: &"open",
    caller: None,
};
const STAMP: Stamp = Stamp {
    elapsed: 0,
    time: None,
};

struct Test {
    name: u64,
    holder: Holder,
    /// Creates in flight, with the id that each claimed.
    creating: Vec<(Flight, Option<u8>)>,
    /// Closes in flight, with the session that each began on.
    closing: Vec<(Index, u8, u64)>,
}

struct World {
    rng: fastrand::Rng,
    ledger: Ledger<u8>,
    tests: Vec<Test>,
    /// The model: for each id, its owner's name and the moment of the create that it owns.
    owners: BTreeMap<u8, (u64, u64)>,
    /// For each id, the test that created it last.
    creators: BTreeMap<u8, u64>,
    now: u64,
    cleaned: usize,
}

impl World {
    fn step(&mut self) {
        self.now += 1;
        if self.tests.len() < 4 && (self.tests.is_empty() || self.rng.u8(..8) == 0) {
            let holder = self.ledger.join(self.now.to_string().into());
            self.tests.push(Test {
                name: self.now,
                holder,
                creating: Vec::new(),
                closing: Vec::new(),
            });
        }
        // Few ids, so that they are reused and fought over.
        let (test, id) = (self.rng.usize(..self.tests.len()), self.rng.u8(..6));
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
        let claimed = |other: &Test| {
            other.name != name && other.creating.iter().any(|(_, claim)| *claim == Some(id))
        };
        self.owners.get(&id).map_or_else(
            || self.tests.iter().any(claimed),
            |(owner, _)| *owner != name,
        )
    }

    fn begin_create(&mut self, test: usize, id: u8) {
        let holder = self.tests[test].holder;
        let flight = self.ledger.begin_create(holder, SITE, false);
        let claim = self.rng.bool().then_some(id);
        let refused = claim.is_some() && self.ledger.claim(holder, flight, &id, SITE).is_err();
        assert_eq!(refused, claim.is_some() && self.is_foreign(test, id));
        match refused {
            true => assert!(self.ledger.end_create(holder, flight)),
            false => self.tests[test].creating.push((flight, claim)),
        }
    }

    fn end_create(&mut self, test: usize, id: u8) {
        let Test {
            name,
            holder,
            creating,
            closing,
        } = &mut self.tests[test];
        let Some((flight, claim)) = creating.pop() else {
            return;
        };
        assert!(self.ledger.end_create(*holder, flight));
        let (id, failed) = (claim.unwrap_or(id), self.rng.u8(..4) == 0);
        if !failed {
            self.ledger
                .record(*holder, id, SITE, self.now, STAMP)
                .unwrap();
            let is_closing = |created| closing.iter().any(|(_, _, began_on)| began_on == created);
            if self
                .owners
                .get(&id)
                .is_none_or(|(owner, created)| owner != name || is_closing(created))
            {
                self.owners.insert(id, (*name, self.now));
            }
            self.creators.insert(id, *name);
        }
    }

    fn begin_close(&mut self, test: usize, id: u8) {
        let began = self.ledger.begin_close(self.tests[test].holder, &id);
        assert_eq!(began.is_err(), self.is_foreign(test, id));
        if let Ok(index) = began {
            assert_eq!(index.is_some(), self.owners.contains_key(&id));
            self.tests[test]
                .closing
                .extend(index.map(|index| (index, id, self.owners[&id].1)));
        }
    }

    fn end_close(&mut self, test: usize) {
        let Test {
            name,
            holder,
            closing,
            ..
        } = &mut self.tests[test];
        let Some((index, id, created)) = closing.pop() else {
            return;
        };
        let outcome = self
            .rng
            .choice([None, Some(EventKind::Suspended), Some(EventKind::Closed)])
            .flatten();
        self.ledger
            .end_close(*holder, index, outcome.map(|kind| (kind, STAMP)));
        if outcome == Some(EventKind::Closed) && self.owners.get(&id) == Some(&(*name, created)) {
            self.owners.remove(&id);
        }
    }

    fn disown(&mut self, test: usize, id: u8) {
        let Test { name, holder, .. } = self.tests[test];
        let owned = self
            .owners
            .get(&id)
            .is_some_and(|(owner, _)| *owner == name);
        assert_eq!(self.ledger.disown(holder, &id).is_some(), owned);
        self.owners.retain(|other, _| !owned || *other != id);
    }

    fn list(&mut self, test: usize) {
        let Test { name, holder, .. } = self.tests[test];
        for id in 0..6 {
            assert_eq!(
                self.ledger.created_last(holder, &id),
                self.creators.get(&id) == Some(&name)
            );
        }
    }

    fn end_test(&mut self, test: usize) {
        let Test { name, holder, .. } = self.tests.swap_remove(test);
        let mut owned: Vec<_> = self
            .owners
            .extract_if(.., |_, (owner, _)| *owner == name)
            .collect();
        owned.sort_by_key(|(_, (_, created))| std::cmp::Reverse(*created));

        let mut cleaned = Vec::new();
        while let Some((index, id)) = self.ledger.begin_cleanup(holder) {
            let fate = if self.rng.bool() {
                Fate::CleanedUp
            } else {
                Fate::CleanupFailed
            };
            self.ledger.end_cleanup(holder, index, fate, STAMP);
            cleaned.push(id);
        }
        assert_eq!(
            cleaned,
            owned.iter().map(|(id, _)| *id).collect::<Vec<_>>(),
            "its own, once each, newest first"
        );
        self.cleaned += cleaned.len();

        drop(self.ledger.leave(holder));
        assert_eq!(
            self.ledger.record(holder, 0, SITE, self.now, STAMP),
            Err(0),
            "an ended test owns nothing"
        );
    }
}

#[test]
fn each_session_is_cleaned_up_once_and_only_by_its_owner() {
    let mut cleaned = 0;
    for seed in 0..400 {
        println!("seed {seed}");
        let rng = fastrand::Rng::with_seed(seed);
        let mut world = World {
            rng,
            ledger: Ledger::new(),
            tests: Vec::new(),
            owners: BTreeMap::new(),
            creators: BTreeMap::new(),
            now: 0,
            cleaned: 0,
        };
        (0..400).for_each(|_| world.step());
        while !world.tests.is_empty() {
            world.end_test(0);
        }
        assert!(
            world.owners.is_empty()
                && world.ledger.owners.is_empty()
                && world.ledger.creators.is_empty()
                && world.ledger.claims.is_empty()
        );
        cleaned += world.cleaned;
    }
    assert!(
        cleaned > 4_000,
        "the walk hardly reached teardown: {cleaned}"
    );
}
