//! Gates force an order, and never outlast their test.

use std::thread;

use crate::prelude::*;

subjects!(
    #[session_test]
    async fn holds_the_first_arrival(scope: Scope) {
        let gate = scope.gate("publish");
        let hook = gate.hook();
        let first = scope.spawn(async move {
            hook().await;
            log("first");
        });
        gate.reached().await.unwrap();
        scope.gate("publish").pass().await;
        log("second");
        gate.open();
        first.await.unwrap();
    }

    #[session_test]
    async fn holds_a_plain_thread(scope: Scope) {
        let gate = scope.gate("publish");
        let hook = gate.blocking_hook();
        let first = thread::spawn(move || {
            hook();
            log("first");
        });
        gate.reached().blocking().unwrap();
        log("second");
        gate.open();
        first.join().unwrap();
    }
);

#[test]
fn the_second_arrival_overtakes_the_first() {
    let subjects = [
        "gates::holds_the_first_arrival",
        "gates::holds_a_plain_thread",
    ];
    for run in each_flavor_of(&subjects) {
        run.passed().logged(&["second", "first"]);
    }
}

subjects!(
    #[session_test]
    async fn leaves_a_gate_shut(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        let gate = scope.gate("shut");
        let hook = gate.blocking_hook();
        scope.spawn_thread(move || {
            hook();
            log("let go");
        });
        gate.reached().await.unwrap();
        scope
            .clone()
            .defer(async move { scope.gate("made in teardown").pass().await });
    }
);

#[test]
fn teardown_opens_every_gate() {
    for run in each_flavor("gates::leaves_a_gate_shut") {
        run.passed().logged(&["open a", "let go", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn waits_for_nobody(scope: Scope) -> anyhow::Result<()> {
        Ok(scope
            .gate("lonely")
            .reached()
            .timeout(Duration::from_millis(10))
            .await?)
    }
);

#[test]
fn a_gate_that_is_never_reached_is_named() {
    for run in each_flavor("gates::waits_for_nobody") {
        run.failed(r#"waiting for the gate "lonely" to be reached"#)
            .says("never reached");
    }
}

subjects!(
    #[session_test(timeout = "1s")]
    async fn forgets_to_open(scope: Scope) {
        let opened = scope.gate("opened");
        opened.open();
        opened.pass().await;
        scope.gate("forgotten").pass().await;
    }
);

#[test]
fn a_timeout_names_the_gates_that_hold_something() {
    for run in each_flavor("gates::forgets_to_open") {
        run.failed("timed out")
            .says(r#"waiting on: the gate "forgotten""#)
            .omits(r#"the gate "opened", which"#);
    }
}
