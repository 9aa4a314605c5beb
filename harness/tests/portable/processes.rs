//! What several processes share: locks, and run-wide fixtures.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::Result;
use session_test::SharedScope;
use session_test::prelude::*;

use crate::run::{PATIENCE, Stage, assert_has, live, log, on_stage, subject};

#[session_test(lock = "port")]
#[ignore = "a subject"]
fn holds_the_lock() {
    live("holding");
}

#[session_test(lock = "port")]
#[ignore = "a subject"]
fn wants_the_lock() {
    log("entered");
}

#[test]
fn a_lock_names_its_holder_and_is_freed_by_a_kill() {
    let stage = Stage::new();
    let mut holder = stage.start("processes::holds_the_lock");
    stage.wait_for_log("holding");

    let mut command = stage.command("processes::wants_the_lock");
    command
        .env("SESSION_TEST_TIMEOUT", "0")
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.001");
    let mut waiter = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notices = BufReader::new(waiter.stderr.take().unwrap()).lines();
    assert_has(
        &notices.next().unwrap().unwrap(),
        "held by `processes::holds_the_lock`",
    );
    assert_eq!(stage.log(), ["holding"]);

    holder.kill().unwrap();
    holder.wait().unwrap();
    assert!(waiter.wait().unwrap().success());
    assert_eq!(stage.log(), ["holding", "entered"]);
}

#[test]
#[ignore = "a program"]
fn serves() {
    live("serving");
}

#[session_fixture(Server, shared = "run")]
async fn server(scope: SharedScope) -> Result<u32> {
    scope.defer(async { log("stopped") });
    let child = scope
        .child(subject("processes::serves"))
        .must_stay_up()
        .spawn()?;
    wait_for_file(on_stage("log"))
        .containing("serving")
        .timeout(PATIENCE)
        .await?;
    Ok(child.id())
}

#[session_test]
#[ignore = "a subject"]
fn uses_the_server(_server: Server) {
    log("used");
}

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn uses_it_and_fails(_server: Server) {
    log("used");
    panic!("boom");
}

#[test]
#[ignore = "a program"]
fn runs_as_nextest_does() {
    for test in ["processes::uses_the_server", "processes::uses_it_and_fails"] {
        subject(test).env("NEXTEST_RUN_ID", "one").output().unwrap();
    }
}

#[test]
fn a_failing_run_ends_its_shared_fixtures() {
    let stage = Stage::new();
    stage.run("processes::uses_it_and_fails", 101);
    assert_eq!(stage.log(), ["serving", "used", "stopped"]);
}

#[test]
fn the_processes_of_a_run_have_one_server() {
    let stage = Stage::new();
    stage.run("processes::runs_as_nextest_does", 0);
    stage.wait_for_log("stopped");
    stage.wait_for_deaths();
    assert_eq!(stage.log(), ["serving", "used", "used", "stopped"]);
}
