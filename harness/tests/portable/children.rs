//! Child processes.

use std::io::{self, Write};
use std::process;

use anyhow::Result;
use session_test::prelude::*;

use crate::run::{PATIENCE, Stage, assert_has, live, on_stage, subject};

#[test]
#[ignore = "a program"]
fn echoes() {
    for line in io::stdin().lines() {
        println!("got {}", line.unwrap());
    }
    process::exit(3);
}

#[session_test]
async fn a_child_talks_and_ends(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(subject("children::echoes"))?;
    let mut input = child.take_stdin().unwrap();
    writeln!(input, "tea")?;
    assert_eq!(
        child.wait_for_line("got").timeout(PATIENCE).await?,
        "got tea"
    );
    drop(input);
    assert_eq!(
        child.wait_for_exit().timeout(PATIENCE).await?.code(),
        Some(3)
    );
    Ok(())
}

#[session_test]
async fn a_kill_is_no_crash(scope: Scope) -> Result<()> {
    let child = scope
        .child(subject("children::echoes"))
        .must_stay_up()
        .spawn()?;
    #[cfg(windows)]
    assert_has(
        &child
            .signal(session_test::Signal::Hangup)
            .unwrap_err()
            .to_string(),
        "Windows has no",
    );
    child.kill()?;
    assert!(!child.wait_for_exit().timeout(PATIENCE).await?.success());
    Ok(())
}

#[session_test]
async fn a_child_that_is_ending_can_be_killed_again(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(subject("children::echoes"))?;
    child.kill()?;
    child.kill()?;
    assert!(!child.wait_for_exit().timeout(PATIENCE).await?.success());
    Ok(())
}

#[test]
#[ignore = "a program"]
fn lives() {
    live("grandchild");
}

#[test]
#[ignore = "a program"]
#[expect(clippy::zombie_processes, reason = "it is to be left behind")]
fn leaves_a_grandchild() {
    subject("children::lives").spawn().unwrap();
}

async fn start_family(scope: &Scope) -> Result<()> {
    let child = scope.spawn_child(subject("children::leaves_a_grandchild"))?;
    child.wait_for_exit().timeout(PATIENCE).await?;
    wait_for_file(on_stage("log"))
        .containing("grandchild")
        .timeout(PATIENCE)
        .await?;
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_family(scope: Scope) -> Result<()> {
    start_family(&scope).await
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_family_and_stays(scope: Scope) -> Result<()> {
    start_family(&scope).await?;
    live("test");
    Ok(())
}

#[test]
fn descendants_end_with_the_test_and_with_its_process() {
    let stage = Stage::new();
    assert_has(&stage.run("children::has_a_family", 0), "1 passed");
    stage.wait_for_deaths();

    let stage = Stage::new();
    let mut run = stage.start("children::has_a_family_and_stays");
    stage.wait_for_log("test");
    run.kill().unwrap();
    run.wait().unwrap();
    stage.wait_for_deaths();
}
