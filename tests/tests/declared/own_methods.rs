//! What a listing shows to the manager's own methods.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

#[derive(Default)]
struct Index(Mutex<BTreeSet<u32>>);

static INDEX: Index = Index(Mutex::new(BTreeSet::new()));

fn through_a_helper(index: &Index) -> Vec<u32> {
    index.ids()
}

#[track(
    id = u32,
    shared = &INDEX,
    creates(open, claims = id),
    closes(close),
    uses(ping),
    lists(ids),
    sees_own(count),
    sees_own(expire_own),
)]
impl Index {
    fn open(&self, id: u32) {
        self.0.lock().unwrap().insert(id);
    }

    fn close(&self, id: u32) {
        self.0.lock().unwrap().remove(&id);
        self.compact();
    }

    fn ping(&self, id: u32) -> u32 {
        id
    }

    fn ids(&self) -> Vec<u32> {
        self.0.lock().unwrap().iter().copied().collect()
    }

    fn compact(&self) {
        let ids = through_a_helper(self);
        *self.0.lock().unwrap() = ids.into_iter().collect();
    }

    async fn broadcast(&self) -> Vec<u32> {
        let ids = through_a_helper(self);
        tokio::task::yield_now().await;
        ids.into_iter().map(|id| self.ping(id)).collect()
    }

    fn lazily(&self) -> impl Future<Output = Vec<u32>> + Send {
        async move { through_a_helper(self) }
    }

    async fn in_a_task(&'static self) -> Vec<u32> {
        tokio::spawn(async { self.ids() }).await.unwrap()
    }

    fn count(&self) -> usize {
        self.ids().len()
    }

    async fn expire_own(&self) {
        for id in self.ids() {
            self.close(id);
        }
    }

    fn expire_all(&self) {
        for id in self.ids() {
            self.close(id);
        }
    }
}

#[async_trait]
trait Saves {
    async fn save(&self) -> Vec<u32>;
}

#[track(id = u32, sees_all(save))]
#[async_trait]
impl Saves for Index {
    async fn save(&self) -> Vec<u32> {
        through_a_helper(self)
    }
}

#[session_test]
#[ignore = "a subject"]
async fn neighbour() {
    INDEX.open(1);
    log("owned");
    wait_for_log("done").await;
    assert_eq!(INDEX.ids(), [1]);
}

#[session_test]
#[ignore = "a subject"]
async fn calls_own_methods(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    INDEX.open(2);
    INDEX.compact();
    assert_eq!(INDEX.broadcast().await, [1, 2]);
    assert_eq!(INDEX.lazily().await, [1, 2]);
    assert_eq!(INDEX.in_a_task().await, [1, 2]);
    assert_eq!(INDEX.save().await, [1, 2]);

    assert_eq!(through_a_helper(&INDEX), [2]);
    assert_eq!(INDEX.count(), 1);
    INDEX.expire_own().await;
    assert_eq!(INDEX.ids(), [0; 0]);
}

#[test]
fn they_see_every_session_unless_sees_own_names_them() {
    Sandbox::new()
        .run(&["own_methods::calls_own_methods", "own_methods::neighbour"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn expires_all(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    INDEX.expire_all();
}

#[test]
fn one_that_closes_a_neighbours_session_is_refused_with_the_cure() {
    let run = Sandbox::new().run(&["own_methods::expires_all", "own_methods::neighbour"]);
    run.failed("interference")
        .says("`sees_own(method)`")
        .test_passed("own_methods::neighbour");
}

/// Another manager, whose methods call the index as any code does.
struct Gateway(#[expect(dead_code, reason = "it gives the type a size")] u8);

#[track(id = u8, closes(close))]
impl Gateway {
    fn close(&self, _id: u8) {}

    fn online(&self) -> Vec<u32> {
        through_a_helper(&INDEX)
    }
}

#[session_test]
fn another_managers_methods_see_the_cut_listing(scope: Scope) {
    INDEX.0.lock().unwrap().insert(8);
    INDEX.open(9);
    let gateway = scope.manage(Arc::new(Gateway(0)));
    gateway.close(0);
    assert_eq!(gateway.online(), [9]);
}
