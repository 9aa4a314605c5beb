//! The processes that outlast a test's body: what is said of them, and how long its locks are held.

use std::process::{self, Command, Stdio};

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_tests::subject::{log, outside, wait_for_log_blocking};
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has_all, tree};

fn leave(job: &str) {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{job} &")])
        .current_dir(outside());
    assert!(shell.stdout(Stdio::null()).status().unwrap().success());
}

fn leave_a_sleep() {
    leave("sh -c 'echo $$ > pid; exec sleep 121'");
    let pid = wait_for_file(outside().join("pid")).containing("\n");
    let pid = pid.timeout(WAIT_LIMIT).blocking().unwrap();
    let is_sleep = || std::fs::read(format!("/proc/{}/comm", pid.trim())).unwrap() == b"sleep\n";
    wait_until("its exec", is_sleep)
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
}

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn leaves_a_job() {
    leave_a_sleep();
}

#[session_test(isolate = "process", deny_leaks)]
#[ignore = "a subject"]
fn leaves_a_job_although_denied() {
    leave_a_sleep();
}

#[session_test(isolate = "process", deny_leaks)]
#[ignore = "a subject"]
fn owns_its_child(scope: Scope) {
    scope.spawn_child(Command::new("cat")).unwrap();
}

#[test]
fn an_isolated_test_names_them() {
    let run = Sandbox::new().run(&["leftovers::leaves_a_job"]);
    assert_has_all(
        &run.passed().stderr,
        &["`leftovers::leaves_a_job` has left running", "`sleep 121`"],
    );
    assert_eq!(
        Sandbox::new()
            .run(&["leftovers::owns_its_child"])
            .passed()
            .stderr,
        ""
    );
}

#[test]
fn under_deny_leaks_they_fail_it() {
    let run = Sandbox::new().run(&["leftovers::leaves_a_job_although_denied"]);
    run.failed("the test left running: `sleep 121` (pid ");
}

/// It stands for a server with a fixed port, which is slow to stop.
const SERVER: &str = r#"
    mkdir port || exit 1
    trap 'sleep 0.3; rmdir port; exit' TERM
    echo ready; echo > ready
    while :; do sleep 0.05; done
"#;

#[session_fixture(Server, shared)]
async fn server(scope: SharedScope) -> anyhow::Result<()> {
    let mut command = Command::new("sh");
    command.args(["-c", SERVER]).current_dir(outside());
    let server = scope.spawn_child(command)?;
    server.set_grace(WAIT_LIMIT);
    server.wait_for_line("ready").timeout(WAIT_LIMIT).await?;
    Ok(())
}

fn leave_a_server() {
    std::fs::write(outside().join("server"), SERVER).unwrap();
    leave("sh server");
    wait_for_file(outside().join("ready"))
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
    log("holding");
}

#[session_test(lock = "the port")]
#[ignore = "a subject"]
fn has_a_shared_server(_server: Server) {
    log("holding");
}

#[session_test(isolate = "process", lock = "the port")]
#[ignore = "a subject"]
fn has_a_shared_server_in_isolation(_server: Server) {
    log("holding");
}

#[session_test(isolate = "process", lock = "the port")]
#[ignore = "a subject"]
fn leaves_a_server() {
    leave_a_server();
}

#[session_test(isolate = "process", lock = "the port")]
#[ignore = "a subject"]
fn leaves_a_server_and_aborts() {
    leave_a_server();
    process::abort();
}

#[session_test(lock = "the port")]
#[ignore = "a subject"]
fn needs_the_port() {
    wait_for_log_blocking("holding");
    assert!(!outside().join("port").exists(), "the port is taken");
}

#[test]
fn a_lock_is_held_until_they_have_ended() {
    for holder in [
        "has_a_shared_server",
        "has_a_shared_server_in_isolation",
        "leaves_a_server",
        "leaves_a_server_and_aborts",
    ] {
        let sandbox = Sandbox::new();
        let launch = sandbox.launch(&[&format!("leftovers::{holder}")]);
        let first = launch.env("SESSION_TEST_TIMEOUT_SCALE", "10").start();
        let is_holding = wait_until("the holder", || !sandbox.log().is_empty());
        is_holding.timeout(WAIT_LIMIT).blocking().unwrap();
        sandbox.run(&["leftovers::needs_the_port"]).passed();
        first.wait();
        let queue = sandbox.state().join("queue");
        assert_eq!(tree(&queue), [queue.join("turn")]);
    }
}
