//! A run that has not started.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::{Outcome, Running, Sandbox, layout, sys};

/// A run inherits no variable with one of these prefixes, since each would change how it behaves.
const SETTING_PREFIXES: [&str; 3] = ["SESSION_TEST_", "NEXTEST", "RUST_TEST_"];

/// The subjects and settings of a run. [`Sandbox::launch`] makes one.
#[derive(Debug)]
#[must_use = "nothing runs until `start` or `run` is called"]
pub struct Launch {
    sandbox: Sandbox,
    number: usize,
    subjects: Vec<String>,
    command: Command,
}

impl Launch {
    pub(crate) fn new(sandbox: Sandbox, number: usize, subjects: &[&str]) -> Self {
        assert!(!subjects.is_empty(), "libtest would run every test");
        let mut command = Command::new(env::current_exe().unwrap());
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if SETTING_PREFIXES
                .iter()
                .any(|prefix| text.starts_with(prefix))
            {
                command.env_remove(&name);
            }
        }
        command
            .env(layout::OUTSIDE_VARIABLE, sandbox.outside())
            .env(layout::RUN_VARIABLE, number.to_string())
            .env("SESSION_TEST_STATE_DIR", sandbox.state())
            .env("RUST_BACKTRACE", "0")
            .env("RUST_TEST_THREADS", subjects.len().max(2).to_string())
            .args(["--include-ignored", "--exact"])
            .args(subjects)
            .stdin(Stdio::null());
        Self {
            sandbox,
            number,
            subjects: subjects.iter().map(|name| name.to_string()).collect(),
            command,
        }
    }

    /// Sets a variable of the run's environment.
    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.configure(|command| command.env(name, value))
    }

    /// Sets several variables.
    pub fn envs(self, variables: &[(&str, &str)]) -> Self {
        self.configure(|command| command.envs(variables.iter().copied()))
    }

    /// Passes an argument to libtest.
    pub fn arg(self, argument: &str) -> Self {
        self.configure(|command| command.arg(argument))
    }

    /// Runs the subjects one after another, in the order of their names.
    pub fn one_at_a_time(self) -> Self {
        self.arg("--test-threads=1")
    }

    /// Turns the time limits off, and has a queued test say at once what it waits for.
    pub fn without_limits(self) -> Self {
        self.env("SESSION_TEST_TIMEOUT", "0")
            .env("SESSION_TEST_TIMEOUT_SCALE", "0.001")
    }

    /// Makes a system call fail with `errno` in the run, as a container's policy might.
    #[cfg(target_os = "linux")]
    pub fn deny_syscall(mut self, call: libc::c_long, errno: libc::c_int) -> Self {
        sys::deny_syscall(&mut self.command, call, errno);
        self
    }

    /// Changes the command in a way that no other method offers.
    pub fn configure(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    /// Returns the command, for a check that has another program start the run.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Starts the run, in a process group of its own.
    pub fn start(mut self) -> Running {
        sys::reset_sigint(&mut self.command);
        let process = self
            .command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Running::new(self.sandbox, self.number, self.subjects, process)
    }

    /// Starts the run and [waits](Running::wait) for its end.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.start().wait()
    }
}

/// Starts all the runs, and then returns their outcomes in order. This saves time when subjects
/// mostly wait.
#[track_caller]
pub fn run_all(launches: impl IntoIterator<Item = Launch>) -> Vec<Outcome> {
    let runs: Vec<_> = launches.into_iter().map(Launch::start).collect();
    let mut outcomes = Vec::new();
    for run in runs {
        outcomes.push(run.wait());
    }
    outcomes
}
