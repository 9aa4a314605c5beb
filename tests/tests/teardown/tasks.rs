//! Tasks and threads: whose they are, and when their panics fail the test.

use std::thread;

use session_test_tests::run_all;

use crate::prelude::*;

subjects!(
    #[session_test]
    async fn leaves_a_panicked_task(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        let task = scope.spawn(async { panic!("boom") });
        wait_until("the task to end", || task.is_finished())
            .await
            .unwrap();
        // Its drop would race the body's return for the report.
        scope.defer(async { drop(task) });
    }

    #[session_test]
    async fn leaves_a_panicked_thread(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        let thread = scope.spawn_thread(|| panic!("boom"));
        wait_until("the thread to end", || thread.is_finished())
            .await
            .unwrap();
    }
);

#[test]
fn an_unjoined_panic_fails_the_test() {
    for (subject, spawner) in [
        ("task", "`scope.spawn`"),
        ("thread", "`scope.spawn_thread`"),
    ] {
        for run in each_flavor(&format!("tasks::leaves_a_panicked_{subject}")) {
            run.failed(spawner)
                .says("tasks.rs")
                .says(": boom")
                .omits("panics:")
                .closed_its_session();
        }
    }
}

subjects!(
    #[session_test]
    async fn joins_its_panics(scope: Scope) {
        let task = scope
            .spawn(async { std::panic::panic_any(7) })
            .await
            .unwrap_err()
            .into_panic();
        let thread = scope
            .spawn_thread(|| std::panic::panic_any(8))
            .join()
            .unwrap_err();
        assert_eq!(task.downcast_ref(), Some(&7));
        assert_eq!(thread.downcast_ref(), Some(&8));
    }
);

#[test]
fn a_joined_panic_is_the_tests_to_judge() {
    for run in each_flavor("tasks::joins_its_panics") {
        run.passed();
    }
}

async fn panic_in_a_plain_task() {
    let task = tokio::spawn(Scope::current().unwrap().bind(async { panic!("boom") }));
    wait_until("the task to end", || task.is_finished())
        .await
        .unwrap();
}

subjects!(
    #[session_test(allow_task_panics)]
    async fn fails_after_a_plain_task() -> Result<(), &'static str> {
        panic_in_a_plain_task().await;
        Err("no answer")
    }
);

#[test]
fn an_allowed_panic_is_listed_when_the_test_fails() {
    for run in each_flavor("tasks::fails_after_a_plain_task") {
        run.failed("no answer")
            .says("panics: a task or thread panicked at")
            .says(": boom");
    }
}

subjects!(
    #[session_test(deny_task_panics)]
    async fn has_a_task_panic_in_teardown(scope: Scope) {
        scope.defer(panic_in_a_plain_task());
    }
);

#[test]
fn a_panic_after_the_body_is_not_denied() {
    for run in each_flavor("tasks::has_a_task_panic_in_teardown") {
        run.passed();
    }
}

subjects!(
    #[session_test]
    async fn leaves_a_task_running(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        let guard = OnDrop(|| log("the task was dropped"));
        scope.spawn(async move {
            let _guard = guard;
            pending::<()>().await;
        });
    }
);

#[test]
fn tasks_are_gone_before_anything_is_closed() {
    for run in each_flavor("tasks::leaves_a_task_running") {
        run.passed()
            .logged(&["open a", "the task was dropped", "close a"]);
    }
}

subjects!(
    #[session_test]
    async fn leaves_a_thread_running(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.spawn_thread(block_forever);
    }
);

#[test]
fn a_thread_that_never_ends_does_not_hold_the_test() {
    for run in each_flavor("tasks::leaves_a_thread_running") {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn leaves_a_task_blocking(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.spawn(async {
            log("blocking");
            block_forever();
        });
        wait_for_log("blocking").await;
    }
);

#[test]
fn a_task_that_cannot_be_aborted_is_named_and_stops_nothing() {
    let flavors = ["multi_thread", "shared", "sync"];
    for run in run_all(launch_flavors(
        "tasks::leaves_a_task_blocking",
        &flavors,
        &[],
    )) {
        run.failed("stopping the task spawned at tests/tests/teardown/tasks.rs")
            .left(&[]);
    }
}

/// On these flavors the task blocks the only thread that could finish the body.
#[test]
fn a_task_that_stalls_the_runtime_times_the_test_out_and_stops_nothing() {
    let flavors = ["current_thread", "local", "paused"];
    let launches = launch_flavors("tasks::leaves_a_task_blocking", &flavors, &[])
        .into_iter()
        .map(|launch| launch.env("SESSION_TEST_TIMEOUT", "1s"));
    for run in run_all(launches) {
        run.failed("the test timed out after 1s")
            .says("the body or a task blocked its thread");
        run.logged(&["open a", "blocking", "close a"]).left(&[]);
    }
}

fn current_test() -> Option<String> {
    Scope::current().map(|scope| scope.test_name().to_owned())
}

subjects!(
    #[session_test]
    async fn is_current_where_it_reaches(scope: Scope) {
        let own = Some(scope.test_name().to_owned());
        assert_eq!(current_test(), own);
        assert_eq!(scope.spawn(async { current_test() }).await.unwrap(), own);
        assert_eq!(scope.spawn_thread(current_test).join().unwrap(), own);

        let plain = own.clone().filter(|name| !name.ends_with("shared"));
        assert_eq!(tokio::spawn(async { current_test() }).await.unwrap(), plain);
        assert_eq!(
            tokio::task::spawn_blocking(current_test).await.unwrap(),
            plain
        );

        let bound = scope.bind(async { current_test() });
        let elsewhere = thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            [current_test(), runtime.block_on(bound), current_test()]
        });
        assert_eq!(elsewhere.join().unwrap(), [None, own, None]);
    }
);

#[test]
fn the_current_scope_follows_the_tests_work() {
    for run in each_flavor("tasks::is_current_where_it_reaches") {
        run.passed();
    }
}
