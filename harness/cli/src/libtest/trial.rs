//! The result of one execution of a test binary.

use std::collections::BTreeSet;

use super::incident::{Ending, Incident};
use super::log::{Record, Verdict};

/// The exit code with which libtest reports failed tests.
const TESTS_FAILED: i32 = 101;

#[derive(Debug)]
pub struct Trial {
    /// The tests that have a verdict, in the order in which they ended.
    pub records: Vec<Record>,
    pub incident: Option<Incident>,
    output: String,
}

impl Trial {
    /// Checks the log and the ending against the `expected` tests.
    ///
    /// There is an incident unless every test has a verdict and libtest exited in its usual way.
    /// So a test that calls `exit(0)` cannot make the binary pass.
    pub(super) fn new(
        expected: &BTreeSet<&str>,
        threads: usize,
        log: Vec<Record>,
        ending: Ending,
        output: String,
    ) -> Self {
        let mut unfinished = expected.clone();
        let mut records = Vec::new();
        for record in log {
            // Only the first record of an expected test counts.
            let was_awaited = unfinished.remove(record.name.as_str());
            if was_awaited {
                records.push(record);
            }
        }

        let incident = if unfinished.is_empty() && is_usual_exit(ending, &records) {
            None
        } else {
            // Libtest starts tests in name order whenever it has a thread to spare, so the first
            // of the unfinished tests are the ones that were running.
            let running = unfinished.iter().take(threads);
            Some(Incident {
                ending,
                running: running.map(|&name| name.to_owned()).collect(),
                not_started: unfinished.len().saturating_sub(threads),
            })
        };
        Self {
            records,
            incident,
            output,
        }
    }

    /// Returns the test's verdict, or `None` if it did not end.
    pub fn verdict(&self, test: &str) -> Option<Verdict> {
        let record = self.records.iter().find(|record| record.name == test)?;
        Some(record.verdict)
    }

    /// Returns all that the binary printed.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// Returns what libtest captured from a failed test, or else all that the binary printed.
    pub fn output_of(&self, test: &str) -> String {
        if let Some(section) = self.failure_section(test) {
            return section.trim_matches('\n').to_owned();
        }
        match &self.incident {
            Some(incident) => format!("{}\nThe binary {incident}.", self.output.trim_end()),
            None => self.output.clone(),
        }
    }

    /// Returns the section that libtest printed for a failed test, or `None` if there is none.
    ///
    /// Libtest prints a section for each failure, in the order of the log, and then a list of their
    /// names. A test may print lines that look like headings, so a section ends only at the heading
    /// of a test that failed later, or at the last such list.
    fn failure_section(&self, test: &str) -> Option<&str> {
        let (_, rest) = self.output.split_once(&section_heading(test))?;
        let later_failures = self
            .records
            .iter()
            .filter(|record| record.failed())
            .skip_while(|record| record.name != test)
            .skip(1);
        for later in later_failures {
            if let Some(end) = rest.find(&section_heading(&later.name)) {
                return Some(&rest[..end]);
            }
        }
        let end = rest.rfind("\nfailures:\n")?;
        Some(&rest[..end])
    }
}

/// Returns whether the binary exited with success, or with libtest's code after a test had failed.
fn is_usual_exit(ending: Ending, records: &[Record]) -> bool {
    match ending.code() {
        Some(0) => true,
        Some(TESTS_FAILED) => records.iter().any(Record::failed),
        _ => false,
    }
}

fn section_heading(test: &str) -> String {
    format!("\n---- {test} stdout ----\n")
}
