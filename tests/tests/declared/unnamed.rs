//! Managers that teardown has no way to.

use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::held::Pool;
use crate::rooms::on_a_plain_thread;

#[session_test]
#[ignore = "a subject"]
fn forgets_one_of_two(scope: Scope) {
    let forgotten = Pool::new("forgotten");
    forgotten.open();
    scope.manage(Arc::new(Pool::new("managed"))).open();
}

#[test]
fn a_session_left_open_fails_the_test_with_every_cure() {
    let run = Sandbox::new().run(&["unnamed::forgets_one_of_two"]);
    run.failed("left 1 session open that teardown cannot reach")
        .says(concat!("Pool 0, from `open` at ", file!()));
    for cure in [
        "shared = ",
        "scope.manage(",
        "a fixture's value",
        "ends_on_drop",
    ] {
        run.says(cure);
    }
    run.logged(&[
        "forgotten is dropped",
        "managed closes 0",
        "managed is dropped",
    ]);
}

#[session_test]
#[ignore = "a subject"]
fn closes_everything_itself(scope: Scope) {
    let pool = Pool::new("it");
    let ids = [pool.open(), pool.open(), pool.open()];
    pool.plant();
    assert_eq!(pool.ids(), [0, 1, 2, 3], "its listing is whole");
    assert_eq!(scope.sessions::<usize>(), ids);

    on_a_plain_thread(|| pool.close(ids[0]));
    let moved = Arc::new(pool);
    moved.close(ids[1]);
    scope.defer(async move { moved.close(ids[2]) });
}

#[test]
fn a_test_that_closes_its_sessions_needs_no_wiring() {
    Sandbox::new()
        .run(&["unnamed::closes_everything_itself"])
        .passed();
}

/// Two tests use it in turn, so that both have a manager at one address.
static PLACE: Mutex<Option<Pool>> = Mutex::new(None);

#[session_test]
#[ignore = "a subject"]
async fn leaks_at_an_address() {
    PLACE.lock().unwrap().insert(Pool::new("first")).open();
    log("leaked");
    wait_for_log("done").await;
}

#[session_test]
#[ignore = "a subject"]
async fn reuses_the_address() {
    wait_for_log("leaked").await;
    let mut place = PLACE.lock().unwrap();
    let pool = place.insert(Pool::new("second"));
    pool.close(pool.open());
    log("done");
}

#[test]
fn an_address_says_nothing_about_another_tests_manager() {
    let run = Sandbox::new().run(&[
        "unnamed::leaks_at_an_address",
        "unnamed::reuses_the_address",
    ]);
    run.failed("teardown cannot reach")
        .test_passed("unnamed::reuses_the_address");
}

#[derive(Default)]
struct Users(Mutex<Vec<String>>);

#[track(id = String, ends_on_drop, creates(add, claims = name), closes(remove))]
impl Users {
    fn add(&self, name: &str) {
        self.0.lock().unwrap().push(name.to_owned());
    }

    fn remove(&self, name: &str) {
        self.0.lock().unwrap().retain(|other| other != name);
        log(format!("remove {name}"));
    }
}

/// Builds its manager where no test can reach it.
async fn serve() {
    let users = Users::default();
    users.add("ada");
    users.add("bob");
    users.remove("bob");
    std::future::pending().await
}

#[session_test]
#[ignore = "a subject"]
async fn leaves_a_user() {
    tokio::spawn(serve());
    wait_for_log("remove bob").await;
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn leaves_a_user_under_deny_leaks() {
    tokio::spawn(serve());
    wait_for_log("remove bob").await;
}

#[test]
fn ends_on_drop_closes_nothing_and_still_reports() {
    Sandbox::new()
        .run(&["unnamed::leaves_a_user"])
        .passed()
        .logged(&["remove bob"]);
    Sandbox::new()
        .run(&["unnamed::leaves_a_user_under_deny_leaks"])
        .failed("the body left 1 session open")
        .says("left to end with its manager")
        .omits("also:");
}

struct Borrowing<T>(T);

#[track(id = u8, creates(open), closes(close))]
impl<T> Borrowing<T> {
    fn open(&self) -> u8 {
        0
    }

    fn close(&self, _id: u8) {}
}

#[session_test]
#[ignore = "a subject"]
fn manages_a_type_that_may_borrow(scope: Scope) {
    let local = 7;
    let borrowing = Borrowing(&local);
    borrowing.close(borrowing.open());
    scope.manage(Arc::new(Borrowing(7))).open();
}

#[test]
fn a_generic_block_that_may_borrow_is_told_how_to_be_reached() {
    let run = Sandbox::new().run(&["unnamed::manages_a_type_that_may_borrow"]);
    run.failed("left 1 session open").says("`instance = self`");
}
