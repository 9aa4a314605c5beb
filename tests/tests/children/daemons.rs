//! Descendants that try to get away, and children under hard conditions.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test_tests::subject::{log, outside, pause};
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has};

use crate::children::shell;
use crate::family;
use crate::sys::{self, Resource};

/// It forks, starts a session, and makes its environment unreadable to any user but root.
#[session_test]
#[ignore = "a subject"]
async fn starts_an_agent(scope: Scope) -> Result<()> {
    let mut command = Command::new("ssh-agent");
    command.arg("-s").arg("-a").arg(outside().join("agent"));
    let launcher = scope.spawn_child(command)?;
    let line = launcher
        .wait_for_line("Agent pid")
        .timeout(WAIT_LIMIT)
        .await?;
    let agent = line.trim_matches(|letter: char| !letter.is_ascii_digit());
    fs::write(outside().join("members"), agent)?;
    launcher.wait_for_exit().await?;
    assert!(family::is_alive(agent));
    pause("started").await;
    Ok(())
}

#[test]
#[ignore = "a subject"]
fn an_agent_of_an_ordinary_user() {
    sys::leave_root(outside().parent().unwrap());
    starts_an_agent();
}

#[test]
fn a_daemon_ends_with_its_test_and_with_its_process() {
    for subject in [
        "daemons::starts_an_agent",
        "daemons::an_agent_of_an_ordinary_user",
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.start(&[subject]);
        run.wait_for("started").resume("started");
        run.wait().passed();
        assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);

        let sandbox = Sandbox::new();
        let run = sandbox.start(&[subject]);
        run.wait_for("started").signal_group(libc::SIGKILL);
        family::dies_out(&sandbox.outside());
    }
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_pre_exec_of_its_own(scope: Scope) -> Result<()> {
    let mut command = family::command(&outside());
    sys::closing_descriptors(sys::in_new_session(&mut command));
    scope.spawn_child(command)?;
    family::assembled(&outside()).await;
    pause("started").await;
    Ok(())
}

#[test]
fn a_pre_exec_may_close_descriptors_and_start_a_session() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["daemons::has_a_pre_exec_of_its_own"]);
    run.wait_for("started").signal(libc::SIGKILL);
    family::dies_out(&sandbox.outside());
}

#[session_test]
#[ignore = "a subject"]
async fn ends_without_descriptors(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(family::command(&outside()))?;
    child.set_grace(Duration::from_millis(50));
    family::assembled(&outside()).await;
    std::mem::forget(sys::limit(Resource::Descriptors, 0));
    Ok(())
}

#[test]
fn teardown_needs_no_descriptor() {
    let sandbox = Sandbox::new();
    sandbox.run(&["daemons::ends_without_descriptors"]).passed();
    assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
}

#[session_test]
#[ignore = "a subject"]
async fn has_stubborn_children(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(family::command(&outside()))?;
    child.set_grace(Duration::from_millis(50));
    family::assembled(&outside()).await;
    Ok(())
}

#[test]
fn an_old_kernel_will_do() {
    for call in [libc::SYS_pidfd_send_signal, libc::SYS_close_range] {
        let sandbox = Sandbox::new();
        let launch = sandbox.launch(&["daemons::has_stubborn_children"]);
        launch.deny_syscall(call, libc::ENOSYS).run().passed();
        assert_eq!(family::survivors(&sandbox.outside()), [""; 0]);
    }
}

#[session_test(timeout = "10min")]
#[ignore = "a subject"]
async fn starts_a_thousand_in_turn(scope: Scope) -> Result<()> {
    let _limit = sys::limit(Resource::Descriptors, 256);
    for _ in 0..1_000 {
        let child = scope.spawn_child(Command::new("true"))?;
        assert!(child.wait_for_exit().timeout(WAIT_LIMIT).await?.success());
    }
    Ok(())
}

#[test]
fn a_finished_child_keeps_no_descriptor() {
    Sandbox::new()
        .run(&["daemons::starts_a_thousand_in_turn"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn ignores_sigchld(scope: Scope) -> Result<()> {
    sys::ignore_sigchld();
    assert_eq!(
        shell(&scope, "exit 3").wait_for_exit().await?.code(),
        Some(3)
    );
    Ok(())
}

#[test]
fn no_other_reaper_takes_a_status() {
    Sandbox::new().run(&["daemons::ignores_sigchld"]).passed();
}

#[session_test]
#[ignore = "a subject"]
async fn has_its_keeper_killed(scope: Scope) {
    let child = shell(&scope, "kill -KILL $PPID; exec sleep 120");
    fs::write(outside().join("members"), child.id().to_string()).unwrap();
    log(child.wait_for_exit().timeout(WAIT_LIMIT).await.unwrap_err());
}

#[test]
fn a_killed_keeper_takes_its_child_and_fails_the_test() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["daemons::has_its_keeper_killed"]);
    run.failed("something has killed its keeper");
    assert_has(&sandbox.log()[0], "something has killed its keeper");
    family::dies_out(&sandbox.outside());
}

#[session_test]
async fn a_keeper_holds_none_of_the_tests_ports(scope: Scope) -> Result<()> {
    let child = shell(&scope, "echo keeper $PPID; read _");
    let line = child.wait_for_line("keeper").await?;
    let descriptors = format!("/proc/{}/fd", line.trim_start_matches("keeper "));
    assert_eq!(fs::read_dir(descriptors)?.count(), 1);
    Ok(())
}
