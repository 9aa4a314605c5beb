//! The order of teardown, and what its steps may do and need.

use std::io;
use std::pin::Pin;
use std::time::Instant;

use session_test_tests::assert_has;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::oneshot;

use crate::manager::Manager;
use crate::prelude::*;

/// A client that runs a runtime of its own, as blocking HTTP and database clients do.
fn blocking_client<T>(request: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(request)
}

#[session_proxy(manager = Manager, id = String)]
impl Blocking {
    #[per_test]
    fn start() -> Manager {
        Manager::new()
    }

    #[creates]
    fn open(&self, name: &str) -> String;

    #[closes]
    fn close(&self, id: &str) -> io::Result<()> {
        blocking_client(Proxy::manager(self).close(id))
    }

    #[shutdown]
    fn stop(_manager: &Manager) {
        log("shut down");
    }
}

subjects!(
    #[session_test]
    async fn mixes_steps(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.defer(async { log("first deferred") });
        let own = scope.fixture::<Blocking>().await.unwrap();
        own.open("b");
        sessions.open("c");
        scope.defer(async { log("last deferred") });
        own.open("d");
    }
);

#[test]
fn everything_is_undone_newest_first() {
    let opened = ["open a", "open b", "open c", "open d"];
    let undone = [
        "close d",
        "last deferred",
        "close c",
        "close b",
        "shut down",
        "first deferred",
        "close a",
    ];
    for run in each_flavor("teardown::mixes_steps") {
        run.passed().logged(&[&opened[..], &undone].concat());
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn every_close_goes_wrong(sessions: Sessions) {
        for name in [
            "a", "fails", "b", "panics", "c", "hangs", "d", "blocks", "e",
        ] {
            sessions.open(name);
        }
        panic!("the body's own");
    }
);

#[test]
fn no_close_stops_the_next_or_hides_the_bodys_failure() {
    for run in each_flavor("teardown::every_close_goes_wrong") {
        run.failed("the body's own")
            .left(&["blocks", "fails", "hangs", "panics"]);
        run.says("the server refused").says("the close panicked");
        run.says(r#"closing Sessions "hangs" timed out after 1s"#)
            .says(r#""blocks" blocked its thread"#);
    }
}

subjects!(
    #[session_test]
    async fn deferred_steps_go_wrong(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.defer(async { panic!("the step panicked") });
        scope.defer(async { Err::<(), _>("the step failed") });
    }
);

#[test]
fn a_failed_step_fails_a_test_whose_body_passed() {
    for run in each_flavor("teardown::deferred_steps_go_wrong") {
        run.failed(concat!("the step deferred at ", file!()))
            .closed_its_session();
        run.says("the step failed").says("the step panicked");
    }
}

subjects!(
    #[session_test]
    async fn needs_a_task(scope: Scope) {
        let (request, requested) = oneshot::channel::<oneshot::Sender<()>>();
        tokio::spawn(async { requested.await.unwrap().send(()) });
        scope.defer(async {
            let (reply, replied) = oneshot::channel();
            request.send(reply).unwrap();
            replied.await.map(|()| log("the task replied"))
        });
    }

    #[session_test]
    async fn yields_to_a_new_task(scope: Scope) {
        scope.defer(async {
            let task = tokio::spawn(async { log("the task replied") });
            while !task.is_finished() {
                tokio::task::yield_now().await;
            }
        });
    }
);

#[test]
fn the_tests_tasks_still_run_during_teardown() {
    let subjects = ["teardown::needs_a_task", "teardown::yields_to_a_new_task"];
    for run in each_flavor_of(&subjects) {
        run.passed().logged(&["the task replied"]);
    }
}

subjects!(
    #[session_test]
    async fn needs_real_time(scope: Scope) {
        scope.defer(async {
            let start = Instant::now();
            tokio::time::sleep(Duration::from_millis(20)).await;
            log(if start.elapsed() >= Duration::from_millis(19) {
                "slept"
            } else {
                "time was skipped"
            });
        });
    }
);

#[test]
fn teardown_runs_on_real_time() {
    for run in each_flavor("teardown::needs_real_time") {
        run.passed().logged(&["slept"]);
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn needs_a_socket_after_a_blocked_close(scope: Scope, sessions: Sessions) {
        let (mut client, mut server) = UnixStream::pair().unwrap();
        scope.defer(async move {
            client.write_u8(7).await?;
            server
                .read_u8()
                .await
                .map(|byte| log(format!("read {byte}")))
        });
        sessions.open("blocks");
    }
);

/// The exception is a local runtime, which no other thread can drive. It stalls, and so the step
/// that needs its socket times out.
#[test]
fn the_tests_sockets_still_work_after_a_close_has_blocked() {
    for run in each_flavor("teardown::needs_a_socket_after_a_blocked_close") {
        run.failed(r#"closing Sessions "blocks""#);
        if run.subject().ends_with("::local") {
            let mut lines = run.report().lines();
            let Some(step) = lines.find(|line| line.contains("the step deferred at")) else {
                panic!("the report should name the step\n{run}");
            };
            assert_has(step, "timed out after 1s");
            run.logged(&["open blocks"]);
        } else {
            run.logged(&["open blocks", "read 7"]);
        }
    }
}

subjects!(
    #[session_test]
    async fn creates_in_teardown(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.clone().defer(async move {
            sessions.open("b");
            scope.defer(async { log("deferred by a step") });
            scope
                .spawn(async move { sessions.connect("c").await.unwrap() })
                .await
        });
    }
);

#[test]
fn what_a_step_creates_is_undone_next() {
    for run in each_flavor("teardown::creates_in_teardown") {
        run.passed().logged(&[
            "open a",
            "open b",
            "open c",
            "close c",
            "deferred by a step",
            "close b",
            "close a",
        ]);
    }
}

fn defer_again(scope: Scope) -> Pin<Box<dyn Future<Output = ()> + Send>> {
    Box::pin(async move {
        scope.defer(defer_again(scope.clone()));
        scope.defer(defer_again(scope.clone()));
    })
}

subjects!(
    #[session_test]
    async fn defers_without_end(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.defer(defer_again(scope.clone()));
    }
);

#[test]
fn a_teardown_that_feeds_itself_is_stopped() {
    for run in each_flavor("teardown::defers_without_end") {
        run.failed("teardown keeps adding steps")
            .closed_its_session();
    }
}

#[session_test]
#[ignore = "a subject"]
fn uses_a_blocking_client(sessions: Blocking) {
    let task = tokio::spawn(tokio::time::sleep(Duration::from_millis(1)));
    blocking_client(task).unwrap();
    sessions.close(&sessions.open("a")).unwrap();
    sessions.open("b");
}

subjects!(
    #[session_test]
    async fn closes_with_a_blocking_client(sessions: Blocking) {
        sessions.open("a");
    }
);

#[test]
fn blocking_clients_work_in_a_sync_body_and_in_any_sync_close() {
    Sandbox::new()
        .run(&["teardown::uses_a_blocking_client"])
        .passed()
        .logged(&["open a", "close a", "open b", "close b", "shut down"]);
    for run in each_flavor("teardown::closes_with_a_blocking_client") {
        run.passed().logged(&["open a", "close a", "shut down"]);
    }
}
