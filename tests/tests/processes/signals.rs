//! SIGINT and SIGTERM.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, thread};

use session_test::prelude::*;
use session_test_tests::{Sandbox, outside};
use tokio::signal::unix::{SignalKind, signal};

use crate::files::{CLOSES, Files, holder, journals, next_run, sessions};
use crate::watch::{PATIENCE, Run, assert_has, assert_success, log, logged, mark, pause};
use crate::{family, sys};

#[test]
fn a_run_tears_down_and_dies_by_the_signal() {
    for (signal, name) in [(libc::SIGINT, "SIGINT"), (libc::SIGTERM, "SIGTERM")] {
        let sandbox = Sandbox::default();
        let outcome = holder(&sandbox, "a b").end_by(signal);
        assert_eq!(outcome.status.signal(), Some(signal), "{outcome}");
        assert_has(
            &outcome.stderr,
            &format!("{name} arrived; tearing down 1 test still running: files::holds"),
        );
        assert!(!outcome.stdout.contains("test result"), "{outcome}");
        assert!(sessions(&sandbox).is_empty() && journals(&sandbox).is_empty());
        assert!(!fs::exists(&logged(&sandbox)[0]).unwrap());
    }
}

#[test]
fn children_are_gone_before_the_run_is() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["endings::has_a_family"]);
    sys::kill_group(&run.reaches("started").process, libc::SIGTERM);
    assert_eq!(run.end().status.signal(), Some(libc::SIGTERM));
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
}

#[session_test]
#[ignore = "a subject"]
fn blocks(files: Files) {
    files.create().unwrap();
    mark("blocking");
    thread::sleep(PATIENCE * 2);
}

#[test]
fn a_blocked_body_does_not_hold_teardown_up() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(&["signals::blocks", "signals::holds_one"]);
    let run = Run::spawn(&sandbox, command.arg("--test-threads=1"));
    run.reaches("blocking");
    let outcome = run.end_by(libc::SIGINT);
    assert_eq!(outcome.status.signal(), Some(libc::SIGINT), "{outcome}");
    assert_eq!(sessions(&sandbox), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn holds_one_in_isolation(files: Files) {
    files.create_as("isolated").unwrap();
    fs::write(outside().join("started"), "").unwrap();
    pause("for good").await;
}

#[test]
fn an_isolated_test_is_torn_down_too() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["signals::holds_one_in_isolation"]);
    wait_for_file(sandbox.outside().join("started"))
        .timeout(PATIENCE)
        .blocking()
        .unwrap();
    assert_eq!(run.end_by(libc::SIGINT).status.signal(), Some(libc::SIGINT));
    assert_eq!(sessions(&sandbox), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn defers_in_isolation(scope: Scope) {
    scope.defer(async { log("undone") });
    fs::write(outside().join("started"), "").unwrap();
    pause("for good").await;
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn needs_its_server_in_isolation(scope: Scope) {
    let server = scope.spawn_child(Command::new("cat")).unwrap();
    scope.defer(async move {
        writeln!(server.take_stdin().unwrap(), "undone").unwrap();
        log(server.wait_for_line("undone").await.unwrap());
    });
    fs::write(outside().join("started"), "").unwrap();
    pause("for good").await;
}

#[test]
fn an_isolated_test_is_undone_in_its_own_order() {
    for subject in [
        "signals::defers_in_isolation",
        "signals::needs_its_server_in_isolation",
    ] {
        let sandbox = Sandbox::default();
        let run = Run::start(&sandbox, &[subject]);
        wait_for_file(sandbox.outside().join("started"))
            .timeout(PATIENCE)
            .blocking()
            .unwrap();
        let outcome = run.end_by(libc::SIGINT);
        assert_eq!(logged(&sandbox), ["undone"], "{outcome}");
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
fn a_second_signal_ends_it_at_once() {
    let sandbox = Sandbox::default();
    let settings = [(CLOSES, "pause"), ("SESSION_TEST_TIMEOUT", "0")];
    let run = Run::spawn(
        &sandbox,
        sandbox.command(&["signals::holds_one"]).envs(settings),
    );
    sys::kill(&run.reaches("holding").process, libc::SIGTERM);
    run.reaches("closing");
    assert_eq!(run.end_by(libc::SIGINT).status.signal(), Some(libc::SIGINT));

    assert_eq!(sessions(&sandbox), ["held"]);
    next_run(&sandbox);
    assert_eq!(sessions(&sandbox), [""; 0]);
}

#[test]
fn a_teardown_that_hangs_is_cut_off() {
    let sandbox = Sandbox::default();
    let settings = [
        (CLOSES, "pause"),
        ("SESSION_TEST_TIMEOUT", "1h"),
        ("SESSION_TEST_TIMEOUT_SCALE", "0.1"),
    ];
    let run = Run::spawn(
        &sandbox,
        sandbox.command(&["signals::holds_one"]).envs(settings),
    );
    run.reaches("holding");
    let outcome = run.end_by(libc::SIGTERM);
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM), "{outcome}");
    assert_has(&outcome.stderr, "teardown did not finish in time");
    assert_eq!(sessions(&sandbox), ["held"]);
}

#[session_test]
#[ignore = "a subject"]
async fn handles_it_from_before(scope: Scope) {
    let arrived = sys::handle(libc::SIGTERM);
    let child = scope.spawn_child(Command::new("cat")).unwrap();
    mark("ready");
    wait_until("the signal", || arrived.load(Ordering::SeqCst))
        .timeout(PATIENCE)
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
        let sandbox = Sandbox::default();
        let run = Run::start(&sandbox, &[subject]);
        run.reaches("ready");
        assert_success(&run.end_by(libc::SIGTERM));
    }
}

#[session_test]
#[ignore = "a subject"]
async fn holds_nothing_outside(_project: ProjectDir) {
    pause("running").await;
}

#[test]
fn a_run_with_nothing_outside_just_dies() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["signals::holds_nothing_outside"]);
    run.reaches("running");
    let outcome = run.end_by(libc::SIGTERM);
    assert_eq!(
        (outcome.status.signal(), &*outcome.stderr),
        (Some(libc::SIGTERM), "")
    );
}
