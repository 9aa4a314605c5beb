//! Every way in which a command can end, and the wording of the bad ones.

use std::io;
use std::process::ExitCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended. The numbers are a documented interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    TestsFailed,
    Usage,
    CouldNotRun,
    FailsAlone,
    NeverFails,
    Inconclusive,
    Signal(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::TestsFailed => 1,
            Exit::Usage => 2,
            Exit::CouldNotRun => 3,
            Exit::FailsAlone => 4,
            Exit::NeverFails => 5,
            Exit::Inconclusive => 6,
            Exit::Signal(signal) => 128 + signal,
        })
    }
}

/// Why a command has no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the tests did not build\nhelp: fix the error that cargo reported above")]
    Build,

    #[error("cargo built the tests, but would not start them:\n{output}")]
    Probe { output: String },

    #[error(
        "could not list the tests of {binary}: it {ending}\n{output}\n\
         help: check what the binary does before `main`, and any arguments after `--`, \
         with `{command}`"
    )]
    Listing {
        binary: String,
        ending: String,
        output: String,
        command: String,
    },

    #[error(
        "the selected targets have no tests that libtest runs\n\
         help: choose others with `--workspace`, `-p` or `--test`, or ignored tests with \
         `--include-ignored`"
    )]
    NoTests,

    #[error(
        "every test that matches `{filter}` is left out\n\
         help: check `--skip`, `--without` and `--ignored`; ignored tests need `--include-ignored`"
    )]
    AllLeftOut { filter: String },

    #[error(
        "no test matches `{filter}`\n{}",
        did_you_mean(suggestions, list_command)
    )]
    NoMatch {
        filter: String,
        suggestions: Vec<String>,
        list_command: String,
    },

    #[error(
        "there is no test named `{name}`\n{}",
        did_you_mean(suggestions, list_command)
    )]
    UnknownTest {
        name: String,
        suggestions: Vec<String>,
        list_command: String,
    },

    #[error(
        "several binaries have a test named `{name}`\nhelp: choose one with{}",
        indented(selectors)
    )]
    AmbiguousTest {
        name: String,
        selectors: Vec<String>,
    },

    #[error("`{flag}` cannot be passed on to the test binaries\nhelp: {remedy}")]
    ReservedFlag { flag: &'static str, remedy: String },

    #[error(
        "the names of the tests to run in {binary} exceed the system's limit on arguments\n\
         help: split the tests between binaries, or on Linux raise the hard limit of `ulimit -s` to 24 MiB"
    )]
    TooManyNames { binary: String },

    #[error("could not {action}: {cause}")]
    System { action: String, cause: io::Error },

    #[error(transparent)]
    State(session_test::Error),

    #[error("interrupted")]
    Interrupted { signal: u8 },
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::NoTests
            | Self::AllLeftOut { .. }
            | Self::NoMatch { .. }
            | Self::UnknownTest { .. }
            | Self::AmbiguousTest { .. }
            | Self::ReservedFlag { .. } => Exit::Usage,
            Self::Build
            | Self::Probe { .. }
            | Self::Listing { .. }
            | Self::TooManyNames { .. }
            | Self::State(_)
            | Self::System { .. } => Exit::CouldNotRun,
            Self::Interrupted { signal } => Exit::Signal(*signal),
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "kind": self.kind(), "message": self.to_string() })
    }

    /// Returns a stable name for programs that read `--json`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Build | Self::Probe { .. } => "build",
            Self::Listing { .. } => "listing",
            Self::NoTests | Self::AllLeftOut { .. } | Self::NoMatch { .. } => "no_tests",
            Self::UnknownTest { .. } => "unknown_test",
            Self::AmbiguousTest { .. } => "ambiguous_test",
            Self::ReservedFlag { .. } => "reserved_flag",
            Self::TooManyNames { .. } => "too_many_names",
            Self::System { .. } => "system",
            Self::State(_) => "state",
            Self::Interrupted { .. } => "interrupted",
        }
    }
}

/// Turns an I/O error into an [`Error::System`] that says what was being attempted.
pub trait Context<T> {
    /// `action` completes "could not …".
    fn context(self, action: impl Into<String>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, action: impl Into<String>) -> Result<T> {
        self.map_err(|cause| Error::System {
            action: action.into(),
            cause: cause.into(),
        })
    }
}

fn did_you_mean(suggestions: &[String], list_command: &str) -> String {
    match suggestions {
        [] => format!(
            "help: `{list_command}` shows the names; other packages need `-p` or `--workspace`"
        ),
        [name] => format!("help: did you mean `{name}`?"),
        names => format!("help: did you mean one of these?{}", indented(names)),
    }
}

/// Returns each of `lines` on a new, indented line.
fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n    {line}")).collect()
}
