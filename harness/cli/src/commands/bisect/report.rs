//! The result of a bisection.

use std::fmt;

use serde::Serialize;

use crate::cargo::Target;
use crate::commands::failure_count::FailureCount;
use crate::error::Exit;
use crate::output::{self, BAD, BOLD};
use crate::text::count;

#[derive(Debug, Serialize)]
pub struct Report {
    pub test: String,
    pub binary: Target,
    #[serde(flatten)]
    pub verdict: Conclusion,
    pub trials: usize,
    pub alone: FailureCount,
    pub in_company: FailureCount,
    pub left_out: Vec<String>,
    /// The test's output in its latest failure.
    pub output: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Conclusion {
    Culprits {
        culprits: Vec<String>,
        timing: Timing,
        with_culprits: FailureCount,
        confidence: f64,
        reproduce: String,
    },
    FailsAlone {
        lasting: bool,
        reproduce: String,
    },
    NeverFails,
    Inconclusive {
        suspects: Vec<String>,
        reproduce: String,
    },
}

/// When the culprits must run.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    Before,
    Concurrent,
}

impl output::Report for Report {
    fn exit(&self) -> Exit {
        match self.verdict {
            Conclusion::Culprits { .. } => Exit::Success,
            Conclusion::FailsAlone { .. } => Exit::FailsAlone,
            Conclusion::NeverFails => Exit::NeverFails,
            Conclusion::Inconclusive { .. } => Exit::Inconclusive,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { test, alone, .. } = self;
        let reproduce = match &self.verdict {
            Conclusion::Culprits {
                culprits,
                timing,
                reproduce,
                ..
            } => {
                let these = match culprits.len() {
                    1 => "this test runs".to_owned(),
                    number => format!("these {number} tests run"),
                };
                let when = match timing {
                    Timing::Before => "before it",
                    Timing::Concurrent => "at the same time",
                };
                writeln!(f, "`{test}` fails when {these} {when}:")?;
                for culprit in culprits {
                    writeln!(f, "    {BAD}{culprit}{BAD:#}")?;
                }
                reproduce
            }
            Conclusion::FailsAlone { lasting, reproduce } => {
                writeln!(f, "`{test}` fails alone, in {alone} trials.")?;
                let reading = if *lasting {
                    "It passed until other tests had run, and has failed ever since: one of them \
                     may have left\nsomething outside the process, such as a file."
                } else if alone.failures < alone.trials {
                    "It is flaky on its own: no other test is needed to make it fail."
                } else {
                    "No other test is needed to make it fail."
                };
                writeln!(f, "{reading}")?;
                reproduce
            }
            Conclusion::NeverFails => {
                return writeln!(
                    f,
                    "`{test}` never failed, in {} alone and {} in company.",
                    count(alone.trials, "trial"),
                    self.in_company.trials,
                );
            }
            Conclusion::Inconclusive {
                suspects,
                reproduce,
            } => {
                writeln!(
                    f,
                    "`{test}` failed in {} trials in company, but the trials ran out before the \
                     cause was certain.\nThe smallest company in which it failed was {}.",
                    self.in_company,
                    count(suspects.len(), "test"),
                )?;
                reproduce
            }
        };
        writeln!(f, "{BOLD}Reproduce it with:{BOLD:#}\n    {reproduce}")
    }
}
