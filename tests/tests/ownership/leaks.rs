//! Under `deny_leaks`, a session that the body leaves open fails the test.

use session_test::prelude::*;
use session_test_tests::subject::{log, wait_for_log};
use session_test_tests::{Outcome, Sandbox};

use crate::slot_files::Manager;
use crate::slots::Slots;

fn run(subject: &str) -> Outcome {
    let run = Sandbox::new().run(&[&format!("leaks::{subject}")]);
    run.left(&[]);
    run
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn leaks(slots: Slots) {
    let closed = slots.open();
    slots.open();
    slots.close(closed).await;
}

#[test]
fn a_leak_fails_the_test_and_is_closed_all_the_same() {
    run("leaks")
        .failed("under `deny_leaks`, the body left 1 session open")
        .says(concat!(
            "open:\n              Slots 1, from `open` at ",
            file!()
        ));
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn leaves_it_to_a_step(slots: Slots, scope: Scope) {
    let id = slots.open();
    scope.defer(async move { slots.close(id).await });
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn ends_during_a_create(slots: Slots, scope: Scope) {
    let gate = scope.gate("creating");
    let held = gate.clone();
    scope.spawn(async move { slots.open_then(async { held.pass().await }).await });
    gate.reached().await.unwrap();
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
#[should_panic(expected = "expected")]
fn leaks_and_panics_as_expected(slots: Slots) {
    slots.open();
    panic!("expected");
}

#[session_test(deny_leaks, isolate)]
#[ignore = "a subject"]
fn leaks_in_its_own_process(slots: Slots) {
    slots.open();
}

#[session_proxy(manager = Manager, id = u32)]
impl CalledBack {
    #[shared]
    fn start() -> Manager;

    /// As a manager does that tells a callback of each close.
    #[closes]
    fn close(&self, id: u32) {
        Manager.close(id);
        Proxy::disown(self, &id);
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn leaks_what_a_callback_disowns(sessions: CalledBack) {
    Proxy::adopt(&sessions, Manager.open());
}

#[test]
fn every_session_that_outlives_the_body_is_a_leak() {
    for subject in [
        "leaves_it_to_a_step",
        "ends_during_a_create",
        "leaks_and_panics_as_expected",
        "leaks_in_its_own_process",
        "leaks_what_a_callback_disowns",
    ] {
        run(subject).says("the body left 1 session open");
    }
}

#[session_proxy]
impl Slots {
    #[closes]
    async fn close_slowly(&self, id: u32) {
        log("closing");
        wait_for_log("teardown").await;
        Manager.close(id);
    }
}

#[session_test(deny_leaks, teardown_timeout = "60s")]
#[ignore = "a subject"]
async fn leaves_nothing_open(slots: Slots, scope: Scope) {
    let disowned = slots.open();
    Proxy::disown(&slots, &disowned);
    let closing = slots.open();
    Manager.close(disowned);

    let closer = slots.clone();
    let close = tokio::spawn(async move { closer.close_slowly(closing).await });
    wait_for_log("closing").await;
    scope.defer(async move {
        log("teardown");
        close.await.unwrap();
        slots.open();
    });
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn has_lost_its_session(slots: Slots) {
    Manager.close(slots.open());
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn finishes_between_cases(slots: Slots) {
    for _ in 0..3 {
        assert_eq!(slots.open(), 0);
        Proxy::finish_blocking(slots.clone());
    }
}

#[test]
fn a_session_that_is_gone_or_closing_is_no_leak() {
    for subject in [
        "leaves_nothing_open",
        "has_lost_its_session",
        "finishes_between_cases",
    ] {
        run(subject).passed();
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn fails_midway(slots: Slots) {
    slots.open();
    panic!("boom");
}

#[test]
fn a_failed_body_is_not_blamed_for_its_sessions_too() {
    run("fails_midway").failed("boom").omits("deny_leaks");
}
