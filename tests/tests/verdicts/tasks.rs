//! The panic of a task.

use std::future::pending;
use std::panic::catch_unwind;

use session_test::prelude::*;
use session_test_tests::subject::{log, wait_for_log};
use session_test_tests::{Outcome, Sandbox, run_all};
use tokio::sync::oneshot;

use crate::flavors::{each_flavor, launch_flavors};
use crate::slots::{OnDrop, SLOTS};

/// On the shared runtime, a task from `tokio::spawn` is no test's.
pub const WITH_OWN_RUNTIME: &[&str] =
    &["current_thread", "local", "multi_thread", "paused", "sync"];

pub fn on_own_runtimes(subject: &str) -> Vec<Outcome> {
    run_all(launch_flavors(subject, WITH_OWN_RUNTIME, &[]))
}

subjects!(
    #[session_test]
    async fn returns_after_it() {
        let _ = tokio::spawn(async { panic!("boom") }).await;
    }

    #[session_test]
    async fn waits_for_ever() {
        SLOTS.open();
        tokio::spawn(async { panic!("boom") });
        pending::<()>().await;
    }

    #[session_test]
    async fn panics_in_turn() {
        let (answer, answered) = oneshot::channel::<()>();
        tokio::spawn(async move {
            let _answer = answer;
            panic!("boom");
        });
        answered.await.unwrap();
    }

    #[session_test]
    async fn has_a_blocking_task() {
        let _ = tokio::task::spawn_blocking(|| panic!("boom")).await;
    }

    #[session_test]
    async fn drops_the_handle_first(scope: Scope) {
        let (cue, cued) = oneshot::channel();
        drop(scope.spawn(async {
            cued.await.unwrap();
            panic!("boom");
        }));
        cue.send(()).unwrap();
        pending::<()>().await;
    }

    #[session_test]
    async fn drops_the_handle_last(scope: Scope) {
        let task = scope.spawn(async { panic!("boom") });
        wait_until("its end", || task.is_finished()).await.unwrap();
        drop(task);
        pending::<()>().await;
    }

    #[session_test(timeout = "1s")]
    async fn holds_the_handle(scope: Scope) {
        let _task = scope.spawn(async { panic!("boom") });
        pending::<()>().await;
    }

    #[session_test]
    async fn aborts_one_whose_destructor_panics(scope: Scope) {
        let bomb = OnDrop(|| panic!("boom"));
        let task = scope.spawn(async move {
            let _bomb = bomb;
            pending::<()>().await;
        });
        tokio::task::yield_now().await;
        task.abort();
        wait_until("its end", || task.is_finished()).await.unwrap();
    }

    #[session_test]
    async fn joins_one_whose_destructor_panics(scope: Scope) {
        let bomb = OnDrop(|| panic!("boom"));
        let task = scope.spawn(async move {
            let _bomb = bomb;
            pending::<()>().await;
        });
        task.abort();
        assert!(task.await.unwrap_err().is_panic());
    }

    #[session_test]
    async fn catches_it_in_a_task_of_the_scope(scope: Scope) {
        let task = scope.spawn(async { catch_unwind(|| panic!("boom")).is_err() });
        assert!(task.await.unwrap());
    }

    #[session_test(allow_task_panics)]
    async fn allows_them(scope: Scope) {
        let _ = tokio::spawn(async { panic!("boom") }).await;
        let _ = std::thread::spawn(|| panic!("boom")).join();
        let task = scope.spawn(async { panic!("boom") });
        wait_until("its end", || task.is_finished()).await.unwrap();
    }

    #[session_test(deny_task_panics)]
    async fn joins_it_although_denied(scope: Scope) {
        scope.spawn(async { panic!("boom") }).await.unwrap_err();
    }
);

#[test]
fn it_fails_the_test_and_is_the_cause() {
    for subject in ["returns_after_it", "panics_in_turn", "has_a_blocking_task"] {
        for run in on_own_runtimes(&format!("tasks::{subject}")) {
            run.failed("a task of the test panicked at tests/tests/verdicts/tasks.rs")
                .says(": boom")
                .says("allow_task_panics");
        }
    }
}

#[test]
fn a_body_that_waits_for_it_ends_at_once() {
    for run in on_own_runtimes("tasks::waits_for_ever") {
        run.failed("boom").omits("timed out").logged(&["close 0"]);
    }
}

#[test]
fn a_task_of_the_scope_ends_the_body_once_nobody_can_join_it() {
    for subject in ["drops_the_handle_first", "drops_the_handle_last"] {
        for run in each_flavor(&format!("tasks::{subject}")) {
            run.failed("nobody joined a task").omits("timed out");
        }
    }
}

#[test]
fn a_destructor_of_an_aborted_task_counts_as_that_task() {
    for run in each_flavor("tasks::aborts_one_whose_destructor_panics") {
        run.failed("nobody joined a task").says("boom");
    }
    for run in each_flavor("tasks::joins_one_whose_destructor_panics") {
        run.passed();
    }
}

#[test]
fn one_that_could_still_be_joined_is_the_cause_of_a_timeout() {
    for run in each_flavor("tasks::holds_the_handle") {
        run.failed("boom").says("timed out");
    }
}

#[test]
fn one_that_is_allowed_or_known_to_be_caught_fails_nobody() {
    for subject in ["catches_it_in_a_task_of_the_scope", "allows_them"] {
        for run in each_flavor(&format!("tasks::{subject}")) {
            run.passed();
        }
    }
}

#[test]
fn deny_task_panics_also_fails_one_that_is_joined() {
    for run in each_flavor("tasks::joins_it_although_denied") {
        run.failed("under `deny_task_panics`");
    }
}

#[session_test(allow_task_panics)]
mod allowing {
    #[tokio::test]
    async fn the_option_of_a_module_reaches_its_tests() {
        tokio::spawn(async { panic!("boom") }).await.unwrap_err();
    }

    #[session_test::session_test(deny_task_panics)]
    #[ignore = "a subject"]
    async fn denies_them() {
        tokio::spawn(async { panic!("boom") }).await.unwrap_err();
    }
}

#[test]
fn a_tests_own_option_wins() {
    Sandbox::new()
        .run(&["tasks::allowing::denies_them"])
        .failed("boom");
}

#[session_fixture(Service, shared)]
async fn service() {
    tokio::spawn(async {
        wait_for_log("cue").await;
        let _ = tokio::spawn(async { panic!("boom") }).await;
        log("died");
    });
}

#[session_test]
#[ignore = "a subject"]
async fn runs_meanwhile(_service: Service) {
    log("cue");
    wait_for_log("died").await;
}

#[test]
fn a_shared_task_is_no_tests() {
    Sandbox::new().run(&["tasks::runs_meanwhile"]).passed();
}
