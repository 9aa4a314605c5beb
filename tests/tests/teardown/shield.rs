//! A shielded create finishes although its caller has given up.

use std::future::poll_fn;
use std::task::Poll;

use tokio::time::timeout;

use crate::prelude::*;

subjects!(
    #[session_test]
    async fn drops_a_shielded_create(sessions: Sessions) {
        timeout(Duration::from_millis(1), sessions.open_shielded("a"))
            .await
            .unwrap_err();
    }

    #[session_test]
    async fn drops_a_shielded_create_in_teardown(scope: Scope, sessions: Sessions) {
        scope.defer(async move {
            let mut create = Box::pin(sessions.open_shielded("a"));
            let first_poll = poll_fn(|cx| Poll::Ready(create.as_mut().poll(cx))).await;
            assert!(first_poll.is_pending());
        });
    }
);

#[test]
fn a_shielded_create_finishes_and_is_closed() {
    let subjects = [
        "shield::drops_a_shielded_create",
        "shield::drops_a_shielded_create_in_teardown",
    ];
    for run in each_flavor_of(&subjects) {
        run.passed().closed_its_session();
    }
}
