//! Teardown closes exactly what the test still owns.

use crate::prelude::*;

subjects!(
    #[session_test]
    async fn closes_twice(sessions: Sessions) {
        let id = sessions.open("a");
        sessions.close(&id).await.unwrap();
        sessions.close(&id).await.unwrap();
    }
);

#[test]
fn a_second_close_reaches_the_manager_and_teardown_adds_no_third() {
    for run in each_flavor("ownership::closes_twice") {
        run.passed().logged(&["open a", "close a", "close a again"]);
    }
}

subjects!(
    #[session_test]
    async fn reuses_an_id(sessions: Sessions) {
        sessions.close(&sessions.open("a")).await.unwrap();
        sessions.open("a");
    }
);

#[test]
fn an_id_that_comes_back_is_a_new_session() {
    for run in each_flavor("ownership::reuses_an_id") {
        run.passed()
            .logged(&["open a", "close a", "open a", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn loses_its_id(scope: Scope, sessions: Sessions) {
        scope.defer(async { log("torn down") });
        let id = sessions.open("a");
        unseen(&sessions).remove(&id);
        wait_for_log("reused").await;
    }
);

#[session_test]
#[ignore = "a subject"]
async fn inherits_the_id(sessions: Sessions) {
    wait_for_log("close a").await;
    sessions.open("a");
    log("reused");
    wait_for_log("torn down").await;
}

#[test]
fn an_earlier_owner_leaves_a_reused_id_alone() {
    for run in each_flavor_beside("ownership::loses_its_id", "ownership::inherits_the_id") {
        run.passed().logged(&[
            "open a",
            "close a",
            "open a",
            "reused",
            "torn down",
            "close a",
        ]);
    }
}

subjects!(
    #[session_test]
    async fn adopts_and_disowns(sessions: Sessions) {
        Proxy::adopt(&sessions, unseen(&sessions).open("adopted"));
        let id = sessions.open("disowned");
        assert_eq!(
            [Proxy::disown(&sessions, &id), Proxy::disown(&sessions, &id)],
            [true, false]
        );
        assert_eq!(Proxy::owned(&sessions), ["adopted"]);
    }
);

#[test]
fn an_adopted_session_is_closed_and_a_disowned_one_is_not() {
    for run in each_flavor("ownership::adopts_and_disowns") {
        run.passed().left(&["disowned"]);
    }
}

subjects!(
    #[session_test]
    async fn fails_to_claim(sessions: Sessions) {
        unseen(&sessions).open("taken");
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| sessions.claim("taken")))
            .unwrap_err();
    }
);

#[test]
fn a_failed_create_owns_nothing() {
    for run in each_flavor("ownership::fails_to_claim") {
        run.passed().left(&["taken"]);
    }
}
