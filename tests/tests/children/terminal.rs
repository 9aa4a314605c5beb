//! A run from a terminal, where job control stops whatever uses that from the background.

use std::process::{Command, Stdio};

use session_test::prelude::*;
use session_test_tests::subject::outside;
use session_test_tests::{Sandbox, WAIT_LIMIT};

use crate::sys;

#[session_test]
#[ignore = "a subject"]
async fn starts_an_interactive_shell(scope: Scope) {
    std::fs::File::open("/dev/tty").unwrap();
    let mut command = Command::new("bash");
    command.args(["--norc", "-ic", "echo hello"]);
    let shell = scope.spawn_child(command).unwrap();
    shell
        .wait_for_line("hello")
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();
}

#[test]
#[ignore = "a subject"]
fn a_shell_of_an_ordinary_user() {
    sys::leave_root(outside().parent().unwrap());
    starts_an_interactive_shell();
}

#[session_test(isolate, timeout = "10s", teardown_timeout = "1s")]
#[ignore = "a subject"]
fn sets_the_mode() {
    let stty = Command::new("sh")
        .args(["-c", "stty sane </dev/tty"])
        .status();
    assert!(stty.unwrap().success());
}

#[test]
fn job_control_stops_no_child_and_no_isolated_test() {
    for subject in [
        "starts_an_interactive_shell",
        "a_shell_of_an_ordinary_user",
        "sets_the_mode",
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox
            .launch(&[&format!("terminal::{subject}")])
            .into_command();
        let mut words = vec![format!("'{}'", run.get_program().display())];
        words.extend(run.get_args().map(|word| word.display().to_string()));

        let mut on_terminal = Command::new("script");
        on_terminal.args(["-qec", &words.join(" "), "/dev/null"]);
        for (name, value) in run.get_envs() {
            match value {
                Some(value) => on_terminal.env(name, value),
                None => on_terminal.env_remove(name),
            };
        }
        let output = on_terminal.stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(" 1 passed"), "{subject}: {printed}");
    }
}
