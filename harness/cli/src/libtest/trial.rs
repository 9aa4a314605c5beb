//! What came of one execution of a test binary.

use std::collections::BTreeSet;
use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::log::Verdict;
use crate::text::{abbreviated_list, count};

/// The status with which libtest reports failed tests.
const TESTS_FAILED: i32 = 101;

#[derive(Debug)]
pub struct Trial {
    /// In the order in which the tests ended.
    pub verdicts: Vec<(String, Verdict)>,
    pub incident: Option<Incident>,
    output: String,
}

impl Trial {
    pub(super) fn new(
        expected: &BTreeSet<&str>,
        threads: usize,
        mut verdicts: Vec<(String, Verdict)>,
        ending: Ending,
        output: String,
    ) -> Self {
        let mut unfinished = expected.clone();
        verdicts.retain(|(name, _)| unfinished.remove(name.as_str()));

        let any_failed = verdicts.iter().any(|(_, v)| *v == Verdict::Failed);
        let orderly = unfinished.is_empty()
            && matches!(ending, Ending::Exited(status)
                if status.success() || (any_failed && status.code() == Some(TESTS_FAILED)));
        // Libtest starts tests in name order, whenever it has a thread to spare.
        let incident = (!orderly).then(|| Incident {
            ending,
            running: unfinished.iter().take(threads).map(|&n| n.into()).collect(),
            not_started: unfinished.len().saturating_sub(threads),
        });
        Self {
            verdicts,
            incident,
            output,
        }
    }

    pub fn verdict(&self, test: &str) -> Option<Verdict> {
        let (_, verdict) = self.verdicts.iter().find(|(name, _)| name == test)?;
        Some(*verdict)
    }

    pub fn tests_that(&self, verdict: Verdict) -> impl Iterator<Item = &str> {
        let records = self.verdicts.iter().filter(move |(_, v)| *v == verdict);
        records.map(|(name, _)| name.as_str())
    }

    /// All that the binary printed.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// What libtest captured from a failed test, or else all that the binary printed.
    pub fn output_of(&self, test: &str) -> String {
        match (self.section(test), &self.incident) {
            (Some(section), _) => section.trim_matches('\n').to_owned(),
            (None, None) => self.output.clone(),
            (None, Some(incident)) => format!("{}\nThe binary {incident}.", self.output.trim_end()),
        }
    }

    /// Libtest prints a section for each failure, in the order of the log, and then their names.
    /// Only the headings that are due end a section, so a test may print look-alikes.
    fn section(&self, test: &str) -> Option<&str> {
        let heading = |test| format!("\n---- {test} stdout ----\n");
        let (_, rest) = self.output.split_once(&heading(test))?;
        let mut later = self.tests_that(Verdict::Failed).skip_while(|&n| n != test);
        later.next();
        let end = later
            .find_map(|next| rest.find(&heading(next)))
            .or_else(|| rest.rfind("\nfailures:\n"))?;
        Some(&rest[..end])
    }
}

/// How a process came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// It was stopped because no test ended for this long.
    Hung(Duration),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Hung(limit) => {
                write!(
                    f,
                    "hung (no test ended within the --timeout of {})",
                    humantime::format_duration(limit)
                )
            }
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with status {code}"),
                None => write!(f, "crashed with {status}"),
            },
        }
    }
}

/// A binary hung, crashed, exited before its tests were done, or failed after they had passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub ending: Ending,
    pub running: Vec<String>,
    pub not_started: usize,
}

impl Incident {
    pub fn is_hang(&self) -> bool {
        matches!(self.ending, Ending::Hung(_))
    }
}

/// Completes "The binary …".
impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.running.is_empty() {
            return write!(f, "{} after its last test had ended", self.ending);
        }
        write!(
            f,
            "{} while running {}",
            self.ending,
            abbreviated_list(&self.running)
        )?;
        if self.not_started > 0 {
            write!(f, "; {} never started", count(self.not_started, "test"))?;
        }
        Ok(())
    }
}

impl Serialize for Incident {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = match self.ending {
            Ending::Hung(_) => "hung",
            Ending::Exited(status) if status.code().is_some() => "exited",
            Ending::Exited(_) => "crashed",
        };
        let fields = serde_json::json!({
            "kind": kind,
            "message": self.to_string(),
            "running": self.running,
            "not_started": self.not_started,
        });
        fields.serialize(serializer)
    }
}
