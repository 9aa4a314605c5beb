//! Signals for a child, and its options.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test::{Child, Signal};
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has};

use crate::children::shell;

fn script(text: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", text]);
    command
}

fn server(scope: &Scope, text: &str) -> Child {
    scope.child(script(text)).must_stay_up().spawn().unwrap()
}

#[session_test]
async fn a_signal_makes_a_server_reload(scope: Scope) -> Result<()> {
    let child = shell(
        &scope,
        "trap 'echo ready again' HUP; echo ready; while :; do sleep 0.01; done",
    );
    assert_eq!(child.wait_for_line("ready").nth(1).await?, "ready");
    let too_soon = child
        .wait_for_line("ready")
        .nth(2)
        .timeout(Duration::from_millis(10));
    assert_has(
        too_soon.await.unwrap_err(),
        r#"to print 2 lines with "ready""#,
    );

    child.signal(Signal::Hangup)?;
    assert_eq!(child.wait_for_line("ready").nth(2).await?, "ready again");
    assert_eq!(child.status(), None);
    Ok(())
}

#[session_test]
async fn lines_are_counted_through_a_flood(scope: Scope) -> Result<()> {
    let child = shell(
        &scope,
        "read _; seq -f 'a line and a line, number %.0f' 200000",
    );
    let wanted = child.wait_for_line("line").nth(150_000);
    drop(child.take_stdin());
    assert!(wanted.timeout(WAIT_LIMIT).await?.ends_with(" 150000"));
    Ok(())
}

#[session_test]
async fn a_kill_reaches_the_child_alone(scope: Scope) -> Result<()> {
    let child = shell(&scope, "sleep 120 & echo started $!; wait");
    let line = child.wait_for_line("started").await?;
    child.kill()?;

    let status = child.wait_for_exit().await?;
    assert_eq!(status.signal(), Some(libc::SIGKILL));
    assert_eq!(child.status(), Some(status));
    assert!(crate::family::is_alive(line.trim_start_matches("started ")));
    Ok(child.kill()?)
}

#[session_test]
async fn a_child_that_has_gone_still_has_an_input(scope: Scope) -> Result<()> {
    let child = shell(&scope, "true");
    child.wait_for_exit().await?;
    child.kill()?;
    let mut input = child.take_stdin().unwrap();
    // Another test's fork may hold the reading end for a moment.
    let error = wait_until("a broken pipe", || input.write_all(b"?").err()).await?;
    assert_eq!(error.kind(), ErrorKind::BrokenPipe);
    Ok(())
}

#[session_test]
async fn teardown_begins_with_the_chosen_signal(scope: Scope) -> Result<()> {
    let slot = Arc::new(OnceLock::<Child>::new());
    let stopped = Arc::clone(&slot);
    scope.defer(async move {
        assert_eq!(
            stopped.wait().status().unwrap().signal(),
            Some(libc::SIGUSR1)
        );
    });
    let child = scope
        .child(Command::new("cat"))
        .stop_with(Signal::User1)
        .spawn()?;
    slot.get_or_init(|| child);
    Ok(())
}

#[session_test]
fn a_stdio_protocol_gets_standard_output_alone(scope: Scope, project: ProjectDir) -> Result<()> {
    project.write("greeting", "hello\n");
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Greet"]] {
        assert!(project.git().args(arguments).output()?.status.success());
    }
    let mut git = project.git();
    git.args(["cat-file", "--batch"]).env("GIT_TRACE", "1");
    let server = scope.child(&mut git).pipe_stdout().must_stay_up().spawn()?;

    let mut requests = server.take_stdin().unwrap();
    let mut answers = BufReader::new(server.take_stdout().unwrap()).lines();
    writeln!(requests, "HEAD:greeting")?;
    assert!(answers.next().unwrap()?.ends_with(" blob 6"));
    assert_eq!(answers.next().unwrap()?, "hello");

    server.wait_for_line("trace").blocking()?;
    assert!(!server.output().contains("hello"));
    assert!(server.take_stdout().is_none());
    Ok(())
}

#[session_test]
fn a_child_may_die_of_the_pipe_that_its_test_has_closed(scope: Scope) -> Result<()> {
    let talker = scope
        .child(Command::new("yes"))
        .pipe_stdout()
        .must_stay_up()
        .spawn()?;
    drop(talker.take_stdout());
    assert!(!talker.wait_for_exit().blocking()?.success());
    Ok(())
}

#[session_test(isolate)]
fn git_reads_nothing_of_the_users(project: ProjectDir) -> Result<()> {
    project.write(
        ".home/.gitconfig",
        "[commit]\ngpgsign = true\n[gpg]\nprogram = false",
    );
    project.write(".home/.config/git/ignore", "*");
    let repository = project.child("repository");
    repository.write("file", "");
    for arguments in [&["init"][..], &["add", "file"], &["commit", "-m", "Add"]] {
        assert!(repository.git().args(arguments).output()?.status.success());
    }
    let log = repository
        .git()
        .args(["log", "--format=%an %ce"])
        .output()?;
    assert_eq!(log.stdout, b"Test test@example.com\n");
    Ok(())
}

#[session_test]
async fn a_listener_may_be_tokios(scope: Scope) -> Result<()> {
    let listener: tokio::net::TcpListener = scope.async_listener()?;
    let client = tokio::net::TcpStream::connect(listener.local_addr()?).await?;
    assert_eq!(listener.accept().await?.1, client.local_addr()?);
    Ok(())
}

#[session_test]
async fn an_exit_that_was_asked_for_is_no_crash(scope: Scope) -> Result<()> {
    server(&scope, "exec cat");
    for signal in [Signal::Kill, Signal::Terminate, Signal::Hangup] {
        let child = server(&scope, "exec cat");
        child.signal(signal)?;
        child.wait_for_exit().await?;
    }
    let child = server(&scope, "exec cat");
    drop(child.take_stdin());
    child.wait_for_exit().await?;
    Ok(())
}

#[session_test(timeout = "1h")]
#[ignore = "a subject"]
async fn waits_for_a_dead_server(scope: Scope) {
    server(&scope, "echo last words");
    std::future::pending().await
}

#[session_test]
#[should_panic]
#[ignore = "a subject"]
fn crashes_on_a_reload(scope: Scope) {
    let child = server(
        &scope,
        "trap 'exit 3' HUP; echo ready; while :; do sleep 0.01; done",
    );
    child.wait_for_line("ready").blocking().unwrap();
    child.signal(Signal::Hangup).unwrap();
    child.wait_for_line("reloaded").blocking().unwrap();
}

#[test]
fn a_crash_ends_the_test_and_fails_it() {
    let run = Sandbox::new().run(&["options::waits_for_a_dead_server"]);
    run.failed("must stay up, but ended with exit status: 0")
        .says("| last words");

    let run = Sandbox::new().run(&["options::crashes_on_a_reload"]);
    run.says("must stay up, but ended with exit status: 3");
}
