//! A run that has ended, and the assertions on it.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::Sandbox;

/// How a run ended. It displays as all that the run printed, and so does each failed assertion.
///
/// *The* subject is the first that the run was given. Any others are its neighbours.
#[derive(Debug)]
pub struct Outcome {
    /// The process's own status.
    pub status: ExitStatus,
    /// libtest's output, with each failed test's captured output in it.
    pub stdout: String,
    /// What was written past the capture.
    pub stderr: String,
    pub(crate) subjects: Vec<String>,
    pub(crate) sandbox: Sandbox,
}

impl Outcome {
    /// Returns the name of the subject.
    pub fn subject(&self) -> &str {
        &self.subjects[0]
    }

    /// Asserts that the subject and its neighbours passed, and that the process succeeded.
    #[track_caller]
    pub fn passed(&self) -> &Self {
        for subject in &self.subjects {
            self.test_passed(subject);
        }
        self.exited_with(0)
    }

    /// Asserts that libtest says that `test` passed, whatever became of the rest of the run.
    #[track_caller]
    pub fn test_passed(&self, test: &str) -> &Self {
        let verdict = self.verdict(test);
        assert_eq!(verdict, Some("ok"), "{test} should have passed\n{self}");
        self
    }

    /// Asserts that the subject failed the run, and that the first line of its report's cause holds
    /// `cause`.
    #[track_caller]
    pub fn failed(&self, cause: &str) -> &Self {
        let line = self.report().lines().nth(1).unwrap_or_default();
        assert!(
            line.trim_start().starts_with("cause: ") && line.contains(cause),
            "the cause should be {cause:?}\n{self}"
        );
        self.exited_with(101)
    }

    /// Asserts that libtest says that the subject failed, and returns its captured output.
    #[track_caller]
    pub fn failure(&self) -> &str {
        self.failure_of(self.subject())
    }

    /// Asserts that libtest says that `test` failed, and returns its captured output.
    #[track_caller]
    pub fn failure_of(&self, test: &str) -> &str {
        let verdict = self.verdict(test);
        assert_eq!(verdict, Some("FAILED"), "{test} should have failed\n{self}");

        let heading = format!("---- {test} stdout ----\n");
        let Some((_, mut output)) = self.stdout.split_once(&heading) else {
            return "";
        };
        for next_section in ["\n---- ", "\nfailures:\n"] {
            if let Some(end) = output.find(next_section) {
                output = &output[..end];
            }
        }
        output
    }

    /// Asserts that the subject failed with exactly one report, and returns that report.
    #[track_caller]
    pub fn report(&self) -> &str {
        let output = self.failure();
        let heading = format!("session-test: {} failed\n", self.subject());
        let count = output.matches(&heading).count();
        assert_eq!(count, 1, "there should be one report\n{self}");

        let report = &output[output.find(&heading).unwrap()..];
        let last_line = report.find("\n       rerun: ").unwrap() + 1;
        let end = last_line + report[last_line..].find('\n').unwrap();
        &report[..end]
    }

    /// Asserts that the [report](Self::report) holds `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let is_there = self.report().contains(text);
        assert!(is_there, "the report should say {text:?}\n{self}");
        self
    }

    /// Asserts that the [report](Self::report) does not hold `text`.
    #[track_caller]
    pub fn omits(&self, text: &str) -> &Self {
        let is_there = self.report().contains(text);
        assert!(!is_there, "the report should not say {text:?}\n{self}");
        self
    }

    /// Asserts that the process exited with `code`.
    #[track_caller]
    pub fn exited_with(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    /// Asserts that `signal` ended the process.
    #[track_caller]
    pub fn died_of(&self, signal: libc::c_int) -> &Self {
        assert_eq!(self.status.signal(), Some(signal), "{self}");
        self
    }

    /// Asserts that these lines are the sandbox's whole [log](Sandbox::log).
    #[track_caller]
    pub fn logged(&self, lines: &[&str]) -> &Self {
        assert_eq!(self.sandbox.log(), lines, "{self}");
        self
    }

    /// Asserts that a manager was started, and that just these [sessions](Sandbox::sessions) are
    /// still open.
    #[track_caller]
    pub fn left(&self, sessions: &[&str]) -> &Self {
        let was_started = self.sandbox.sessions_dir().is_dir();
        assert!(was_started, "no manager was started\n{self}");
        assert_eq!(self.sandbox.sessions(), sessions, "{self}");
        self
    }

    /// Returns the last word of libtest's line for `test`, or `None` if there is no such line.
    fn verdict(&self, test: &str) -> Option<&str> {
        self.stdout.lines().find_map(|line| {
            let rest = line.strip_prefix("test ")?.strip_prefix(test)?;
            let rest = rest.strip_prefix(" - should panic").unwrap_or(rest);
            rest.strip_prefix(" ... ")
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.subjects.join(", "), self.status)?;
        writeln!(f, "--- stdout\n{}", self.stdout)?;
        write!(f, "--- stderr\n{}", self.stderr)
    }
}
