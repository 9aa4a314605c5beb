//! Methods that call each other, and a proxy that calls tracked ones, count each session once.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use session_test::EventKind::{Closed, Created, Suspended};
use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;

use crate::store::history;

/// The parent of each session.
#[derive(Default)]
struct Tree(Mutex<BTreeMap<u32, Option<u32>>>);

#[track(
    id = u32,
    creates(open),
    creates(open_default),
    creates(open_with_child),
    creates(open_and_fail),
    creates(open_and_hang),
    creates(hang),
    creates(rotate),
    closes(rotate),
    closes(close),
    suspends(put_aside),
    creates(ensure, claims = id),
    creates(join, claims = room),
)]
impl Tree {
    fn open(&self, id: u32, parent: Option<u32>) -> io::Result<u32> {
        self.0.lock().unwrap().insert(id, parent);
        Ok(id)
    }

    fn open_default(&self) -> u32 {
        self.open(0, None).unwrap()
    }

    fn open_with_child(&self, id: u32) -> io::Result<u32> {
        self.open(id, None)?;
        self.open(id + 1, Some(id))?;
        Ok(id)
    }

    fn open_and_fail(&self, id: u32) -> io::Result<u32> {
        self.open(id, None)?;
        Err(io::Error::other("halfway"))
    }

    async fn open_and_hang(&self) -> u32 {
        self.hang().await
    }

    async fn hang(&self) -> u32 {
        std::future::pending().await
    }

    fn rotate(&self, old: u32, new: u32) -> io::Result<u32> {
        self.close(old);
        self.open(new, None)
    }

    /// Closes the session's children too.
    fn close(&self, id: u32) {
        self.0.lock().unwrap().remove(&id);
        let sessions = self.0.lock().unwrap().clone();
        for (child, parent) in sessions {
            if parent == Some(id) {
                self.close(child);
            }
        }
    }

    fn put_aside(&self, id: u32) {
        self.close(id);
    }

    fn ensure(&self, id: u32) {
        self.open(id, None).unwrap();
    }

    fn join(&self, room: u32, member: u32) {
        self.open(room, None).unwrap();
        self.open(member, Some(room)).unwrap();
    }

    fn open_many(&self, ids: &[u32]) {
        for id in ids {
            self.open(*id, None).unwrap();
        }
    }
}

#[session_proxy(manager = Tree, id = u32)]
impl Trees {
    #[per_test]
    fn default() -> Tree;
    #[creates]
    fn open(&self, id: u32, parent: Option<u32>) -> io::Result<u32>;
    #[closes]
    fn close(&self, id: u32);
    #[exists]
    fn has(&self, id: u32) -> bool {
        self.0.lock().unwrap().contains_key(&id)
    }
    /// It has no role here, and is declared for `inject!`.
    fn open_default(&self) -> u32;
}

#[session_test]
fn a_call_through_the_proxy_counts_once(trees: Trees) {
    trees.open(1, None).unwrap();
    trees.close(1);
    trees.open_default();
    assert_eq!(history(&trees), [(Created, 1), (Closed, 1), (Created, 0)]);
}

#[session_test]
fn a_fault_counts_each_call_once_and_meets_a_handlers(trees: Trees) {
    inject!(trees, open).nth(3).fail(io::Error::other("full"));
    trees.open(1, None).unwrap();
    let manager = Proxy::manager(&trees);
    manager.open(2, None).unwrap();
    assert_eq!(manager.open(3, None).unwrap_err().to_string(), "full");
    assert_eq!(Proxy::owned(&trees), [1, 2]);
}

#[session_test]
fn a_hold_meets_a_handlers_call(trees: Trees, scope: Scope) {
    let gate = inject!(trees, open_default).hold_after();
    let handler = trees.clone();
    let thread = scope.spawn_thread(move || Proxy::manager(&handler).open_default());
    gate.reached().blocking().unwrap();
    assert_eq!(history(&trees), [(Created, 0)]);
    gate.open();
    thread.join().unwrap();
}

#[session_test]
fn inner_creates_are_all_recorded(trees: Trees) {
    trees.open_with_child(1).unwrap();
    trees.open_many(&[3, 4]);
    trees.open_and_fail(5).unwrap_err();
    assert_eq!(history(&trees), [1, 2, 3, 4, 5].map(|id| (Created, id)));
}

#[session_test]
fn a_close_that_calls_itself_is_recorded_for_each_session(trees: Trees) {
    trees.open_with_child(1).unwrap();
    trees.close(1);
    assert_eq!(history(&trees)[2..], [(Closed, 2), (Closed, 1)]);
}

#[session_test]
fn a_method_that_closes_and_creates_keeps_the_order(trees: Trees) {
    trees.open(1, None).unwrap();
    trees.rotate(1, 1).unwrap();
    trees.rotate(1, 2).unwrap();
    let expected = [
        (Created, 1),
        (Closed, 1),
        (Created, 1),
        (Closed, 1),
        (Created, 2),
    ];
    assert_eq!(history(&trees), expected);
}

#[session_test]
fn the_outer_call_says_whether_a_session_is_gone(trees: Trees) {
    trees.open(1, None).unwrap();
    trees.put_aside(1);
    assert_eq!(history(&trees), [(Created, 1), (Suspended, 1)]);
}

#[session_test]
fn a_claim_that_was_there_is_not_taken_by_an_inner_create(trees: Trees) {
    trees.0.lock().unwrap().insert(1, None);
    trees.ensure(1);
    trees.ensure(2);
    assert_eq!(Proxy::owned(&trees), [2]);
}

#[session_test]
fn a_create_that_finds_its_claim_there_still_owns_what_it_adds(trees: Trees) {
    trees.0.lock().unwrap().insert(1, None);
    trees.join(1, 2);
    assert_eq!(Proxy::owned(&trees), [2]);
}

#[session_proxy(manager = Tree, id = u32)]
impl Pairs {
    #[per_test]
    fn default() -> Tree;

    #[creates]
    fn open(&self, id: u32) -> io::Result<u32> {
        Proxy::manager(self).open(id + 1, None)?;
        Proxy::manager(self).open(id, None)
    }

    #[closes]
    fn close(&self, id: u32) {
        Proxy::manager(self).close(id + 1);
        Proxy::manager(self).close(id);
    }
}

#[session_test]
fn each_call_in_the_body_of_a_proxys_method_is_recorded(pairs: Pairs) {
    pairs.open(1).unwrap();
    pairs.close(1);
    let expected = [(Created, 2), (Created, 1), (Closed, 2), (Closed, 1)];
    assert_eq!(history(&pairs), expected);
}

#[session_test]
#[ignore = "a subject"]
async fn drops_nested_creates(trees: Trees) {
    let manager = Proxy::manager(&trees);
    manager.open_default();
    tokio::select! {
        biased;
        _ = manager.open_and_hang() => {}
        () = async {} => {}
    }
}

#[test]
fn the_report_has_only_the_outer_calls() {
    let run = Sandbox::new().run(&["nesting::drops_nested_creates"]);
    run.failed("may have leaked: `open_and_hang` at")
        .says("Trees 0, from `open_default` at")
        .omits("also:");
}
