//! SIGINT and SIGTERM.

use std::io::Write;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, thread};

use session_test::prelude::*;
use session_test_tests::subject::{log, mark, pause};
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has};
use tokio::signal::unix::{SignalKind, signal};

use crate::files::{CLOSES, Files, holder, journals, next_run};
use crate::{family, sys};

#[test]
fn a_run_tears_down_and_dies_by_the_signal() {
    for (signal, name) in [(libc::SIGINT, "SIGINT"), (libc::SIGTERM, "SIGTERM")] {
        let sandbox = Sandbox::new();
        let outcome = holder(&sandbox, "a b").end_by(signal);
        outcome.died_of(signal);
        assert_has(
            &outcome.stderr,
            &format!("{name} arrived; tearing down 1 test still running: files::holds"),
        );
        assert!(!outcome.stdout.contains("test result"), "{outcome}");
        assert!(sandbox.sessions().is_empty());
        assert!(journals(&sandbox).is_empty());
        assert!(!fs::exists(&sandbox.log()[0]).unwrap());
    }
}

#[test]
fn children_are_gone_before_the_run_is() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_a_family"]);
    run.wait_for("started").signal_group(libc::SIGTERM);
    run.wait().died_of(libc::SIGTERM);
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
}

#[session_test]
#[ignore = "a subject"]
fn blocks(files: Files) {
    files.create().unwrap();
    mark("blocking");
    thread::sleep(WAIT_LIMIT * 2);
}

#[test]
fn a_blocked_body_does_not_hold_teardown_up() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .launch(&["signals::blocks", "signals::holds_one"])
        .one_at_a_time()
        .start();
    run.wait_for("blocking");
    let outcome = run.end_by(libc::SIGINT);
    outcome.died_of(libc::SIGINT);
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn holds_one_in_isolation(files: Files) {
    files.create_as("isolated").unwrap();
    pause("started").await;
}

#[test]
fn an_isolated_test_is_torn_down_too() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["signals::holds_one_in_isolation"]);
    run.wait_for("started");
    run.end_by(libc::SIGINT).died_of(libc::SIGINT);
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn defers_in_isolation(scope: Scope) {
    scope.defer(async { log("undone") });
    pause("started").await;
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn needs_its_server_in_isolation(scope: Scope) {
    let server = scope.spawn_child(Command::new("cat")).unwrap();
    scope.defer(async move {
        writeln!(server.take_stdin().unwrap(), "undone").unwrap();
        log(server.wait_for_line("undone").await.unwrap());
    });
    pause("started").await;
}

#[test]
fn an_isolated_test_is_undone_in_its_own_order() {
    for subject in [
        "signals::defers_in_isolation",
        "signals::needs_its_server_in_isolation",
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.start(&[subject]);
        run.wait_for("started");
        run.end_by(libc::SIGINT).logged(&["undone"]);
    }
}

#[session_test(timeout = "1h", teardown_timeout = "1h")]
#[ignore = "a subject"]
async fn holds_one(files: Files) {
    files.create_as("held").unwrap();
    mark("holding");
    std::future::pending::<()>().await;
}

#[test]
fn one_interruption_by_two_routes_is_one() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .launch(&["signals::holds_one"])
        .env(CLOSES, "pause")
        .start();
    // Stopped, it gets both before it can act on either.
    run.wait_for("holding").signal(libc::SIGSTOP);
    run.signal_group(libc::SIGINT);
    run.signal(libc::SIGTERM);
    run.signal(libc::SIGCONT);
    run.wait_for("closing").resume("closing");
    run.wait().left(&[]);
}

#[test]
fn a_second_signal_ends_it_at_once() {
    let sandbox = Sandbox::new();
    let settings = [(CLOSES, "pause"), ("SESSION_TEST_TIMEOUT", "0")];
    let run = sandbox
        .launch(&["signals::holds_one"])
        .envs(&settings)
        .start();
    run.wait_for("holding").signal(libc::SIGTERM);
    run.wait_for("closing");
    run.end_by(libc::SIGINT).died_of(libc::SIGINT);

    assert_eq!(sandbox.sessions(), ["held"]);
    next_run(&sandbox);
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[test]
fn a_teardown_that_hangs_is_cut_off() {
    let sandbox = Sandbox::new();
    let settings = [
        (CLOSES, "pause"),
        ("SESSION_TEST_TIMEOUT", "1h"),
        ("SESSION_TEST_TIMEOUT_SCALE", "0.1"),
    ];
    let run = sandbox
        .launch(&["signals::holds_one"])
        .envs(&settings)
        .start();
    run.wait_for("holding");
    let outcome = run.end_by(libc::SIGTERM);
    outcome.died_of(libc::SIGTERM);
    assert_has(&outcome.stderr, "teardown did not finish in time");
    assert_eq!(sandbox.sessions(), ["held"]);
}

#[session_test]
#[ignore = "a subject"]
async fn handles_it_from_before(scope: Scope) {
    let arrived = sys::handle(libc::SIGTERM);
    let child = scope.spawn_child(Command::new("cat")).unwrap();
    mark("ready");
    wait_until("the signal", || arrived.load(Ordering::SeqCst))
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();
    assert!(
        child
            .wait_for_exit()
            .timeout(Duration::from_millis(50))
            .await
            .is_err()
    );
}

#[session_test]
#[ignore = "a subject"]
async fn handles_it_from_later(files: Files) {
    files.create().unwrap();
    let mut terminate = signal(SignalKind::terminate()).unwrap();
    mark("ready");
    terminate.recv().await;
    assert_eq!(Proxy::owned(&files).len(), 1);
}

#[test]
fn the_users_own_handler_is_left_alone() {
    for subject in [
        "signals::handles_it_from_before",
        "signals::handles_it_from_later",
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.start(&[subject]);
        run.wait_for("ready");
        run.end_by(libc::SIGTERM).passed();
    }
}

#[session_test]
#[ignore = "a subject"]
async fn holds_nothing_outside(_project: ProjectDir) {
    pause("running").await;
}

#[test]
fn a_run_with_nothing_outside_just_dies() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["signals::holds_nothing_outside"]);
    run.wait_for("running");
    let outcome = run.end_by(libc::SIGTERM);
    outcome.died_of(libc::SIGTERM);
    assert_eq!(outcome.stderr, "");
}
