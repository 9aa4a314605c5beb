//! Running programs in a project dir.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use anyhow::Result;
use rstest::rstest;
use session_test::prelude::*;
use session_test_tests::Sandbox;

use crate::sys;

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout)
        .trim_end()
        .to_owned()
}

#[session_test]
fn a_command_runs_in_the_dir(project: ProjectDir) {
    assert_eq!(
        stdout(&mut project.command("pwd")),
        project.to_str().unwrap()
    );
    assert_eq!(
        stdout(project.command("printenv").arg("PWD")),
        project.to_str().unwrap()
    );
}

#[session_test]
fn git_finds_the_dirs_own_repository_and_none_above(project: ProjectDir) -> Result<()> {
    stdout(project.command("git").arg("init"));
    let below = project.child("below");
    let root = stdout(
        project
            .command("git")
            .args(["-C", "below", "rev-parse", "--show-toplevel"]),
    );
    assert_eq!(root, project.to_str().unwrap());
    assert!(
        !below
            .command("git")
            .arg("rev-parse")
            .output()?
            .status
            .success()
    );
    Ok(())
}

#[session_test]
fn every_variable_that_git_calls_local_is_removed(project: ProjectDir) {
    let command = project.command("git");
    for name in stdout(
        project
            .command("git")
            .args(["rev-parse", "--local-env-vars"]),
    )
    .lines()
    {
        assert!(
            command
                .get_envs()
                .any(|change| change == (name.as_ref(), None)),
            "{name} is passed on"
        );
    }
}

#[session_test]
#[ignore = "a subject"]
fn stages_a_file(project: ProjectDir) {
    project.write("file", "");
    stdout(project.command("git").arg("init"));
    stdout(project.command("git").args(["add", "file"]));
    assert!(project.join(".git/index").exists());
}

#[session_test(isolate)]
#[ignore = "a subject"]
fn stages_a_file_in_isolation(project: ProjectDir) {
    project.write("file", "");
    stdout(Command::new("git").arg("init"));
    stdout(Command::new("git").args(["add", "file"]));
    assert!(project.join(".git/index").exists());
}

#[rstest]
#[case("commands::stages_a_file")]
#[case("commands::stages_a_file_in_isolation")]
#[session_test::test]
fn a_run_from_a_git_hook_leaves_that_repository_alone(
    #[case] test: &str,
    #[ignore] project: ProjectDir,
) {
    stdout(project.command("git").arg("init"));
    Sandbox::new()
        .launch(&[test])
        .env("GIT_DIR", project.join(".git"))
        .env("GIT_INDEX_FILE", project.join(".git/index"))
        .run()
        .passed();
    assert_eq!(stdout(project.command("git").arg("ls-files")), "");
}

#[session_test(isolate)]
fn an_executable_runs_at_once_while_other_threads_fork(project: ProjectDir) {
    let done = AtomicBool::new(false);
    thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                while !done.load(SeqCst) {
                    stdout(sys::linger_before_exec(&mut Command::new("true")));
                }
            });
        }
        let writer = threads.spawn(|| {
            for round in 0..60 {
                // The padding keeps the file open for long enough that a fork would catch it.
                let script = format!("#!/bin/sh\necho {round}\nexit\n{}", "#".repeat(1 << 20));
                assert_eq!(
                    stdout(&mut project.command(project.write_executable("run", script))),
                    round.to_string()
                );
            }
        });
        let written = writer.join();
        done.store(true, SeqCst);
        written.unwrap();
    });
}
