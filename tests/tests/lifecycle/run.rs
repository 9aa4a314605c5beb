//! A finished run of one subject, and all that it left behind.

use std::process::Command;
use std::{fmt, fs, thread};

use session_test_tests::{Outcome, Sandbox};

use crate::sessions::{LOG, OPEN};

pub struct Run {
    pub test: String,
    pub outcome: Outcome,
    sandbox: Sandbox,
}

impl Run {
    pub fn of(test: &str) -> Self {
        Self::with(test, |_| {})
    }

    pub fn with(test: &str, configure: impl FnOnce(&mut Command)) -> Self {
        let sandbox = Sandbox::default();
        let mut command = sandbox.command(&[test]);
        configure(&mut command);
        Self {
            test: test.to_owned(),
            outcome: command.output().unwrap().into(),
            sandbox,
        }
    }

    pub fn each(subject: &str, flavors: &[&str]) -> Vec<Self> {
        Self::each_beside(subject, flavors, &[])
    }

    /// Runs the flavors at once, each in a process that it shares with the `neighbours`.
    pub fn each_beside(subject: &str, flavors: &[&str], neighbours: &[&str]) -> Vec<Self> {
        let together =
            |command: &mut Command| _ = command.args(neighbours).env("RUST_TEST_THREADS", "8");
        at_once(flavors, |flavor| {
            Self::with(&format!("{subject}::{flavor}"), together)
        })
    }

    /// As [`each`](Self::each), followed in each process by a test that must pass, and whose name sorts later.
    pub fn each_before(subject: &str, flavors: &[&str], next: &str) -> Vec<Self> {
        let in_turn = |command: &mut Command| _ = command.args([next, "--test-threads=1"]);
        let runs = at_once(flavors, |flavor| {
            Self::with(&format!("{subject}::{flavor}"), in_turn)
        });
        runs.iter().for_each(|run| run.outcome.passed(next));
        runs
    }

    /// Several subjects in one go, since a slow one only waits.
    pub fn all<const N: usize>(subjects: [&str; N], flavors: &[&str]) -> [Vec<Self>; N] {
        let mut runs = at_once(&subjects, |subject| Self::each(subject, flavors)).into_iter();
        subjects.map(|_| runs.next().unwrap())
    }

    #[track_caller]
    pub fn passed(&self) -> &Self {
        self.outcome.passed(&self.test);
        assert!(self.outcome.status.success(), "{self}");
        self
    }

    /// Asserts that the subject failed, and that the first line of its cause holds `cause`.
    #[track_caller]
    pub fn failed(&self, cause: &str) -> &Self {
        let first = self
            .report()
            .lines()
            .nth(1)
            .unwrap_or_default()
            .trim_start();
        assert!(
            first.starts_with("cause: ") && first.contains(cause),
            "the cause should be {cause:?}\n{self}"
        );
        assert_eq!(self.outcome.status.code(), Some(101), "{self}");
        self
    }

    /// The block that the harness printed into the subject's captured output.
    #[track_caller]
    pub fn report(&self) -> &str {
        let output = self.outcome.failed(&self.test);
        let heading = format!("session-test: {} failed\n", self.test);
        assert_eq!(
            output.matches(&heading).count(),
            1,
            "there should be one report\n{self}"
        );
        let report = &output[output.find(&heading).unwrap()..];
        let rerun = report.find("\n       rerun: ").unwrap() + 1;
        &report[..rerun + report[rerun..].find('\n').unwrap()]
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.report().contains(text),
            "the report should say {text:?}\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn omits(&self, text: &str) -> &Self {
        assert!(
            !self.report().contains(text),
            "the report should not say {text:?}\n{self}"
        );
        self
    }

    /// Asserts all that the manager was asked to do, and that subjects logged, in order.
    #[track_caller]
    pub fn logged(&self, expected: &[&str]) -> &Self {
        let log = fs::read_to_string(self.sandbox.outside().join(LOG)).unwrap_or_default();
        assert_eq!(log.lines().collect::<Vec<_>>(), expected, "{self}");
        self
    }

    /// Asserts which sessions are still open.
    #[track_caller]
    pub fn left(&self, expected: &[&str]) -> &Self {
        let entries = fs::read_dir(self.sandbox.outside().join(OPEN)).unwrap();
        let mut open: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        open.sort();
        assert_eq!(open, expected, "{self}");
        self
    }

    /// Asserts that the one session, "a", was opened and then closed once.
    #[track_caller]
    pub fn closed_its_session(&self) -> &Self {
        self.logged(&["open a", "close a"]).left(&[])
    }
}

pub fn at_once<I: Sync, T: Send>(inputs: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    thread::scope(|threads| {
        let threads: Vec<_> = inputs
            .iter()
            .map(|input| threads.spawn(|| work(input)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.test, self.outcome)
    }
}
