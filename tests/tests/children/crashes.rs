//! A child that crashes.

use std::env;
use std::process::Command;

use session_test::prelude::*;
use session_test::{Child, SharedScope};
use session_test_tests::{Launch, Sandbox, WAIT_LIMIT, assert_has, run_all};

const ENDING: &str = "SUBJECT_ENDING";

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -c 0; echo its last words; {script}")]);
    command
}

/// Sees the end as a client would, and not by the status.
fn await_end(child: &Child) {
    let process = format!("/proc/{}", child.id());
    wait_for_removal(process)
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn never_looks(scope: Scope, _project: ProjectDir) {
    await_end(
        &scope
            .spawn_child(shell(&env::var(ENDING).unwrap()))
            .unwrap(),
    );
}

fn ending_with(script: &str) -> Launch {
    Sandbox::new()
        .launch(&["crashes::never_looks"])
        .env(ENDING, script)
}

#[test]
fn each_kind_of_crash_fails_the_test() {
    for (script, status) in [
        ("kill -SEGV $$", "SIGSEGV"),
        ("kill -ABRT $$", "SIGABRT"),
        ("kill -BUS $$", "SIGBUS"),
        ("kill -ILL $$", "SIGILL"),
        ("kill -FPE $$", "SIGFPE"),
        ("exit 101", "exit status: 101"),
    ] {
        let run = ending_with(script).run();
        run.failed(status)
            .says("crashed")
            .says("its last words")
            .says("kept:");
    }
}

#[test]
fn other_endings_are_no_crashes() {
    for run in run_all(["exit 0", "exit 1", "kill -TERM $$", "kill -KILL $$"].map(ending_with)) {
        run.passed();
    }
}

#[session_test]
async fn a_look_at_the_status_allows_it(scope: Scope) {
    let crashing = || scope.spawn_child(shell("kill -SEGV $$")).unwrap();

    let exit = crashing().wait_for_exit().timeout(WAIT_LIMIT).await;
    assert!(!exit.unwrap().success());

    let line = crashing().wait_for_line("ready").timeout(WAIT_LIMIT).await;
    assert_has(line.unwrap_err().to_string(), "SIGSEGV");

    let polled = crashing();
    let has_status = wait_until("its status", || polled.status().is_some());
    has_status.timeout(WAIT_LIMIT).await.unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn looks_too_early(scope: Scope) {
    let child = scope.spawn_child(shell("read cue; kill -SEGV $$")).unwrap();
    assert_eq!(child.status(), None);
    drop(child.take_stdin());
    await_end(&child);
}

#[session_test]
#[ignore = "a subject"]
fn has_one_that_crashes_as_it_stops(scope: Scope) {
    let script = "trap 'kill -SEGV $$' TERM; echo ready; read never";
    let child = scope.spawn_child(shell(script)).unwrap();
    child.set_grace(WAIT_LIMIT);
    child
        .wait_for_line("ready")
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
}

#[test]
fn one_that_comes_after_the_last_look_fails_the_test() {
    for subject in [
        "crashes::looks_too_early",
        "crashes::has_one_that_crashes_as_it_stops",
    ] {
        Sandbox::new().run(&[subject]).failed("SIGSEGV");
    }
}

#[session_fixture(Server, shared)]
fn server(scope: SharedScope) -> Child {
    let child = scope.spawn_child(shell("kill -SEGV $$")).unwrap();
    await_end(&child);
    // The keeper tells of the end before it answers.
    child.signal(session_test::Signal::Continue).unwrap();
    child
}

#[session_test]
#[ignore = "a subject"]
fn holds_a_shared_one(_server: Server) {}

#[test]
fn a_shared_childs_crash_fails_its_holders() {
    Sandbox::new()
        .run(&["crashes::holds_a_shared_one"])
        .failed("SIGSEGV");
}
