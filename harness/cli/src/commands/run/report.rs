//! The result of running each binary once.

use std::fmt;

use serde::Serialize;

use crate::cargo::Target;
use crate::error::Exit;
use crate::libtest::{Incident, Trial, Verdict};
use crate::output::{BAD, GOOD, Report};

#[derive(Debug, Serialize)]
pub struct RunReport {
    success: bool,
    binaries: Vec<BinaryReport>,
    skipped: Vec<Target>,
}

#[derive(Debug, Serialize)]
pub struct BinaryReport {
    binary: Target,
    threads: usize,
    tests: Vec<TestReport>,
    incident: Option<Incident>,
    /// All that the binary printed, if there was an incident.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

#[derive(Debug, Serialize)]
struct TestReport {
    name: String,
    verdict: Verdict,
    /// The test's output, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

impl RunReport {
    pub fn new(binaries: Vec<BinaryReport>, skipped: Vec<Target>) -> Self {
        Self {
            success: binaries.iter().all(BinaryReport::succeeded),
            binaries,
            skipped,
        }
    }

    fn total(&self, verdict: Verdict) -> usize {
        self.binaries
            .iter()
            .map(|binary| binary.tests_with(verdict).count())
            .sum()
    }

    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = if self.success { GOOD } else { BAD };
        write!(
            f,
            "{style}Summary{style:#}: {} passed, {} failed, {} ignored",
            self.total(Verdict::Passed),
            self.total(Verdict::Failed),
            self.total(Verdict::Ignored),
        )?;
        let unfinished: usize = self.binaries.iter().map(BinaryReport::unfinished).sum();
        if unfinished > 0 {
            write!(f, ", {unfinished} unfinished")?;
        }
        writeln!(f)
    }
}

impl Report for RunReport {
    fn exit(&self) -> Exit {
        if self.success {
            Exit::Success
        } else {
            Exit::TestsFailed
        }
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for binary in &self.binaries {
            binary.write_failures(f)?;
        }
        self.write_summary(f)
    }
}

impl BinaryReport {
    pub fn new(binary: Target, threads: usize, trial: Trial) -> Self {
        let mut tests = Vec::new();
        for record in &trial.records {
            let output = if record.failed() {
                Some(trial.output_of(&record.name))
            } else {
                None
            };
            tests.push(TestReport {
                name: record.name.clone(),
                verdict: record.verdict,
                output,
            });
        }
        let output = if trial.incident.is_some() {
            Some(trial.output().to_owned())
        } else {
            None
        };
        Self {
            binary,
            threads,
            tests,
            incident: trial.incident,
            output,
        }
    }

    fn tests_with(&self, verdict: Verdict) -> impl Iterator<Item = &TestReport> {
        self.tests
            .iter()
            .filter(move |test| test.verdict == verdict)
    }

    fn succeeded(&self) -> bool {
        self.incident.is_none() && self.tests_with(Verdict::Failed).count() == 0
    }

    /// Returns the number of tests that have no verdict.
    fn unfinished(&self) -> usize {
        match &self.incident {
            Some(incident) => incident.running.len() + incident.not_started,
            None => 0,
        }
    }

    fn write_failures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binary = &self.binary;
        for test in self.tests_with(Verdict::Failed) {
            writeln!(f, "{BAD}FAILED{BAD:#} {} in {binary}", test.name)?;
        }
        if let Some(incident) = &self.incident {
            // A newline comes first because the binary may have stopped in the middle of a line.
            writeln!(f, "\n{BAD}FAILED{BAD:#} {binary} {incident}")?;
        }
        Ok(())
    }
}
