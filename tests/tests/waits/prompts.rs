//! Prompts, colours and terminals.

use std::io::Write;
use std::process::Command;

use anyhow::Result;
use session_test::Child;
use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, assert_has};

use super::BRIEF;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[session_test]
async fn a_prompt_needs_no_line_end_and_may_come_in_pieces(scope: Scope) -> Result<()> {
    let script = r"printf '\033]0;title\007\033[1magent\033['; read x; printf '0m> '; read x; printf '%s\nagent> ' $x; read x";
    let child = scope.spawn_child(shell(script))?;
    let mut input = child.take_stdin().unwrap();
    child.wait_for_output("agent").await?;
    writeln!(input)?;
    assert_eq!(child.wait_for_output("agent> ").await?, "agent> ");
    let as_a_line = child.wait_for_line("agent>").timeout(BRIEF).await;
    assert_has(as_a_line.unwrap_err(), "use `wait_for_output`");

    writeln!(input, "done")?;
    assert_eq!(
        child.wait_for_output("agent> ").nth(2).await?,
        "done\nagent> "
    );
    assert_eq!(
        child.wait_for_output("done\nagent").await?,
        "agent> done\nagent"
    );
    Ok(())
}

#[session_test]
async fn a_line_is_read_past_its_colours_unless_those_are_sought(scope: Scope) -> Result<()> {
    let child = scope.spawn_child(shell(
        r"printf '\033[32mlistening\033[0m on \033[1m4000\033[0m\n'",
    ))?;
    assert_eq!(
        child.wait_for_line("listening on").await?,
        "listening on 4000"
    );
    assert_has(child.wait_for_line("\u{1b}[32m").await?, "\u{1b}[1m4000");
    assert_has(
        child.wait_for_output("missing").await.unwrap_err(),
        "it ended with",
    );
    Ok(())
}

fn bash(scope: &Scope) -> Result<Child> {
    let mut command = Command::new("bash");
    command.args(["--norc", "--noprofile", "-i"]);
    command.envs([("PS1", "ready> "), ("TERM", "xterm"), ("HISTFILE", "")]);
    Ok(scope.child(command).pty().spawn()?)
}

#[session_test]
async fn a_terminal_controls_its_child(scope: Scope) -> Result<()> {
    let bash = bash(&scope)?;
    let mut keyboard = bash.take_stdin().unwrap();
    bash.wait_for_output("ready> ").await?;
    writeln!(
        keyboard,
        "sh -c 'echo size: $(stty size </dev/tty); exec sleep 120'"
    )?;
    assert_eq!(bash.wait_for_line("size: 2").await?, "size: 24 80");

    keyboard.write_all(b"\x03")?;
    bash.wait_for_output("ready> ").nth(2).await?;
    keyboard.write_all(b"\x04")?;
    assert_eq!(bash.wait_for_exit().await?.code(), Some(130));
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
async fn leaves_jobs_in_the_background(scope: Scope) -> Result<()> {
    let bash = bash(&scope)?;
    let mut keyboard = bash.take_stdin().unwrap();
    log(bash.id());
    for (number, job) in ["sleep 120 &", "nohup sleep 120 >/dev/null & disown;"]
        .iter()
        .enumerate()
    {
        bash.wait_for_output("ready> ").nth(number + 1).await?;
        writeln!(keyboard, "{job} echo job$(({number}))=$!")?;
        let line = bash.wait_for_line(format!("job{number}=")).await?;
        log(line.rsplit('=').next().unwrap());
    }
    panic!("boom");
}

#[test]
fn a_shell_ends_with_the_test_and_so_do_its_jobs() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["prompts::leaves_jobs_in_the_background"])
        .failed("boom");
    assert_eq!(sandbox.log().len(), 3);
    for process in sandbox.log() {
        assert!(!std::fs::exists(format!("/proc/{process}")).unwrap());
    }
}
