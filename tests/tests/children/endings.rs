//! However the test process ends, its children do not outlive it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_tests::subject::{log, outside, pause};
use session_test_tests::{Running, Sandbox, WAIT_LIMIT, assert_has};

use crate::family;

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
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_a_family"]);
    run.wait_for("started").signal_group(libc::SIGKILL);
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
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .launch(&["endings::aborts"])
        .configure(|command| command.current_dir(sandbox.root()))
        .run();
    outcome.died_of(libc::SIGABRT);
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
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["endings::exits"]);
    outcome.exited_with(101);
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
    pause("started").await;
}

#[test]
fn sigkill_reaches_through_an_isolated_test() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_a_family_in_isolation"]);
    run.wait_for("started");
    run.end_by(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}

async fn pause_once_ready(scope: &Scope, command: &mut Command) {
    let child = scope.spawn_child(command.current_dir(outside())).unwrap();
    let ready = child.wait_for_line("ready").timeout(WAIT_LIMIT);
    ready.await.unwrap();
    pause("started").await;
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_wrapper(scope: Scope) {
    let script =
        "trap 'echo asked >> log' TERM; echo $$ wrapper > members; echo ready; while :; do :; done";
    pause_once_ready(&scope, Command::new("sh").args(["-c", script])).await;
}

#[test]
fn after_sigkill_a_child_is_asked_to_end_once() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_a_wrapper"]);
    run.wait_for("started");
    run.end_by(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
    assert_eq!(sandbox.log(), ["asked"]);
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_breeder(scope: Scope) {
    let breed = "while [ -e members ]; do
                     sh -c 'echo $$ forked >> members; exec sleep 120' &
                     sleep 0.004
                 done";
    let script = r#"trap "$0" TERM; echo $$ breeder > members; echo ready; sleep 120 & wait"#;
    let mut command = Command::new("setsid");
    pause_once_ready(&scope, command.args(["--wait", "sh", "-c", script, breed])).await;
}

#[test]
fn after_sigkill_a_stray_that_keeps_forking_leaves_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_a_breeder"]);
    run.wait_for("started");
    run.end_by(libc::SIGKILL);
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
    pause("started").await;
}

#[test]
fn an_interrupted_isolated_test_loses_no_process_with_its_parent() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["endings::has_an_unmarked_stray_in_isolation"]);
    run.wait_for("started");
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
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .launch(&["endings::leaves_a_family_in_isolation"])
        .without_limits()
        .run();
    outcome.passed();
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

fn server_run(sandbox: &Sandbox) -> Running {
    let subjects = [
        "endings::first_uses_the_server",
        "endings::then_uses_the_server",
    ];
    let run = sandbox.launch(&subjects).one_at_a_time().start();
    run.wait_for("second");
    run
}

#[test]
fn a_shared_managers_child_and_dir_last_until_exit() {
    let sandbox = Sandbox::new();
    let run = server_run(&sandbox);
    run.resume("second");
    run.wait().passed();
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
    assert!(!fs::exists(&sandbox.log()[0]).unwrap());
}

#[test]
fn sigkill_ends_a_shared_managers_child() {
    let sandbox = Sandbox::new();
    server_run(&sandbox).end_by(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}
