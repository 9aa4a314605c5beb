//! The result of a bisection.

use std::fmt;

use serde::Serialize;

use crate::cargo::Target;
use crate::commands::failure_count::FailureCount;
use crate::error::Exit;
use crate::output::{BAD, BOLD, Report};
use crate::text::count;

const NAMED_SUSPECTS: usize = 20;

#[derive(Debug, Serialize)]
pub struct BisectReport {
    pub test: String,
    pub binary: Target,
    #[serde(flatten)]
    pub conclusion: Conclusion,
    pub trials: usize,
    pub alone: FailureCount,
    pub in_company: FailureCount,
    /// Other tests that hung or ended the process before the test had a verdict.
    pub left_out: Vec<String>,
    /// The test's output in its latest failure.
    pub output: Option<String>,
}

/// What the search found. Each `reproduce` is a shell command.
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
        /// Whether it passed until other tests had run, and has failed ever since.
        lasting: bool,
        reproduce: String,
    },
    NeverFails,
    Inconclusive {
        /// The smallest company in which the test failed.
        suspects: Vec<String>,
        reproduce: String,
    },
    Interrupted {
        #[serde(skip)]
        signal: u8,
        /// As for any command that is interrupted.
        error: serde_json::Value,
        /// The smallest company in which the test failed, if it did.
        suspects: Option<Vec<String>>,
        reproduce: Option<String>,
    },
}

/// When the culprits must run.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    Before,
    Concurrent,
}

impl Report for BisectReport {
    fn exit(&self) -> Exit {
        match self.conclusion {
            Conclusion::Culprits { .. } => Exit::Success,
            Conclusion::FailsAlone { .. } => Exit::FailsAlone,
            Conclusion::NeverFails => Exit::NeverFails,
            Conclusion::Inconclusive { .. } => Exit::Inconclusive,
            Conclusion::Interrupted { signal, .. } => Exit::Signal(signal),
        }
    }
}

impl fmt::Display for BisectReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.conclusion {
            Conclusion::Culprits {
                culprits,
                timing,
                reproduce,
                ..
            } => {
                self.write_culprits(f, culprits, *timing)?;
                write_command(f, reproduce)
            }
            Conclusion::FailsAlone { lasting, reproduce } => {
                self.write_fails_alone(f, *lasting)?;
                write_command(f, reproduce)
            }
            Conclusion::NeverFails => self.write_never_fails(f),
            Conclusion::Interrupted {
                suspects,
                reproduce,
                ..
            } => {
                self.write_interrupted(f, suspects.as_deref().unwrap_or_default())?;
                reproduce
                    .as_ref()
                    .map_or(Ok(()), |command| write_command(f, command))
            }
            Conclusion::Inconclusive {
                suspects,
                reproduce,
            } => {
                self.write_inconclusive(f, suspects)?;
                write_command(f, reproduce)
            }
        }
    }
}

impl BisectReport {
    fn write_culprits(
        &self,
        f: &mut fmt::Formatter<'_>,
        culprits: &[String],
        timing: Timing,
    ) -> fmt::Result {
        let these_run = match culprits.len() {
            1 => "this test runs".to_owned(),
            number => format!("these {number} tests run"),
        };
        let when = match timing {
            Timing::Before => "before it",
            Timing::Concurrent => "at the same time",
        };
        writeln!(f, "`{}` fails when {these_run} {when}:", self.test)?;
        for culprit in culprits {
            writeln!(f, "    {BAD}{culprit}{BAD:#}")?;
        }
        Ok(())
    }

    fn write_fails_alone(&self, f: &mut fmt::Formatter<'_>, lasting: bool) -> fmt::Result {
        writeln!(f, "`{}` fails alone, in {} trials.", self.test, self.alone)?;
        let explanation = if lasting {
            "It passed until other tests had run, and has failed ever since: one of them \
             may have left\nsomething outside the process, such as a file."
        } else if self.alone.all_failed() {
            "No other test is needed to make it fail."
        } else {
            "It is flaky on its own: no other test is needed to make it fail."
        };
        writeln!(f, "{explanation}")
    }

    fn write_never_fails(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "`{}` never failed, in {} alone and {} in company.",
            self.test,
            count(self.alone.trials, "trial"),
            self.in_company.trials,
        )
    }

    fn write_interrupted(&self, f: &mut fmt::Formatter<'_>, suspects: &[String]) -> fmt::Result {
        writeln!(
            f,
            "Interrupted. `{}` failed in {} trials alone, and in {} in company.",
            self.test, self.alone, self.in_company
        )?;
        if suspects.is_empty() {
            return Ok(());
        }
        let company = count(suspects.len(), "test");
        writeln!(f, "The smallest company in which it failed was {company}:")?;
        for suspect in suspects.iter().take(NAMED_SUSPECTS) {
            writeln!(f, "    {suspect}")?;
        }
        if suspects.len() > NAMED_SUSPECTS {
            writeln!(f, "    and {} more", suspects.len() - NAMED_SUSPECTS)?;
        }
        Ok(())
    }

    fn write_inconclusive(&self, f: &mut fmt::Formatter<'_>, suspects: &[String]) -> fmt::Result {
        writeln!(
            f,
            "`{}` failed in {} trials in company, but the trials ran out before the cause was \
             certain.\nThe smallest company in which it failed was {}.",
            self.test,
            self.in_company,
            count(suspects.len(), "test"),
        )
    }
}

fn write_command(f: &mut fmt::Formatter<'_>, command: &str) -> fmt::Result {
    writeln!(f, "{BOLD}Reproduce it with:{BOLD:#}\n    {command}")
}
