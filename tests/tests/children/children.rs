//! Owned child processes while their test lives, and at its teardown.
//!
//! A step that is deferred before the spawn runs after the child has been stopped.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use session_test::Child;
use session_test::prelude::*;
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has, assert_has_all};

use crate::family;

pub fn shell(scope: &Scope, script: &str) -> Child {
    scope
        .spawn_child(Command::new("sh").args(["-c", script]))
        .unwrap()
}

/// Runs `script` until it prints "ready", and calls `check` once teardown has stopped it.
pub async fn after_teardown(
    scope: &Scope,
    script: &str,
    check: impl FnOnce(&Child) + Send + 'static,
) -> Child {
    let slot = Arc::new(OnceLock::new());
    let stopped = Arc::clone(&slot);
    scope.defer(async move { check(stopped.wait()) });
    let child = slot.get_or_init(|| shell(scope, script)).clone();
    child
        .wait_for_line("ready")
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();
    child
}

#[session_test]
async fn leads_a_group_of_its_own(scope: Scope) -> Result<()> {
    let child = shell(&scope, "echo group $(cut -d ' ' -f 5 /proc/$$/stat)");
    assert_eq!(
        child.wait_for_line("group").await?,
        format!("group {}", child.id())
    );
    Ok(())
}

#[session_test]
async fn teardown_ends_every_descendant(scope: Scope, project: ProjectDir) -> Result<()> {
    let dir = project.clone();
    scope.defer(async move { assert_eq!(family::survivors(&dir), [""; 0]) });
    scope
        .spawn_child(family::command(&project))?
        .set_grace(Duration::from_millis(50));
    family::assembled(&project).await;
    Ok(())
}

#[session_test(teardown_timeout = "60s")]
async fn a_wrapper_gets_to_clean_up_and_is_reaped(scope: Scope) {
    let script =
        "trap 'sleep 0.1; echo tidied; exit 7' TERM; echo ready; while :; do sleep 0.05; done";
    let child = after_teardown(&scope, script, |child| {
        assert_eq!(child.output().matches("tidied").count(), 1);
        assert_eq!(child.wait_for_exit().blocking().unwrap().code(), Some(7));
        assert!(!Path::new(&format!("/proc/{}", child.id())).exists());
    });
    child.await.set_grace(WAIT_LIMIT);
}

#[session_test]
async fn one_that_ignores_sigterm_is_killed(scope: Scope) {
    let child = after_teardown(
        &scope,
        "trap '' TERM; echo ready; exec sleep 120",
        |child| {
            assert_eq!(
                child.wait_for_exit().blocking().unwrap().signal(),
                Some(libc::SIGKILL)
            );
        },
    );
    child.await.set_grace(Duration::from_millis(20));
}

#[session_test(teardown_timeout = "60s")]
async fn a_stopped_one_still_gets_sigterm(scope: Scope) -> Result<()> {
    let child = after_teardown(
        &scope,
        "trap 'exit 7' TERM; echo ready; kill -STOP $$",
        |child| {
            assert_eq!(child.wait_for_exit().blocking().unwrap().code(), Some(7));
        },
    );
    let child = child.await;
    child.set_grace(WAIT_LIMIT);
    let stat = format!("/proc/{}/stat", child.id());
    Ok(wait_until("its stop", || {
        fs::read_to_string(&stat).unwrap().contains(") T ")
    })
    .await?)
}

#[session_test]
async fn outlives_the_thread_that_spawned_it(scope: Scope) -> Result<()> {
    let child = thread::spawn(move || shell(&scope, "read word; echo got $word"))
        .join()
        .unwrap();
    writeln!(child.take_stdin().unwrap(), "it")?;
    assert_eq!(child.wait_for_line("got").await?, "got it");
    assert!(child.take_stdin().is_none());
    Ok(())
}

#[session_test]
async fn one_command_starts_several(scope: Scope) -> Result<()> {
    let mut command = Command::new("cat");
    let first = scope.spawn_child(&mut command)?;
    let second = scope.spawn_child(&mut command)?;
    drop(first.take_stdin());
    assert!(first.wait_for_exit().await?.success());
    writeln!(second.take_stdin().unwrap(), "still here")?;
    second.wait_for_line("still here").await?;
    Ok(())
}

#[session_test]
fn a_missing_program_is_named(scope: Scope) {
    let error = scope
        .spawn_child(Command::new("/no/such/program"))
        .unwrap_err();
    assert_has(error, "cannot start /no/such/program: No such file");
}

#[session_test]
fn a_missing_directory_is_named(scope: Scope) {
    let error = scope
        .spawn_child(Command::new("true").current_dir("/no/such/dir"))
        .unwrap_err();
    assert_has(error, "its working directory /no/such/dir does not exist");
}

#[session_test]
async fn a_line_counts_only_when_it_is_whole(scope: Scope) -> Result<()> {
    let child = shell(
        &scope,
        r"printf 'first\nport 80'; read _; printf '80\r\nlast' >&2",
    );
    wait_until("half a line", || child.output().ends_with("port 80")).await?;
    assert!(
        child
            .wait_for_line("port")
            .timeout(Duration::from_millis(10))
            .await
            .is_err()
    );
    drop(child.take_stdin());
    assert_eq!(child.wait_for_line("port").await?, "port 8080");
    assert_eq!(child.wait_for_line("last").await?, "last");
    Ok(())
}

#[session_test]
async fn a_flood_of_output_hides_no_line_and_is_bounded(scope: Scope) -> Result<()> {
    let script = "flood() { yes chatter chatter chatter | head -n 200000; }
                  echo early; flood; read _; echo middle; flood; echo late";
    let child = shell(&scope, script);
    let middle = child.wait_for_line("middle");
    drop(child.take_stdin());
    child.wait_for_exit().timeout(WAIT_LIMIT).await?;

    assert_eq!(child.wait_for_line("early").await?, "early");
    assert_eq!(middle.await?, "middle");
    assert_eq!(child.wait_for_line("late").await?, "late");
    assert_eq!(child.output().len(), 1024 * 1024);
    Ok(())
}

#[session_test]
async fn waits_end_with_the_status_of_a_child_that_died(
    scope: Scope,
    project: ProjectDir,
) -> Result<()> {
    // The grandchild keeps the output open.
    let child = shell(&scope, "sleep 120 & echo bad config; exit 3");
    // This socket has a port that no other test can take, and does not listen on it.
    let closed = tokio::net::TcpSocket::new_v4()?;
    closed.bind("127.0.0.1:0".parse()?)?;
    let forever = Duration::from_secs(3600);
    let (line, tcp, unix) = tokio::join!(
        child.wait_for_line("ready").timeout(forever),
        child.wait_for_tcp(closed.local_addr()?).timeout(forever),
        child.wait_for_unix(project.join("socket")).timeout(forever),
    );
    for error in [line.unwrap_err(), tcp.unwrap_err(), unix.unwrap_err()] {
        assert_has_all(error, &["it ended with exit status: 3", "bad config"]);
    }
    Ok(())
}

#[session_test]
async fn waits_for_a_socket_to_accept(scope: Scope, project: ProjectDir) -> Result<()> {
    let child = shell(&scope, "read _");
    let path = project.join("socket");
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind("127.0.0.1:0".parse()?)?;
    let address = socket.local_addr()?;

    let brief = Duration::from_millis(10);
    let tcp = child.wait_for_tcp(address).timeout(brief).await;
    assert_has(tcp.unwrap_err(), "refused");
    let unix = child.wait_for_unix(&path).timeout(brief).await;
    assert_has(unix.unwrap_err(), "No such file");

    let listen = async {
        let tcp = socket.listen(8).unwrap();
        let unix = UnixListener::bind(&path).unwrap();
        (tcp, unix)
    };
    let (tcp, unix, _listeners) = tokio::join!(
        child.wait_for_tcp(address),
        child.wait_for_unix(&path),
        listen
    );
    tcp?;
    unix?;
    Ok(())
}

#[session_test]
async fn a_socket_with_a_full_backlog_does_not_block_the_wait(
    scope: Scope,
    project: ProjectDir,
) -> Result<()> {
    let socket = tokio::net::UnixSocket::new_stream()?;
    let path = project.join("socket");
    socket.bind(&path)?;
    let _listener = socket.listen(0)?;
    let _first = tokio::net::UnixStream::connect(&path).await?;
    let waited = shell(&scope, "read _")
        .wait_for_unix(&path)
        .timeout(Duration::from_millis(10))
        .await;
    assert!(waited.unwrap_err().is_timeout());
    Ok(())
}

#[session_test]
fn a_listener_is_bound_already(scope: Scope) -> Result<()> {
    let listener = scope.listener()?;
    let address = listener.local_addr()?;
    assert!(address.ip().is_loopback());
    assert!(TcpListener::bind(address).is_err());
    let client = TcpStream::connect(address)?;
    assert_eq!(listener.accept()?.1, client.local_addr()?);
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
async fn fails_beside_a_talker(scope: Scope) {
    let child = shell(
        &scope,
        r"seq 5000; printf '%09000d\n\033[2Jlast words\n' 0 >&2; exec sleep 120",
    );
    child.wait_for_line("last words").await.unwrap();
    panic!("the body's own failure");
}

#[test]
fn a_report_has_the_bounded_tail_of_the_output() {
    let outcome = Sandbox::new().run(&["children::fails_beside_a_talker"]);
    let report = outcome.failure();
    assert_has(report, "signal: 15 (SIGTERM)");
    assert_has(report, "| 5000\n");
    assert_has(report, r"| \u{1b}[2Jlast words");
    assert!(!report.contains("| 4900\n"), "{report}");
    assert!(report.len() < 3000, "{report}");
}
