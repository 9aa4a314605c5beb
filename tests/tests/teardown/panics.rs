//! No panic is lost, and each is put down to whoever had it.

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::thread;

use session_test_tests::assert_has;
use session_test_tests::subject::wait_for_log_blocking;

use crate::prelude::*;

subjects!(
    #[session_test(allow_task_panics)]
    async fn shrinks() {
        for case in 0..40 {
            catch_unwind(|| panic!("case {case}")).unwrap_err();
        }
        tokio::spawn(
            Scope::current()
                .unwrap()
                .bind(async { panic!("in a task") }),
        )
        .await
        .unwrap_err();
        panic!("minimal input");
    }
);

#[test]
fn those_that_the_body_caught_are_left_out() {
    for run in each_flavor("panics::shrinks") {
        run.failed("minimal input")
            .says("in a task")
            .omits("case ")
            .omits("more");
    }
}

#[session_test(deny_task_panics)]
#[ignore = "a subject"]
fn catches_one_although_denied() {
    catch_unwind(|| panic!("caught")).unwrap_err();
}

#[test]
fn deny_task_panics_names_the_body_for_its_own() {
    let run = Sandbox::new().run(&["panics::catches_one_although_denied"]);
    run.failed("code that the body ran and caught")
        .omits("a task or thread");
}

/// The thread panics once teardown has stopped waiting for it, and has begun to drop fixtures.
#[session_test]
#[ignore = "a subject"]
fn has_a_thread_that_panics_late(scope: Scope, _sessions: Sessions, _project: ProjectDir) {
    scope.spawn_thread(|| {
        // Teardown waits twice, for three seconds at this scale. Nothing shows when the first ends.
        thread::sleep(Duration::from_millis(3_300));
        panic!("late");
    });
}

#[test]
fn a_threads_panic_is_excused_only_if_teardown_has_closed_something() {
    let launch = Sandbox::new().launch(&["panics::has_a_thread_that_panics_late"]);
    let run = launch.env("SESSION_TEST_TIMEOUT_SCALE", "3").run();
    run.failed("nobody joined a thread");
}

static LEFT_BEHIND: Mutex<Option<thread::JoinHandle<()>>> = Mutex::new(None);

#[session_test]
#[ignore = "a subject"]
fn a_leaves_a_thread(scope: Scope) {
    let thread = thread::spawn(move || {
        wait_for_log_blocking("cue");
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        runtime.block_on(scope.bind(async { panic!("too late") }))
    });
    *LEFT_BEHIND.lock().unwrap() = Some(thread);
}

#[session_test]
#[ignore = "a subject"]
fn b_outlives_it() {
    log("cue");
    LEFT_BEHIND
        .lock()
        .unwrap()
        .take()
        .unwrap()
        .join()
        .unwrap_err();
}

#[test]
fn one_after_the_end_of_its_test_is_announced() {
    let launch = Sandbox::new().launch(&["panics::a_leaves_a_thread", "panics::b_outlives_it"]);
    let run = launch.one_at_a_time().run();
    assert_has(
        &run.passed().stderr,
        "after `panics::a_leaves_a_thread` had ended",
    );
    assert_has(&run.stderr, "too late");
}
