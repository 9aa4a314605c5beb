//! A `TMPDIR`, and so a state directory, whose path is not UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::{env, fs};

use crate::project::{Outcome, PROGRAM, Project};

fn command(project: &Project, program: &str) -> Command {
    let dir = project.path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir_all(&dir).unwrap();
    let mut command = project.command(program);
    command.env("TMPDIR", dir);
    command.env_remove("SESSION_TEST_STATE_DIR");
    command.env_remove("SESSION_TEST_KEEP");
    command
}

#[test]
fn clean_lists_and_removes_what_is_there() {
    let project = Project::empty();
    let mut subject = command(&project, env::current_exe().unwrap().to_str().unwrap());
    Outcome::of(subject.args(["--ignored", "--exact", "clean::fails"])).exits(101);
    let clean = |args: &[&str]| Outcome::of(command(&project, PROGRAM).arg("clean").args(args));

    let listed = clean(&["--dry-run"]).exits(0);
    listed
        .prints("Would remove 1 leftover")
        .prints("caf\u{fffd}");
    let report = clean(&["--json"]).exits(0).json();
    assert_eq!(report["files"][0]["removed"], true);
    clean(&[]).exits(0).prints("Nothing to remove");
}

#[test]
fn tests_run() {
    let project = Project::new("#[test] fn a() {}");
    let outcome = Outcome::of(&mut command(&project, PROGRAM));
    outcome.exits(0).prints("Summary: 1 passed");
}
