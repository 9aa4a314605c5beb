//! `clean`, on what real runs have left. Those runs are this binary's ignored subjects.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use serde_json::json;
use session_test::prelude::*;

use crate::project::{Outcome, PROGRAM, Project};

#[session_proxy(manager = (), id = u32)]
impl Rows {
    #[shared(external = "db://user:hunter2@rows")]
    fn connect() {}

    #[creates]
    fn insert(&self) -> u32 {
        std::process::id()
    }

    #[cleanup]
    fn delete(&self, _id: &u32) -> Result<(), &'static str> {
        Err("the server is down")
    }
}

#[session_test]
#[ignore = "a subject"]
fn holds(rows: Rows, project: ProjectDir) {
    rows.insert();
    println!("\nholding {}", project.display());
    io::stdin().read_line(&mut String::new()).unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn fails(_rows: Rows, project: ProjectDir) {
    panic!("\nholding {}", project.display());
}

/// A state directory, and the runs that use it.
struct State {
    project: Project,
}

/// A run that is killed when dropped.
struct LiveRun {
    process: Child,
    dir: PathBuf,
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// What a killed run has left behind.
struct KilledRun {
    dir: PathBuf,
    session: u32,
}

/// Returns the project dir that a subject printed.
fn named_dir(lines: impl IntoIterator<Item = impl AsRef<str>>) -> PathBuf {
    lines
        .into_iter()
        .find_map(|line| line.as_ref().strip_prefix("holding ").map(PathBuf::from))
        .unwrap()
}

impl State {
    fn new() -> Self {
        Self {
            project: Project::empty(),
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.project.command(program);
        command
            .env("SESSION_TEST_STATE_DIR", self.project.path("state"))
            .env_remove("SESSION_TEST_KEEP");
        command
    }

    fn subject(&self, name: &str) -> Command {
        let mut command = self.command(env::current_exe().unwrap().to_str().unwrap());
        command.args(["--ignored", "--exact", "--no-capture", name]);
        command
    }

    fn live_run(&self) -> LiveRun {
        let mut command = self.subject("clean::holds");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(process.stdout.as_mut().unwrap());
        let dir = named_dir(stdout.lines().map(Result::unwrap));
        LiveRun { process, dir }
    }

    /// Returns the directory that was kept.
    fn failed_run(&self) -> PathBuf {
        let outcome = Outcome::of(&mut self.subject("clean::fails"));
        named_dir(outcome.stderr.lines())
    }

    fn killed_run(&self) -> KilledRun {
        let run = self.live_run();
        KilledRun {
            dir: run.dir.clone(),
            session: run.process.id(),
        }
    }

    fn clean(&self, args: &str) -> Outcome {
        let mut command = self.command(PROGRAM);
        command.arg("clean").args(args.split_whitespace());
        Outcome::of(&mut command)
    }

    fn journal(&self) -> PathBuf {
        let report = self.clean("--dry-run --json").json();
        report["sessions"][0]["journal"].as_str().unwrap().into()
    }
}

fn line(kind: &str, path: &Path) -> String {
    format!("    {kind:<9}  {}\n", path.display())
}

#[test]
fn lists_then_removes_all_but_a_live_runs_files() {
    let state = State::new();
    let kept = state.failed_run();
    let live = state.live_run();
    let KilledRun {
        dir: abandoned,
        session,
    } = state.killed_run();

    for (args, heading) in [
        ("--dry-run", "Would remove 2 leftovers:"),
        ("", "Removed 2 leftovers:"),
    ] {
        assert!(kept.exists() && abandoned.exists());
        let outcome = state.clean(args).exits(0).prints(heading);
        let outcome = outcome
            .prints(&line("kept", &kept))
            .prints(&line("abandoned", &abandoned));
        let outcome = outcome.prints(&format!("closes 1 session:\n    Rows {session}\n"));
        assert!(!outcome.stdout.contains("hunter2"));
    }
    assert!(!kept.parent().unwrap().exists());
    assert!(!abandoned.parent().unwrap().exists());
    assert!(live.dir.exists());
    state
        .clean("")
        .exits(0)
        .prints("Nothing to remove")
        .prints(&format!("Rows {session}"));
}

#[test]
fn json_has_the_files_and_the_sessions_that_await_a_run() {
    let state = State::new();
    let session = state.killed_run().session;
    let kept = state.failed_run();
    let journal = state.journal();
    state
        .clean("--dry-run")
        .prints(&format!("Rows {session} (1 attempt failed)"));
    let expected = json!({
        "dry_run": false,
        "state_dir": state.project.path("state"),
        "files": [{ "path": kept, "kind": "kept", "removed": true }],
        "sessions": [{ "proxy": "Rows", "id": session, "tries": 1, "journal": journal }],
        "warnings": [],
        "errors": [],
    });
    assert_eq!(state.clean("--json").exits(0).json(), expected);
}

#[test]
fn a_damaged_journal_goes_once_nothing_in_it_reads() {
    let state = State::new();
    state.killed_run();
    let journal = state.journal();
    fs::write(&journal, fs::read_to_string(&journal).unwrap() + "torn").unwrap();
    state
        .clean("")
        .exits(0)
        .remarks("is damaged")
        .prints("closes 1 session");

    fs::write(&journal, "torn").unwrap();
    state.clean("").exits(0).prints(&line("damaged", &journal));
    assert!(!journal.exists());
}

#[test]
fn a_newer_journal_stays() {
    let state = State::new();
    state.killed_run();
    let journal = state.journal();
    fs::write(
        &journal,
        "session-test journal 2 Rows\na new kind of line\n",
    )
    .unwrap();
    state.clean("").exits(0).remarks("has the newer format 2");
    assert!(journal.exists());
}

#[test]
fn needs_no_package_and_creates_no_state() {
    let state = State::new();
    state.clean("").exits(0).prints("Nothing to remove in");
    assert!(!state.project.path("state").exists());
}

#[test]
fn refuses_a_link_in_place_of_the_state_directory() {
    let state = State::new();
    let kept = state.failed_run();
    fs::rename(state.project.path("state"), state.project.path("moved")).unwrap();
    std::os::unix::fs::symlink("moved", state.project.path("state")).unwrap();
    let outcome = state.clean("--json").exits(3).remarks("is a symbolic link");
    assert_eq!(outcome.json()["error"]["kind"], "state");
    assert!(kept.exists());
}
