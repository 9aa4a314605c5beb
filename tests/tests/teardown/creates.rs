//! Creates that are in flight when their caller gives up or their test ends, and those that come
//! later.

use tokio::time::timeout;

use crate::prelude::*;
use crate::sessions::CURE_FOR_A_DROP;

const MOMENT: Duration = Duration::from_millis(1);

subjects!(
    #[session_test]
    async fn drops_a_create(sessions: Sessions) {
        timeout(MOMENT, sessions.open_slowly("a"))
            .await
            .unwrap_err();
    }
);

#[test]
fn a_dropped_create_fails_the_test_and_names_the_call() {
    for run in each_flavor("creates::drops_a_create") {
        run.failed("a create was dropped in flight")
            .says(concat!("`open_slowly` at ", file!()));
        run.says(CURE_FOR_A_DROP).left(&["a"]);
    }
}

subjects!(
    #[session_test]
    async fn drops_a_cancel_safe_create(sessions: Sessions) {
        timeout(MOMENT, sessions.queue_forever()).await.unwrap_err();
        drop(sessions.open_slowly("never polled"));
    }
);

#[test]
fn a_create_that_leaves_nothing_may_be_dropped() {
    for run in each_flavor("creates::drops_a_cancel_safe_create") {
        run.passed().logged(&[]);
    }
}

subjects!(
    #[session_test(timeout = "1s")]
    async fn times_out_in_a_create(sessions: Sessions) {
        sessions.open_slowly("a").await;
        sessions.connect("too late").await.unwrap();
    }
);

#[test]
fn the_deadline_lets_a_create_finish() {
    for run in each_flavor("creates::times_out_in_a_create") {
        run.failed("the test timed out")
            .says("a create on Sessions: `open_slowly` at")
            .omits("leaked");
        run.says("Sessions \"a\"").left(&[]);
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn leaves_an_endless_create(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.spawn(async move { sessions.open_forever("b").await });
        wait_for_log("opening").await;
    }
);

#[test]
fn a_create_that_never_finishes_is_named_and_stops_nothing() {
    for run in each_flavor("creates::leaves_an_endless_create") {
        run.failed("a create was still in flight at the teardown limit")
            .says("`open_forever` at")
            .omits("also:");
        run.left(&["b"]);
    }
}

subjects!(
    #[session_test]
    async fn returns_during_a_create(scope: Scope, sessions: Sessions) {
        scope.spawn(async move { sessions.open_slowly("a").await });
        scope.gate("opening").reached().await.unwrap();
    }

    #[session_test]
    async fn returns_during_a_create_by_a_plain_task(scope: Scope, sessions: Sessions) {
        spawn_plain_task(async move { sessions.open_slowly("a").await });
        scope.gate("opening").reached().await.unwrap();
    }
);

#[test]
fn teardown_waits_for_a_task_that_is_creating() {
    let subjects = [
        "creates::returns_during_a_create",
        "creates::returns_during_a_create_by_a_plain_task",
    ];
    for run in each_flavor_of(&subjects) {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn is_outlasted_by_a_create(sessions: Sessions) {
        spawn_plain_thread(move || sessions.open_on_cue("a"));
        wait_for_log("open a").await;
    }
);

#[session_test]
#[ignore = "a subject"]
async fn lets_the_create_go() {
    log("cue");
    wait_for_log("close a").await;
}

#[test]
fn a_session_that_arrives_after_its_test_is_still_closed() {
    let subject = "creates::is_outlasted_by_a_create";
    for run in each_flavor_before(subject, "creates::lets_the_create_go") {
        run.failed("still in flight")
            .logged(&["open a", "cue", "close a"]);
    }
}
