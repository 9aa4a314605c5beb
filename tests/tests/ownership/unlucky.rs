//! Calls and endings that come in the worst order.

use std::sync::Barrier;

use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has};
use tokio::task::yield_now;

use crate::slot_files::Manager;
use crate::slots::{Audited, Slots};

#[session_test]
#[ignore = "a subject"]
async fn reopens_during_its_close(slots: Slots) {
    let id = slots.open();
    let reopen = async {
        while Manager.is_open(id) {
            yield_now().await;
        }
        slots.open()
    };
    assert_eq!(tokio::join!(biased; slots.close(id), reopen).1, id);
}

#[test]
fn an_id_reused_before_its_close_returns_is_still_cleaned_up() {
    let outcome = Sandbox::new().run(&["unlucky::reopens_during_its_close"]);
    outcome.passed().left(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn gives_up_on_finish(slots: Slots) {
    slots.open();
    tokio::select! {
        biased;
        () = Proxy::finish(slots) => unreachable!("the close yields first"),
        () = async {} => {}
    }
}

#[test]
fn teardown_completes_a_finish_that_was_dropped() {
    let outcome = Sandbox::new().run(&["unlucky::gives_up_on_finish"]);
    outcome.passed().left(&[]);
}

static TURNS: Barrier = Barrier::new(2);

#[session_test]
#[ignore = "a subject"]
async fn loses_its_id(slots: Slots, scope: Scope) {
    // Last of all, after its session has been dealt with.
    scope.defer(async {
        TURNS.wait();
    });
    Manager.close(slots.open());
    TURNS.wait();
    TURNS.wait();
    // First of all: the heir's create returns only when teardown is under way.
    scope.defer(async {
        TURNS.wait();
    });
}

#[session_test]
#[ignore = "a subject"]
async fn inherits_the_id(slots: Slots) {
    TURNS.wait();
    let id = slots.open_then(async {
        TURNS.wait();
        TURNS.wait();
        // Only widens the window. Whoever wins, the session must survive.
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    });
    let id = id.await;
    TURNS.wait();
    assert!(Manager.is_open(id));
}

#[test]
fn an_old_owner_spares_an_id_whose_new_create_is_in_flight() {
    // The scale lengthens teardown's wait for the create, so that a slow machine cannot outlast it.
    let outcome = Sandbox::new()
        .launch(&["unlucky::loses_its_id", "unlucky::inherits_the_id"])
        .env("SESSION_TEST_TIMEOUT_SCALE", "100")
        .run();
    outcome.passed().left(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn drops_an_eager_create(slots: Slots) {
    drop(slots.open_eagerly());
}

#[test]
fn a_create_that_began_before_its_first_poll_is_in_flight() {
    let outcome = Sandbox::new().run(&["unlucky::drops_an_eager_create"]);
    assert_has(outcome.failure(), "dropped in flight");
}

#[session_test]
#[ignore = "a subject"]
fn prunes_its_own_manager(audited: Audited) {
    audited.prune();
}

#[test]
fn exclusive_is_required_of_any_proxy() {
    let outcome = Sandbox::new().run(&["unlucky::prunes_its_own_manager"]);
    assert_has(outcome.failure(), "take `Exclusive<Audited>`");
}

#[session_test]
#[ignore = "a subject"]
fn goes_round_its_own_proxy(audited: Audited) {
    assert_eq!([audited.open(), Manager.open()], [0, 1]);
}

#[test]
fn a_tests_own_manager_is_audited_for_what_it_did_not_create() {
    let outcome = Sandbox::new().run(&["unlucky::goes_round_its_own_proxy"]);
    assert_has(
        outcome.failure(),
        "1 session appeared that no test created: 1\n",
    );
}
