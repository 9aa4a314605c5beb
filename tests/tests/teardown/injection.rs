//! Faults injected into one test's calls, and the history that they leave.

use std::io;

use session_test::EventKind::{Closed, Created, Suspended};
use tokio::time::Instant;

use crate::prelude::*;

const SECOND: Duration = Duration::from_secs(1);

subjects!(
    #[session_test]
    async fn holds_before(scope: Scope, sessions: Sessions) {
        let gate = inject!(sessions, connect).hold_before();
        let held = scope.spawn(async move { sessions.connect("a").await });
        gate.reached().await.unwrap();
        log("held");
        gate.open();
        held.await.unwrap().unwrap();
    }
);

#[test]
fn a_call_is_held_before_the_manager_sees_it() {
    for run in each_flavor("injection::holds_before") {
        run.passed().logged(&["held", "open a", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn holds_after(scope: Scope, sessions: Sessions) {
        let gate = inject!(sessions, open).hold_after();
        let caller = sessions.clone();
        let held = scope.spawn_thread(move || log(format!("got {}", caller.open("a"))));
        gate.reached().await.unwrap();
        assert_eq!(Proxy::owned(&sessions), ["a"]);
        log("held");
        gate.open();
        held.join().unwrap();
    }
);

#[test]
fn a_call_is_held_after_it_is_recorded() {
    for run in each_flavor("injection::holds_after") {
        run.passed().logged(&["open a", "held", "got a", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn ends_with_calls_held(scope: Scope, sessions: Sessions) {
        let gates = [
            inject!(sessions, connect).hold_after(),
            inject!(sessions, connect).nth(2).hold_before(),
        ];
        for (gate, name) in gates.iter().zip(["a", "too late"]) {
            let sessions = sessions.clone();
            scope.spawn(async move { sessions.connect(name).await });
            gate.reached().await.unwrap();
        }
    }
);

#[test]
fn calls_that_are_held_at_the_end_leak_nothing() {
    for run in each_flavor("injection::ends_with_calls_held") {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test]
    async fn fails_the_second(sessions: Sessions) {
        inject!(sessions, connect)
            .nth(2)
            .fail(io::Error::other("full"));
        inject!(sessions, close).fail(io::Error::other("busy"));
        sessions.connect("a").await.unwrap();
        assert_eq!(sessions.connect("b").await.unwrap_err().to_string(), "full");
        sessions.connect("c").await.unwrap();
        assert_eq!(sessions.close("c").await.unwrap_err().to_string(), "busy");
    }
);

#[test]
fn a_failed_call_never_reaches_the_manager() {
    for run in each_flavor("injection::fails_the_second") {
        run.passed()
            .logged(&["open a", "open c", "close c", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn delays(sessions: Sessions) {
        let delay = Duration::from_millis(20);
        let start = Instant::now();
        inject!(sessions, connect).delay(delay);
        sessions.connect("a").await.unwrap();
        assert!(start.elapsed() >= delay);
    }
);

#[test]
fn a_delay_runs_on_tokios_clock() {
    for run in each_flavor("injection::delays") {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test]
    async fn arms_beside_a_neighbour(sessions: Sessions) {
        inject!(sessions, connect).fail(io::Error::other("full"));
        log("armed");
        wait_for_log("close theirs").await;
        sessions.connect("a").await.unwrap_err();
    }
);

#[session_test]
#[ignore = "a subject"]
async fn neighbour(sessions: Sessions) {
    wait_for_log("armed").await;
    sessions.connect("theirs").await.unwrap();
}

#[test]
fn a_fault_spares_other_tests() {
    for run in each_flavor_beside("injection::arms_beside_a_neighbour", "injection::neighbour") {
        run.passed()
            .logged(&["armed", "open theirs", "close theirs"]);
    }
}

subjects!(
    #[session_test]
    async fn never_fires(sessions: Sessions) {
        inject!(sessions, close).fail(io::Error::other("busy"));
        sessions.open("a");
    }
);

#[test]
fn a_fault_that_never_fires_fails_the_test_and_spares_teardown() {
    for run in each_flavor("injection::never_fires") {
        run.failed("never fired")
            .says("`Sessions::close`, armed at tests/tests/teardown/injection.rs");
        run.closed_its_session();
    }
}

subjects!(
    #[session_test]
    async fn has_the_wrong_error(sessions: Sessions) {
        inject!(sessions, connect).fail("full");
        log("the test went on");
    }
);

#[test]
fn a_wrong_error_type_fails_at_once_and_names_the_right_one() {
    for run in each_flavor("injection::has_the_wrong_error") {
        run.failed("cannot fail `Sessions::connect` with a `&str`")
            .says("io::error::Error")
            .logged(&[]);
    }
}

subjects!(
    #[session_test]
    async fn reads_its_history(sessions: Sessions, clock: Clock) {
        let start = clock.now();
        let id = sessions.open("a");
        clock.advance(SECOND);
        sessions.save(&id);
        clock.auto_advance(SECOND);
        sessions.close(&id).await.unwrap();

        let history = Proxy::history(&sessions);
        let seconds = |time: std::time::SystemTime| time.duration_since(start).unwrap().as_secs();
        let events: Vec<_> = history
            .iter()
            .map(|event| (event.kind, &*event.id, seconds(event.time)))
            .collect();
        assert_eq!(
            events,
            [(Created, "a", 0), (Suspended, "a", 1), (Closed, "a", 1)]
        );
        assert_eq!(Proxy::history(&sessions), history);
        assert_eq!(seconds(clock.now()), 2);
    }
);

#[test]
fn history_has_the_clocks_time_and_does_not_tick_it() {
    for run in each_flavor("injection::reads_its_history") {
        run.passed();
    }
}
