//! Helpers for tests that run another process.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use session_test::ProjectDir;

/// The state directory of the processes that a test starts. It is created if need be.
pub fn state_dir(project: &ProjectDir) -> PathBuf {
    let dir = project.join("state");
    create_private_dir(&dir);
    dir
}

pub fn create_private_dir(dir: &Path) {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(dir).unwrap();
}

/// A command with a state directory of its own, and none of this run's settings.
pub fn command(project: &ProjectDir, program: impl AsRef<Path>) -> Command {
    let mut command = project.command(program.as_ref());
    for setting in ["TIMEOUT", "TIMEOUT_SCALE", "KEEP", "JITTER"] {
        command.env_remove(format!("SESSION_TEST_{setting}"));
    }
    command.env("SESSION_TEST_STATE_DIR", state_dir(project));
    command
}

/// A command that runs one ignored test of this binary.
pub fn subject(project: &ProjectDir, name: &str) -> Command {
    let mut command = command(project, std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", name]);
    command
}

/// Runs a subject that must pass, and returns all that it printed.
#[track_caller]
pub fn passes(subject: &mut Command) -> String {
    let output = subject.output().unwrap();
    let text = printed(&output);
    assert!(output.status.success(), "{text}");
    assert!(text.contains("ok. 1 passed"), "{text}");
    text
}

pub fn printed(output: &Output) -> String {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    format!("{stdout}{stderr}")
}

/// Every file at any depth below `dir`, sorted.
pub fn files_below(dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_below(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The names of those files, sorted.
pub fn names_below(dir: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for file in files_below(dir) {
        names.push(file.file_name().unwrap().to_str().unwrap().to_owned());
    }
    names.sort();
    names
}
