//! Two proxies of one manager.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use session_test::EventKind::{Closed, Created};
use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::store::{GLOBAL, Global, Own, Store, history};

#[session_proxy(manager = Arc<Store>, id = u32)]
impl Second {
    #[shared]
    fn start() -> Arc<Store> {
        Arc::clone(&GLOBAL)
    }

    #[creates]
    fn open(&self, user: &str) -> u32;

    #[closes]
    fn close(&self, id: u32) -> Result<(), String>;
}

#[session_test]
fn a_test_that_holds_both_records_each_session_in_one(first: Own, scope: Scope) {
    let store = Proxy::manager(&first);
    let second = Second::wrap(&scope, Arc::clone(store));
    let by_handler = store.open("a");
    let by_second = second.open("b");
    assert_eq!(store.ids(), [by_handler, by_second]);

    store.close(by_second).unwrap();
    second.close(by_handler).unwrap();
    assert_eq!(
        history(&first),
        [(Created, by_handler), (Closed, by_handler)]
    );
    assert_eq!(
        history(&second),
        [(Created, by_second), (Closed, by_second)]
    );
}

#[session_test]
#[ignore = "a subject"]
async fn owner(_second: Second) {
    wait_for_log("ready").await;
    assert_eq!(GLOBAL.open("the owner"), 0);
    log("owned");
    wait_for_log("done").await;
    assert_eq!(GLOBAL.truth(), [0]);
}

#[session_test]
#[ignore = "a subject"]
async fn interferes(_global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    GLOBAL.close(GLOBAL.open("a")).unwrap();
    log("ready");
    wait_for_log("owned").await;
    assert_eq!(GLOBAL.ids(), [0; 0]);
    GLOBAL.close(0).unwrap();
}

#[test]
fn a_session_of_the_other_proxy_is_hidden_and_guarded() {
    let run = Sandbox::new().run(&["two_proxies::interferes", "two_proxies::owner"]);
    run.failed("interference")
        .says("belongs to `two_proxies::owner`")
        .test_passed("two_proxies::owner");
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_id(_global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    GLOBAL.open("a");
    std::thread::spawn(|| GLOBAL.clear()).join().unwrap();
    log("ready");
    wait_for_log("owned").await;
}

#[test]
fn an_id_that_goes_to_the_other_proxy_is_left_alone() {
    let subjects = ["two_proxies::loses_its_id", "two_proxies::owner"];
    Sandbox::new().run(&subjects).passed();
}

#[session_test]
#[ignore = "a subject"]
async fn creates_by_declaration(second: Second) {
    wait_for_log("ready").await;
    assert_eq!(second.open("the owner"), 0);
    log("owned");
    wait_for_log("done").await;
    assert_eq!(GLOBAL.truth(), [0]);
}

#[session_test]
#[ignore = "a subject"]
async fn creates_without_a_proxy() {
    wait_for_log("ready").await;
    assert_eq!(GLOBAL.open("nobody's"), 0);
    log("owned");
    wait_for_log("done").await;
    GLOBAL.close(0).unwrap();
    log("closed");
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_id_and_waits(scope: Scope) {
    scope.defer(async {
        log("done");
        wait_for_log("closed").await;
    });
    let _own = Own::wrap(&scope, Arc::clone(&GLOBAL));
    GLOBAL.open("a");
    std::thread::spawn(|| GLOBAL.clear()).join().unwrap();
    log("ready");
    wait_for_log("owned").await;
}

#[test]
fn an_id_that_goes_to_a_declared_create_of_the_other_proxy_is_left_alone() {
    let subjects = [
        "two_proxies::loses_its_id",
        "two_proxies::creates_by_declaration",
    ];
    Sandbox::new().run(&subjects).passed();
}

#[test]
fn an_id_that_goes_to_a_caller_without_a_proxy_is_left_alone() {
    let subjects = [
        "two_proxies::loses_its_id_and_waits",
        "two_proxies::creates_without_a_proxy",
    ];
    Sandbox::new().run(&subjects).passed();
}

#[session_proxy(manager = Arc<Store>, id = u32)]
impl Verifying {
    #[per_test]
    fn start() -> Arc<Store> {
        Arc::default()
    }

    #[closes(verify)]
    fn close(&self, id: u32) -> Result<(), String>;

    #[exists]
    fn has(&self, id: u32) -> bool {
        self.truth().contains(&id)
    }
}

#[session_test]
fn an_id_that_is_given_out_again_does_not_fail_its_close(verifying: Verifying) {
    let store: &Store = &verifying;
    let id = store.open("a");
    // A close from outside is verified at teardown.
    let reuse = || {
        store.close(id).unwrap();
        assert_eq!(store.open("nobody's"), id);
    };
    std::thread::scope(|threads| threads.spawn(reuse).join().unwrap());
    assert_eq!(store.ids(), [0; 0]);
}

/// Has two kinds of session, with one type of id.
#[derive(Default)]
struct Chat(Mutex<BTreeSet<(&'static str, u32)>>);

#[track(id = u32, creates(open_room, claims = id), closes(close_room))]
#[track(id = u32, creates(add_user, claims = id), closes(remove_user))]
impl Chat {
    fn open_room(&self, id: u32) {
        self.0.lock().unwrap().insert(("room", id));
    }

    fn close_room(&self, id: u32) {
        assert!(self.0.lock().unwrap().remove(&("room", id)));
    }

    fn add_user(&self, id: u32) {
        self.0.lock().unwrap().insert(("user", id));
    }

    fn remove_user(&self, id: u32) {
        assert!(self.0.lock().unwrap().remove(&("user", id)));
    }
}

#[session_proxy(manager = Arc<Chat>, id = u32)]
impl Rooms {
    #[per_test]
    fn start() -> Arc<Chat> {
        Arc::default()
    }

    #[closes]
    fn close_room(&self, id: u32);
}

#[session_proxy(manager = Arc<Chat>, id = u32)]
impl Users {
    #[per_test]
    fn start(rooms: Rooms) -> Arc<Chat> {
        Arc::clone(Proxy::manager(&rooms))
    }

    #[closes]
    fn remove_user(&self, id: u32);
}

#[session_test]
fn each_kind_of_session_goes_to_the_proxy_that_closes_it(rooms: Rooms, users: Users) {
    let chat = Proxy::manager(&rooms);
    chat.open_room(1);
    chat.add_user(1);
    chat.add_user(2);
    chat.remove_user(1);
    assert_eq!(Proxy::owned(&rooms), [1]);
    assert_eq!(Proxy::owned(&users), [2]);
}
