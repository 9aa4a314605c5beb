//! `#[should_panic]` accepts the body's own panic, and nothing else.

use crate::endings::Panicking;
use crate::neighbours::BesideOwner;
use crate::prelude::*;

#[session_test]
#[ignore = "a subject"]
async fn throws_a_value() {
    std::panic::panic_any(1..3_u8);
}

/// A wrapper such as a retry loop sees what the body threw.
#[test]
fn a_payload_reaches_the_caller_intact() {
    let payload = std::thread::spawn(throws_a_value).join().unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&(1..3_u8)));
}

subjects!(
    #[session_test]
    #[should_panic(expected = "boom")]
    async fn as_expected(sessions: Sessions) {
        sessions.open("a");
        panic!("boom");
    }

    #[session_test(deny_task_panics)]
    #[should_panic]
    async fn with_any_payload(sessions: Sessions) {
        sessions.open("a");
        std::panic::panic_any(7);
    }
);

#[test]
fn an_expected_panic_passes_and_is_cleaned_up_after() {
    let subjects = [
        "should_panic::as_expected",
        "should_panic::with_any_payload",
    ];
    for run in each_flavor_of(&subjects) {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test]
    #[should_panic(expected = "boom")]
    async fn with_another_message() {
        panic!("bang");
    }

    #[session_test]
    #[should_panic]
    async fn returns() {}

    #[session_test]
    #[should_panic]
    async fn in_set_up(_fixture: Panicking) {}

    #[session_test(timeout = "10ms")]
    #[should_panic]
    async fn times_out() {
        pending().await
    }

    #[session_test]
    #[should_panic]
    async fn fails_to_close(sessions: Sessions) {
        sessions.open("panics");
    }

    #[session_test]
    #[should_panic(expected = "boom")]
    async fn panics_and_fails_to_close(sessions: Sessions) {
        sessions.open("fails");
        panic!("boom");
    }

    #[session_test]
    #[should_panic]
    async fn interferes(_owner: BesideOwner, sessions: Sessions) {
        sessions.save("theirs");
    }

    #[session_test]
    #[should_panic]
    async fn drops_a_create(sessions: Sessions) {
        tokio::time::timeout(Duration::from_millis(1), sessions.open_slowly("a"))
            .await
            .unwrap();
    }

    #[session_test]
    #[should_panic]
    async fn leaves_a_panicked_thread(scope: Scope) {
        let thread = scope.spawn_thread(|| panic!("boom"));
        wait_until("the thread to end", || thread.is_finished())
            .await
            .unwrap();
    }

    #[session_test(deny_task_panics)]
    #[should_panic]
    async fn has_a_denied_panic(scope: Scope) {
        scope.spawn(async { panic!("boom") }).await.unwrap();
    }

    #[session_test]
    #[should_panic]
    async fn arms_in_vain(sessions: Sessions) {
        inject!(sessions, open).delay(Duration::ZERO);
        panic!("boom");
    }
);

#[test]
fn nothing_else_passes_for_the_expected_panic() {
    let cases = [
        ("with_another_message", "bang"),
        ("returns", "the test should panic, but it returned"),
        ("in_set_up", "setting up the fixture Panicking panicked"),
        ("times_out", "timed out"),
        ("fails_to_close", "the close panicked"),
        ("panics_and_fails_to_close", "the server refused"),
        ("drops_a_create", "dropped in flight"),
        ("leaves_a_panicked_thread", "nobody joined"),
        ("has_a_denied_panic", "deny_task_panics"),
        ("arms_in_vain", "never fired"),
    ];
    for (subject, reason) in cases {
        for run in each_flavor(&format!("should_panic::{subject}")) {
            run.says(reason);
        }
    }
    for run in each_flavor_beside("should_panic::interferes", "neighbours::owner") {
        run.failed("interference");
    }
}
