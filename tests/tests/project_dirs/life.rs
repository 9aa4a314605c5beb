//! When a project dir is removed, and when it is kept.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use rstest::rstest;
use session_test::prelude::*;
use session_test_tests::subject::{mark, outside, pause_blocking};
use session_test_tests::{Sandbox, assert_has_all, become_ordinary_user, make_fifo};

use crate::sys;

const PASSES: &str = "life::passes";
const FAILS: &str = "life::fails";

/// In a subject: leaves a link to its project dir for the check.
fn link_project(project: &ProjectDir) {
    symlink(project, outside().join("project")).unwrap();
}

/// Returns the project dir of the subject that ran last, and removes the link to it.
fn take_project(sandbox: &Sandbox) -> PathBuf {
    let link = sandbox.outside().join("project");
    let dir = link.read_link().unwrap();
    fs::remove_file(link).unwrap();
    dir
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn passes(project: ProjectDir) {
    link_project(&project);
}

#[session_test]
#[ignore = "a subject"]
fn fails(project: ProjectDir) {
    link_project(&project);
    panic!("on purpose");
}

#[rstest]
#[case(PASSES, "", false)]
#[case(FAILS, "", true)]
#[case(PASSES, "always", true)]
#[case(FAILS, "never", false)]
fn the_verdict_and_the_setting_decide_what_is_kept(
    #[case] test: &str,
    #[case] keep: &str,
    #[case] kept: bool,
) {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .launch(&[test])
        .env("SESSION_TEST_KEEP", keep)
        .arg("--show-output")
        .run();
    let dir = take_project(&sandbox);
    assert_eq!(dir.exists(), kept, "{outcome}");
    let is_named = outcome.stdout.contains(dir.to_str().unwrap());
    assert_eq!(is_named, kept, "{outcome}");
}

#[test]
fn the_path_is_canonical_when_the_temp_dir_is_a_link() -> Result<()> {
    let sandbox = Sandbox::new();
    let link = sandbox.root().join("link");
    symlink(sandbox.outside(), &link)?;
    sandbox
        .launch(&[PASSES])
        .configure(|command| command.env_remove("SESSION_TEST_STATE_DIR"))
        .env("TMPDIR", link)
        .run()
        .passed();
    assert!(take_project(&sandbox).starts_with(sandbox.outside().canonicalize()?));
    Ok(())
}

#[test]
fn only_the_last_three_failed_runs_are_retained() {
    let sandbox = Sandbox::new();
    let mut dirs = Vec::new();
    for _ in 0..5 {
        sandbox.run(&[FAILS]).failure();
        dirs.push(take_project(&sandbox));
    }
    sandbox.run(&[PASSES]).passed();
    let kept: Vec<_> = dirs.iter().map(|dir| dir.exists()).collect();
    assert_eq!(kept, [false, false, true, true, true]);
}

#[rstest]
#[case("cargo", None, 5)]
#[case("cargo-session-test", None, 5)]
#[case("cargo-nextest", Some("an id"), 5)]
#[case("make", None, 3)]
fn the_processes_of_one_runner_are_one_run(
    #[case] name: &str,
    #[case] id: Option<&str>,
    #[case] kept: usize,
) -> Result<()> {
    let sandbox = Sandbox::new();
    let runner = sandbox.root().join(name);
    let copied = Command::new("cp").arg("/bin/sh").arg(&runner).status()?;
    assert!(copied.success());

    // The runner is a shell under that name, which runs the subject five times.
    let subject = sandbox.launch(&[FAILS]).into_command();
    let script = r#"for n in 1 2 3 4 5; do "$0" "$@"; mv project $n; done"#;
    let mut command = Command::new(runner);
    command
        .args(["-c", script])
        .arg(subject.get_program())
        .args(subject.get_args())
        .current_dir(sandbox.outside())
        .env_clear();
    for (name, value) in subject.get_envs() {
        if let Some(value) = value {
            command.env(name, value);
        }
    }
    if let Some(id) = id {
        command.env("NEXTEST_RUN_ID", id);
    }
    command.output()?;

    let is_kept = |number: &u8| sandbox.outside().join(number.to_string()).exists();
    assert_eq!((1..=5).filter(is_kept).count(), kept);
    Ok(())
}

#[test]
fn more_ended_runs_than_descriptors_are_swept() -> Result<()> {
    let sandbox = Sandbox::new();
    sandbox.run(&[PASSES]).passed();
    take_project(&sandbox);
    for number in 0..200 {
        let run = sandbox.state().join(format!("{number:08}"));
        fs::create_dir_all(run.join("abandoned/below"))?;
        fs::write(run.with_extension("run"), "session-test run 1\ngroup\n")?;
    }
    sandbox
        .launch(&[PASSES])
        .configure(|command| sys::limit_descriptors(command, 40))
        .run()
        .passed();
    assert_eq!(sandbox.state().read_dir()?.count(), 0);
    Ok(())
}

#[test]
#[ignore = "a subject"]
fn reads_its_input() {
    mark("reading");
    io::read_to_string(io::stdin()).unwrap();
}

#[test]
fn a_run_is_as_old_as_its_end() {
    let sandbox = Sandbox::new();
    let long = sandbox
        .launch(&[FAILS, "life::reads_its_input"])
        .one_at_a_time()
        .configure(|command| command.stdin(Stdio::piped()))
        .start();
    long.wait_for("reading");
    let dir = take_project(&sandbox);
    for _ in 0..3 {
        sandbox.run(&[FAILS]).failure();
        take_project(&sandbox);
    }

    long.wait();
    assert!(dir.exists());
}

#[session_test]
#[ignore = "a subject"]
fn stays(project: ProjectDir) {
    link_project(&project);
    pause_blocking("started");
}

#[test]
fn a_live_runs_dir_is_spared_and_a_killed_runs_is_swept() {
    let sandbox = Sandbox::new();
    let live = sandbox.start(&["life::stays"]);
    live.wait_for("started");
    let dir = take_project(&sandbox);
    for _ in 0..4 {
        sandbox.run(&[FAILS]).failure();
        take_project(&sandbox);
    }
    assert!(dir.exists());

    live.end_by(libc::SIGKILL);
    sandbox.run(&[PASSES]).passed();
    assert!(!dir.exists());
}

#[session_test]
#[ignore = "a subject"]
fn leaves_a_mess(project: ProjectDir) {
    link_project(&project);
    let precious = outside().join("precious");
    fs::create_dir(&precious).unwrap();
    fs::write(precious.join("file"), "").unwrap();
    set_mode(&precious, 0o500);

    set_mode(&project.write("locked/read-only/file", ""), 0);
    symlink(precious, project.join("locked/link")).unwrap();
    make_fifo(&project.join("locked/pipe"));
    // Wrapped from the inside out, as no path can reach the bottom of the result.
    for _ in 0..300 {
        let wrapper = project.child("wrapper");
        fs::rename(
            project.join("locked"),
            wrapper.join("a-level-with-a-long-name"),
        )
        .unwrap();
        set_mode(&wrapper.join("a-level-with-a-long-name"), 0);
        fs::rename(wrapper, project.join("locked")).unwrap();
    }
    set_mode(&project, 0o500);
}

#[test]
#[ignore = "a subject"]
fn leaves_a_mess_as_an_ordinary_user() {
    become_ordinary_user();
    leaves_a_mess();
}

#[test]
fn an_ordinary_user_is_rid_of_any_mess_and_no_link_is_followed() {
    let sandbox = Sandbox::new();
    let test = "life::leaves_a_mess_as_an_ordinary_user";
    sandbox.run(&[test]).passed();
    assert!(!take_project(&sandbox).exists());
    let precious = sandbox.outside().join("precious");
    assert!(precious.join("file").exists());
    assert_eq!(precious.metadata().unwrap().mode() & 0o777, 0o500);
    set_mode(&precious, 0o700);
}

#[session_test]
#[ignore = "a subject"]
fn pins_its_dir(project: ProjectDir) {
    link_project(&project);
    set_mode(project.parent().unwrap(), 0o500);
}

#[test]
#[ignore = "a subject"]
fn pins_its_dir_as_an_ordinary_user() {
    become_ordinary_user();
    pins_its_dir();
}

#[test]
fn a_failed_removal_fails_the_test() {
    let sandbox = Sandbox::new();
    let test = "life::pins_its_dir_as_an_ordinary_user";
    let outcome = sandbox.run(&[test]);
    let dir = take_project(&sandbox);
    set_mode(dir.parent().unwrap(), 0o700);
    assert_has_all(
        outcome.failure(),
        &[&format!("removing {}", dir.display()), "Permission denied"],
    );
}

#[session_test]
#[ignore = "a subject"]
async fn writes_in_teardown(scope: Scope) -> Result<()> {
    // Deferred first, so that it would run after the removal if that were an ordinary step.
    scope.defer(async { fs::write(outside().join("project/saved"), "") });
    link_project(&scope.fixture().await?);
    Ok(())
}

#[test]
fn the_dir_outlives_teardown_and_what_that_writes_goes_with_it() {
    let sandbox = Sandbox::new();
    let test = "life::writes_in_teardown";
    sandbox.run(&[test]).passed();
    assert!(!take_project(&sandbox).exists());
}
