//! A create through a proxy that comes after the end of the body.

use tokio::time::timeout;

use crate::prelude::*;

subjects!(
    #[session_test(deny_task_panics)]
    async fn creates_after_the_body(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        let gate = scope.gate("task");
        let late = sessions.clone();
        spawn_plain_task(async move {
            gate.pass().await;
            let create = timeout(Duration::from_millis(20), late.connect("by a task")).await;
            log(if create.is_err() {
                "never resolved"
            } else {
                "resolved"
            });
        });
        let gate = scope.gate("thread");
        scope.spawn_thread(move || {
            gate.pass().blocking();
            sessions.open("by a thread");
            log("the thread went on");
        });
        scope.gate("task").reached().await.unwrap();
        scope.gate("thread").reached().await.unwrap();
        scope.defer(wait_for_log("never resolved"));
    }
);

#[test]
fn a_create_after_the_body_never_reaches_the_manager() {
    for run in each_flavor("late::creates_after_the_body") {
        run.passed()
            .logged(&["open a", "never resolved", "close a"]);
    }
}
