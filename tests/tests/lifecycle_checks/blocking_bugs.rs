//! Bugs around locks that give no steps, which two threads find.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dashmap::DashMap;
use session_test::prelude::*;
use session_test_tests::assert_has_all;

use crate::manager::{Created, LIMIT, Manager, finding, finding_by_threads};

#[derive(Default)]
struct Overbooks(Mutex<BTreeSet<String>>);

impl Manager for Overbooks {
    async fn create(&self, name: &str) -> Created {
        if self.0.lock().unwrap().len() >= LIMIT {
            return Err("full");
        }
        let is_new = self.0.lock().unwrap().insert(name.to_owned());
        is_new.then(|| name.to_owned()).ok_or("taken")
    }

    async fn close(&self, id: String) -> bool {
        self.0.lock().unwrap().remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().cloned().collect()
    }
}

#[session_test]
async fn a_gap_between_two_std_locks() {
    assert_has_all(
        finding_by_threads::<Overbooks>().await,
        &[
            "a race",
            "found: by two threads, in ",
            "came out: A succeeded, B succeeded",
        ],
    );
}

#[derive(Default)]
struct FreesTwice {
    names: parking_lot::RwLock<BTreeSet<String>>,
    running: AtomicUsize,
}

impl Manager for FreesTwice {
    async fn create(&self, name: &str) -> Created {
        let is_new = self.names.write().insert(name.to_owned());
        self.running.fetch_add(usize::from(is_new), SeqCst);
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        if self.names.read().contains(&id) {
            self.names.write().remove(&id);
            self.running.fetch_sub(1, SeqCst);
        }
        true
    }

    async fn list(&self) -> Vec<String> {
        self.names.read().iter().cloned().collect()
    }

    fn running(&self) -> usize {
        self.running.load(SeqCst)
    }
}

#[session_test]
async fn a_gap_between_two_parking_lot_locks() {
    assert_has_all(
        finding_by_threads::<FreesTwice>().await,
        &[
            "A = close(session1), B = close(session1)",
            "by two threads",
            "running = 0",
        ],
    );
}

#[derive(Default)]
struct Overwrites(DashMap<String, ()>);

impl Manager for Overwrites {
    async fn create(&self, name: &str) -> Created {
        if self.0.contains_key(name) {
            return Err("taken");
        }
        self.0.insert(name.to_owned(), ());
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        self.0.remove(&id).is_some()
    }

    async fn list(&self) -> Vec<String> {
        self.0.iter().map(|entry| entry.key().clone()).collect()
    }
}

#[session_test]
async fn a_gap_between_two_calls_of_a_dashmap() {
    assert_has_all(
        finding_by_threads::<Overwrites>().await,
        &[
            "by two threads",
            "came out: A succeeded, B succeeded, with the same id",
        ],
    );
}

/// A create and a close take two locks in opposite orders.
#[derive(Default)]
struct Crosses {
    names: Mutex<BTreeSet<String>>,
    log: Mutex<Vec<String>>,
}

impl Manager for Crosses {
    async fn create(&self, name: &str) -> Created {
        let mut names = self.names.lock().unwrap();
        names.insert(name.to_owned());
        self.log.lock().unwrap().push(format!("created {name}"));
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        let mut log = self.log.lock().unwrap();
        log.push(format!("closed {id}"));
        self.names.lock().unwrap().remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.names.lock().unwrap().iter().cloned().collect()
    }
}

#[session_test]
async fn a_deadlock_of_two_threads() {
    assert_has_all(
        finding_by_threads::<Crosses>().await,
        &[
            "a deadlock",
            "A = close(session1), B = create(",
            "by two threads",
        ],
    );
}

#[derive(Default)]
struct HoldsAcrossAnAwait(Mutex<BTreeSet<String>>);

impl Manager for HoldsAcrossAnAwait {
    #[expect(clippy::await_holding_lock, reason = "that is the bug")]
    async fn create(&self, name: &str) -> Created {
        let mut names = self.0.lock().unwrap();
        tokio::task::yield_now().await;
        names.insert(name.to_owned());
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        self.0.lock().unwrap().remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().cloned().collect()
    }
}

#[session_test]
async fn a_blocking_lock_that_is_held_across_an_await() {
    assert_has_all(
        finding::<HoldsAcrossAnAwait>().await,
        &["a deadlock", "must not be held across an await"],
    );
}
