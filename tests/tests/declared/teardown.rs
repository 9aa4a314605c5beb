//! Teardown when something else is under way: a close, a create, or the test's first use of a fixture.

use std::collections::BTreeSet;
use std::future;
use std::sync::{Arc, Mutex, OnceLock};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

/// Gives out its lowest free id, and has no `exists`.
#[derive(Default)]
struct Desks(Mutex<BTreeSet<u8>>);

#[track(id = u8, creates(take), closes(release), closes(release_and_hang))]
impl Desks {
    async fn take(&self, before_return: impl Future<Output = ()>) -> u8 {
        let id = (0..).find(|id| self.0.lock().unwrap().insert(*id)).unwrap();
        before_return.await;
        id
    }

    fn release(&self, id: u8) {
        self.0.lock().unwrap().remove(&id);
        log(format!("release {id}"));
    }

    async fn release_and_hang(&self, id: u8) {
        self.0.lock().unwrap().remove(&id);
        log("freed");
        future::pending::<()>().await;
    }
}

static DESKS: OnceLock<Arc<Desks>> = OnceLock::new();

#[session_fixture(SharedDesks, shared)]
fn shared_desks() -> Arc<Desks> {
    Arc::clone(DESKS.get_or_init(Arc::default))
}

#[session_test(teardown_timeout = "1s")]
#[ignore = "a subject"]
async fn drops_its_close(desks: SharedDesks, scope: Scope) {
    scope.defer(async { log("torn down") });
    let id = desks.take(async {}).await;
    scope.spawn(async move { desks.release_and_hang(id).await });
    wait_for_log("taken again").await;
}

#[session_test]
#[ignore = "a subject"]
async fn gets_the_freed_id(desks: SharedDesks) {
    wait_for_log("freed").await;
    let before_return = async {
        log("taken again");
        wait_for_log("torn down").await;
    };
    let id = desks.take(before_return).await;
    assert!(desks.0.lock().unwrap().contains(&id));
}

#[test]
fn a_close_that_was_dropped_may_have_freed_its_id() {
    Sandbox::new()
        .run(&["teardown::drops_its_close", "teardown::gets_the_freed_id"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn starts_the_fixture(_desks: SharedDesks) {
    log("started");
}

#[session_test]
#[ignore = "a subject"]
async fn takes_the_fixture_in_teardown(scope: Scope) {
    wait_for_log("started").await;
    let in_step = scope.clone();
    scope.defer(async move { in_step.fixture::<SharedDesks>().await.map(drop) });
    DESKS.get().unwrap().take(async {}).await;
}

#[test]
fn a_session_is_closed_if_its_manager_is_given_only_in_teardown() {
    Sandbox::new()
        .run(&[
            "teardown::starts_the_fixture",
            "teardown::takes_the_fixture_in_teardown",
        ])
        .passed()
        .logged(&["started", "release 0"]);
}

/// Its close does nothing.
struct Sticky;

#[track(id = u8, creates(open), closes(close, verify), exists(has))]
impl Sticky {
    async fn open(&self, id: u8) -> u8 {
        if id == 2 {
            log("opening late");
            wait_for_log("asked").await;
        }
        id
    }

    fn close(&self, _id: u8) {}

    /// It is async, so a sync close leaves the question to teardown.
    async fn has(&self, id: u8) -> bool {
        wait_for_log("opening late").await;
        if id == 1 {
            log("asked");
        }
        id == 1
    }
}

#[session_test]
#[ignore = "a subject"]
async fn creates_late_while_a_close_is_verified(scope: Scope) {
    let sticky = scope.manage(Arc::new(Sticky));
    sticky.close(sticky.open(1).await);
    tokio::spawn(async move {
        wait_for_log("in teardown").await;
        sticky.open(2).await;
    });
    scope.defer(async { log("in teardown") });
}

#[test]
fn a_late_create_does_not_cancel_a_verification() {
    Sandbox::new()
        .run(&["teardown::creates_late_while_a_close_is_verified"])
        .failed("is still there");
}

/// Has one id for everybody. Teardown is slow to get to its close.
struct Seat;

static SEAT: Seat = Seat;

#[track(id = u8, shared = &SEAT, creates(take), closes(leave), cleanup = leave_slowly)]
impl Seat {
    fn take(&self) -> u8 {
        0
    }

    fn leave(&self, _id: u8) {
        log("left");
    }
}

async fn leave_slowly(seat: &Seat, id: u8) {
    log("cleaning");
    wait_for_log("taken again").await;
    seat.leave(id);
}

#[session_test]
#[ignore = "a subject"]
fn loses_its_id_during_the_cleanup(scope: Scope) {
    scope.defer(async { log("torn down") });
    SEAT.take();
}

#[session_test]
#[ignore = "a subject"]
async fn is_given_the_id_meanwhile() {
    wait_for_log("cleaning").await;
    let id = SEAT.take();
    log("taken again");
    wait_for_log("torn down").await;
    SEAT.leave(id);
}

#[test]
fn a_cleanup_that_is_overtaken_closes_nothing_and_fails_nobody() {
    Sandbox::new()
        .run(&[
            "teardown::loses_its_id_during_the_cleanup",
            "teardown::is_given_the_id_meanwhile",
        ])
        .passed()
        .logged(&["cleaning", "taken again", "torn down", "left"]);
}
