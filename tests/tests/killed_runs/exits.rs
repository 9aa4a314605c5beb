//! Forks, exits and blocked threads, at the worst moments.

use std::io;
use std::process::{self, Command};

use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, assert_has, run_all};

use crate::files::Files;
use crate::sys;

/// In the copy, the body panics or returns. The original goes on once the copy has ended.
fn fork_and_check(scope: &Scope, files: &Files, copy_panics: bool) {
    let server = scope.spawn_child(Command::new("sleep").arg("120")).unwrap();
    let session = files.create().unwrap();
    scope.defer(async { log("torn down") });
    let Some(status) = sys::fork_and_wait() else {
        assert!(!copy_panics, "in the copy");
        return;
    };
    log(status);
    assert!(files.has(&session));
    server
        .wait_for_exit()
        .timeout(std::time::Duration::ZERO)
        .blocking()
        .unwrap_err();
}

#[session_test]
#[ignore = "a subject"]
fn forks_a_copy_that_panics(scope: Scope, files: Files) {
    fork_and_check(&scope, &files, true);
}

#[session_test]
#[ignore = "a subject"]
async fn forks_a_copy_that_returns(scope: Scope, files: Files) {
    fork_and_check(&scope, &files, false);
}

#[session_test]
#[ignore = "a subject"]
async fn forks_in_a_step(scope: Scope) {
    scope.defer(async { log("torn down") });
    scope.defer(async {
        if let Some(status) = sys::fork_and_wait() {
            log(status);
        }
    });
}

#[test]
fn a_forked_copy_runs_no_teardown() {
    let run = Sandbox::new().run(&["exits::forks_a_copy_that_panics"]);
    run.passed().logged(&["exit status: 101", "torn down"]);
    assert_has(&run.stderr, "in the copy");

    for subject in ["exits::forks_a_copy_that_returns", "exits::forks_in_a_step"] {
        Sandbox::new()
            .run(&[subject])
            .passed()
            .logged(&["exit status: 0", "torn down"]);
    }
}

#[session_proxy(manager = (), id = u32)]
impl Quits {
    #[shared]
    fn start() {
        process::exit(0)
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
fn exits_in_a_constructor(_quits: Quits) {}

#[session_proxy(manager = (), id = u32)]
impl QuitsEarlier {
    #[shared(slots = process::exit(0))]
    fn start() {}

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
fn exits_in_an_option(_quits: QuitsEarlier) {}

#[test]
fn an_exit_before_the_body_fails_the_run() {
    for subject in ["exits::exits_in_a_constructor", "exits::exits_in_an_option"] {
        let run = Sandbox::new().run(&[subject]);
        assert_has(&run.exited_with(101).stderr, subject);
    }
}

#[session_test]
#[ignore = "a subject"]
fn exits_holding_both_streams(files: Files) {
    files.create().unwrap();
    let _locks = (io::stdout().lock(), io::stderr().lock());
    process::exit(2)
}

#[test]
fn an_exit_with_the_streams_locked_ends_the_run() {
    for flag in ["--no-capture", "--show-output"] {
        let run = Sandbox::new()
            .launch(&["exits::exits_holding_both_streams"])
            .arg(flag)
            .run();
        assert_has(&run.exited_with(101).left(&[]).stderr, "told to exit");
    }
}

#[session_test(timeout = "500ms", teardown_timeout = "1s")]
#[ignore = "a subject"]
fn blocks_holding_stdout() {
    let _lock = io::stdout().lock();
    std::thread::sleep(std::time::Duration::MAX);
}

#[session_test(timeout = "500ms", teardown_timeout = "1s")]
#[ignore = "a subject"]
fn blocks_holding_stderr() {
    let _lock = io::stderr().lock();
    std::thread::sleep(std::time::Duration::MAX);
}

#[test]
fn a_thread_that_is_left_behind_with_a_stream_does_not_hang_the_run() {
    let subjects = [
        "exits::blocks_holding_stdout",
        "exits::blocks_holding_stderr",
    ];
    for run in
        run_all(subjects.map(|subject| Sandbox::new().launch(&[subject]).arg("--no-capture")))
    {
        assert_has(&run.exited_with(101).stderr, "cause: the test timed out");
    }
}
