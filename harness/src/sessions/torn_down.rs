//! The ids that teardowns have closed on one manager. They are kept beyond their tests, as a thread that
//! holds a session's guard may outlive its test.

use rustc_hash::FxHashSet;
use std::mem;

use super::id::Id;
use super::method::Method;
use crate::process::origin::Origin;
use crate::util::test::TestId;

/// How many ids are kept at least. It is twice that at most.
const KEPT: usize = 10_000;

pub(crate) struct TornDown {
    /// Each id, with the origin of its test's threads.
    newer: FxHashSet<(Origin, Id)>,
    older: FxHashSet<(Origin, Id)>,
    /// The name of each close that a cleanup has called, and whether that is tracked.
    methods: Vec<(&'static str, bool)>,
}

impl TornDown {
    pub fn new() -> Self {
        Self {
            newer: FxHashSet::default(),
            older: FxHashSet::default(),
            methods: Vec::new(),
        }
    }

    pub fn add(&mut self, test: TestId, id: Id) {
        if self.newer.len() == KEPT {
            self.older = mem::take(&mut self.newer);
        }
        self.newer.insert((Origin::of_test(test), id));
    }

    pub fn has(&self, origin: Origin, id: &Id) -> bool {
        let key = (origin, id.clone());
        self.newer.contains(&key) || self.older.contains(&key)
    }

    pub fn remove(&mut self, origin: Origin, id: &Id) {
        let key = (origin, id.clone());
        self.newer.remove(&key);
        self.older.remove(&key);
    }

    /// A thread that has created the id anew may close it, whichever test it descends from.
    pub fn note_create_on_this_thread(&mut self, id: &Id) {
        if let Some(origin) = Origin::of_this_thread() {
            self.remove(origin, id);
        }
    }

    pub fn add_method(&mut self, method: &Method) {
        if !self.has_method(method) {
            self.methods.push(name_of(method));
        }
    }

    pub fn has_method(&self, method: &Method) -> bool {
        self.methods.contains(&name_of(method))
    }
}

fn name_of(method: &Method) -> (&'static str, bool) {
    (method.name, method.tracked().is_some())
}
