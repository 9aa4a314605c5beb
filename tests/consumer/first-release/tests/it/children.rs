//! `Child`.

use std::io::Write;
use std::os::unix::net::UnixListener;
use std::process::{ChildStdin, Command};
use std::time::Duration;

use session_test::condition::FromChild;
use session_test::prelude::*;
use session_test::{Child, Error, Wait};

use crate::support::TestResult;

#[session_test]
async fn a_child_is_talked_to(scope: Scope, project: ProjectDir) -> TestResult {
    let script = "echo ready $$; read request; echo served $request >&2; exit 3";
    let child: Child = scope.spawn_child(project.command("sh").args(["-c", script]))?;
    let id: u32 = child.id();
    let line: Wait<FromChild<String>> = child.wait_for_line("ready");
    assert_eq!(line.await?, format!("ready {id}"));

    let mut stdin: ChildStdin = child.take_stdin().unwrap();
    assert!(child.take_stdin().is_none());
    stdin.write_all(b"tea\n")?;
    assert_eq!(child.wait_for_exit().await?.code(), Some(3));
    assert_eq!(child.output(), format!("ready {id}\nserved tea\n"));
    Ok(())
}

#[session_test]
fn a_childs_waits_connect_to_sockets(scope: Scope, project: ProjectDir) -> TestResult {
    let child = scope.spawn_child(Command::new("cat"))?;
    child.set_grace(Duration::from_millis(100));

    let tcp = scope.listener()?;
    child.wait_for_tcp(tcp.local_addr()?).blocking()?;
    assert!(tcp.accept()?.1.ip().is_loopback());

    let unix = UnixListener::bind(project.join("socket"))?;
    child.wait_for_unix(project.join("socket")).blocking()?;
    assert!(unix.accept()?.1.is_unnamed());
    Ok(())
}

#[session_test]
fn a_missing_program_is_an_error(scope: Scope, project: ProjectDir) {
    let error: Error = scope
        .spawn_child(Command::new(project.join("absent")))
        .unwrap_err();
    assert!(error.to_string().contains("absent"));
}
