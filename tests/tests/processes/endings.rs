//! However the test process ends, its children do not outlive it.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_tests::{Sandbox, outside};

use crate::watch::{PATIENCE, Run, assert_has, assert_success, log, logged, pause};
use crate::{family, sys};

async fn start_family(scope: &Scope) {
    scope
        .spawn_child(family::command(&outside()))
        .unwrap()
        .set_grace(Duration::from_millis(50));
    family::assembled(&outside()).await;
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_family(scope: Scope) {
    start_family(&scope).await;
    pause("started").await;
}

#[test]
fn sigkill_ends_every_descendant() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["endings::has_a_family"]);
    sys::kill_group(&run.reaches("started").process, libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}

#[session_test]
#[ignore = "a subject"]
async fn aborts(scope: Scope) {
    start_family(&scope).await;
    std::process::abort();
}

#[test]
fn an_abort_ends_every_descendant() {
    let sandbox = Sandbox::default();
    let outcome = Run::spawn(
        &sandbox,
        sandbox
            .command(&["endings::aborts"])
            .current_dir(sandbox.root()),
    )
    .end();
    assert_eq!(outcome.status.signal(), Some(libc::SIGABRT), "{outcome}");
    family::dies_out(&sandbox.outside());
}

#[session_test]
#[ignore = "a subject"]
async fn exits(scope: Scope) {
    start_family(&scope).await;
    std::process::exit(0);
}

#[test]
fn an_exit_in_a_test_tears_down_and_fails_the_run() {
    let sandbox = Sandbox::default();
    let outcome = sandbox.run(&["endings::exits"]);
    assert_eq!(outcome.status.code(), Some(101), "{outcome}");
    assert_has(
        &outcome.stderr,
        "tearing down 1 test still running: endings::exits",
    );
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn has_a_family_in_isolation(scope: Scope) {
    start_family(&scope).await;
    fs::write(outside().join("started"), "").unwrap();
    pause("for good").await;
}

#[test]
fn sigkill_reaches_through_an_isolated_test() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["endings::has_a_family_in_isolation"]);
    wait_for_file(sandbox.outside().join("started"))
        .timeout(PATIENCE)
        .blocking()
        .unwrap();
    run.end_by(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_wrapper(scope: Scope) {
    let script =
        "trap 'echo asked >> log' TERM; echo $$ wrapper > members; echo ready; while :; do :; done";
    let child = scope
        .spawn_child(
            Command::new("sh")
                .args(["-c", script])
                .current_dir(outside()),
        )
        .unwrap();
    child
        .wait_for_line("ready")
        .timeout(PATIENCE)
        .await
        .unwrap();
    pause("started").await;
}

#[test]
fn after_sigkill_a_child_is_asked_to_end_once() {
    let sandbox = Sandbox::default();
    Run::start(&sandbox, &["endings::has_a_wrapper"]).reaches("started");
    family::dies_out(&sandbox.outside());
    assert_eq!(logged(&sandbox), ["asked"]);
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_breeder(scope: Scope) {
    let breed = "while [ -e members ]; do sh -c 'echo $$ forked >> members; exec sleep 120' & sleep 0.004; done";
    let script = r#"trap "$0" TERM; echo $$ breeder > members; echo ready; sleep 120 & wait"#;
    let mut command = Command::new("setsid");
    let child = scope
        .spawn_child(
            command
                .args(["--wait", "sh", "-c", script, breed])
                .current_dir(outside()),
        )
        .unwrap();
    child
        .wait_for_line("ready")
        .timeout(PATIENCE)
        .await
        .unwrap();
    pause("started").await;
}

#[test]
fn after_sigkill_a_stray_that_keeps_forking_leaves_nothing() {
    let sandbox = Sandbox::default();
    Run::start(&sandbox, &["endings::has_a_breeder"]).reaches("started");
    family::dies_out(&sandbox.outside());
}

#[session_test(isolate)]
#[ignore = "a subject"]
#[expect(clippy::zombie_processes, reason = "it is left on purpose")]
async fn has_an_unmarked_stray_in_isolation() {
    let stray = Command::new("/bin/sleep")
        .arg("120")
        .env_clear()
        .process_group(0)
        .spawn()
        .unwrap();
    fs::write(outside().join("members"), format!("{} stray\n", stray.id())).unwrap();
    pause("for good").await;
}

#[test]
fn an_interrupted_isolated_test_loses_no_process_with_its_parent() {
    let sandbox = Sandbox::default();
    let run = Run::start(&sandbox, &["endings::has_an_unmarked_stray_in_isolation"]);
    wait_for_file(sandbox.outside().join("members"))
        .containing("\n")
        .timeout(PATIENCE)
        .blocking()
        .unwrap();
    run.end_by(libc::SIGINT);
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
}

#[session_test(isolate)]
#[ignore = "a subject"]
async fn leaves_a_family_in_isolation() {
    #[expect(clippy::zombie_processes, reason = "it is left on purpose")]
    let _leader = family::command(&outside()).spawn().unwrap();
    family::assembled(&outside()).await;
}

#[test]
fn what_an_isolated_test_leaves_is_killed_even_while_limits_are_off() {
    let sandbox = Sandbox::default();
    let outcome = Run::impatient(&sandbox, &["endings::leaves_a_family_in_isolation"]).end();
    assert_success(&outcome);
    let survivors = family::survivors(&sandbox.outside());
    assert!(survivors.is_empty(), "{survivors:?}");
}

#[session_proxy(manager = ProjectDir, id = u32)]
impl Server {
    #[shared]
    async fn start(scope: SharedScope) -> Result<ProjectDir, session_test::Error> {
        scope
            .spawn_child(family::command(&outside()))?
            .set_grace(Duration::from_millis(50));
        family::assembled(&outside()).await;
        scope.dir()
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
fn first_uses_the_server(server: Server) {
    log(server.display());
}

#[session_test]
#[ignore = "a subject"]
async fn then_uses_the_server(server: Server) {
    assert!(server.exists());
    assert_eq!(family::survivors(&outside()).len(), family::MEMBERS);
    pause("second").await;
}

fn server_run(sandbox: &Sandbox) -> Run {
    let mut command = sandbox.command(&[
        "endings::first_uses_the_server",
        "endings::then_uses_the_server",
    ]);
    let run = Run::spawn(sandbox, command.arg("--test-threads=1"));
    run.reaches("second");
    run
}

#[test]
fn a_shared_managers_child_and_dir_last_until_exit() {
    let sandbox = Sandbox::default();
    let run = server_run(&sandbox);
    run.resume("second");
    assert_success(&run.end());
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
    assert!(!fs::exists(&logged(&sandbox)[0]).unwrap());
}

#[test]
fn sigkill_ends_a_shared_managers_child() {
    let sandbox = Sandbox::default();
    server_run(&sandbox).end_by(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}
