//! Runs subjects in a subprocess, with directories of their own.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{env, fmt, fs};

use tempfile::TempDir;

const OUTSIDE: &str = "SUBJECT_OUTSIDE";

/// In a subject: the directory in which it leaves what its watcher is to see.
///
/// # Panics
///
/// If nobody is watching, as when a subject is run by hand.
pub fn outside() -> PathBuf {
    env::var_os(OUTSIDE)
        .expect("a subject runs only inside a `Sandbox`")
        .into()
}

/// The directories of one or more runs: for the harness's state, and for what subjects leave.
#[derive(Debug)]
pub struct Sandbox(TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.outside()).unwrap();
        sandbox
    }
}

impl Sandbox {
    /// What [`outside`] gives the subjects.
    pub fn outside(&self) -> PathBuf {
        self.root().join("outside")
    }

    /// The subjects' `SESSION_TEST_STATE_DIR`, which the harness creates when it needs it.
    pub fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    /// The directory that holds the other two.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// A command that runs exactly these tests of this binary, all at once, with default settings.
    pub fn command(&self, tests: &[&str]) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        for (name, _) in env::vars_os() {
            if ["SESSION_TEST_", "NEXTEST", "RUST_TEST_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .env(OUTSIDE, self.outside())
            .env("SESSION_TEST_STATE_DIR", self.state())
            .env("RUST_BACKTRACE", "0");
        command.env("RUST_TEST_THREADS", tests.len().max(2).to_string());
        command
            .args(["--include-ignored", "--exact"])
            .args(tests)
            .stdin(Stdio::null());
        command
    }

    /// Runs [`command`](Self::command) to its end.
    pub fn run(&self, tests: &[&str]) -> Outcome {
        self.command(tests).output().unwrap().into()
    }
}

/// How a run ended. It displays as all that the run printed.
#[derive(Debug)]
pub struct Outcome {
    /// The process's own status.
    pub status: ExitStatus,
    /// libtest's output, with each failed test's captured output in it.
    pub stdout: String,
    /// What was written past the capture.
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Outcome {
    /// Asserts that libtest says that the test passed.
    #[track_caller]
    pub fn passed(&self, test: &str) {
        assert_eq!(
            self.verdict(test),
            Some("ok"),
            "{test} should have passed\n{self}"
        );
    }

    /// Asserts that libtest says that the test failed, and gives its captured output.
    #[track_caller]
    pub fn failed(&self, test: &str) -> &str {
        assert_eq!(
            self.verdict(test),
            Some("FAILED"),
            "{test} should have failed\n{self}"
        );
        let (_, rest) = self
            .stdout
            .split_once(&format!("---- {test} stdout ----\n"))
            .unwrap_or_default();
        ["\n---- ", "\nfailures:\n"]
            .iter()
            .fold(rest, |rest, end| rest.split(end).next().unwrap_or(rest))
    }

    fn verdict(&self, test: &str) -> Option<&str> {
        self.stdout.lines().find_map(|line| {
            let rest = line.strip_prefix("test ")?.strip_prefix(test)?;
            rest.strip_prefix(" - should panic")
                .unwrap_or(rest)
                .strip_prefix(" ... ")
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\n--- stdout\n{}\n--- stderr\n{}",
            self.status, self.stdout, self.stderr
        )
    }
}
