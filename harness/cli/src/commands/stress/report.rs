//! The table of failure rates, and the first failure of each test.

use std::fmt;

use serde::Serialize;

use crate::cargo::Target;
use crate::commands::failure_count::FailureCount;
use crate::error::Exit;
use crate::libtest::Incident;
use crate::output::{BAD, BOLD, GOOD, Report};
use crate::setup::Setup;
use crate::text::{count, excerpt};

/// In a binary with more tests than this, those that never failed share one line.
const MAX_ROWS: usize = 30;

#[derive(Debug, Serialize)]
pub struct StressReport {
    success: bool,
    seed: u64,
    runs: usize,
    /// The signal that cut the runs short.
    stopped_by: Option<u8>,
    binaries: Vec<BinaryReport>,
    skipped: Vec<Target>,
}

#[derive(Debug, Serialize)]
pub struct BinaryReport {
    pub binary: Target,
    pub tests: Vec<TestReport>,
    pub incidents: Vec<IncidentReport>,
}

#[derive(Debug, Default, Serialize)]
pub struct TestReport {
    pub name: String,
    pub alone: FailureCount,
    in_company: FailureCount,
    /// Whether the test hung or ended the process alone, and was left out of later runs.
    pub retired: bool,
    pub first_failure: Option<Failure>,
    /// The command that looks for the tests that interfere with this one.
    pub bisect: Option<String>,
}

/// An incident that no single test can be blamed for.
#[derive(Debug, Serialize)]
pub struct IncidentReport {
    #[serde(flatten)]
    pub incident: Incident,
    /// How many incidents had the same ending.
    pub times: usize,
    pub first: Failure,
}

/// A trial that went wrong, and how to repeat its set-up.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub run: usize,
    /// The number of tests in the set-up.
    pub tests: usize,
    pub threads: usize,
    pub jitter: Option<u64>,
    pub output: String,
    /// The shell command that repeats the set-up.
    pub replay: String,
}

impl StressReport {
    pub fn new(
        seed: u64,
        runs: usize,
        stopped_by: Option<u8>,
        binaries: Vec<BinaryReport>,
        skipped: Vec<Target>,
    ) -> Self {
        Self {
            success: stopped_by.is_none() && binaries.iter().all(BinaryReport::succeeded),
            seed,
            runs,
            stopped_by,
            binaries,
            skipped,
        }
    }

    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tests = 0;
        let mut failed = 0;
        let mut incidents = 0;
        for binary in &self.binaries {
            tests += binary.tests.len();
            failed += binary.tests.iter().filter(|test| test.has_failed()).count();
            for incident in &binary.incidents {
                incidents += incident.times;
            }
        }

        let style = if self.success { GOOD } else { BAD };
        write!(
            f,
            "\n{style}Summary{style:#}: {failed} of {} failed in {} with --seed {}",
            count(tests, "test"),
            count(self.runs, "run"),
            self.seed,
        )?;
        if incidents > 0 {
            write!(f, "; a binary ended badly {}", count(incidents, "time"))?;
        }
        if self.stopped_by.is_some() {
            write!(f, " (interrupted)")?;
        }
        writeln!(f)
    }
}

impl Report for StressReport {
    fn exit(&self) -> Exit {
        match self.stopped_by {
            Some(signal) => Exit::Signal(signal),
            None if self.success => Exit::Success,
            None => Exit::TestsFailed,
        }
    }
}

impl fmt::Display for StressReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for binary in &self.binaries {
            binary.write_table(f)?;
        }
        for binary in &self.binaries {
            binary.write_failures(f)?;
        }
        self.write_summary(f)
    }
}

impl BinaryReport {
    fn succeeded(&self) -> bool {
        self.incidents.is_empty() && !self.tests.iter().any(TestReport::has_failed)
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The tests that have failed come first.
        let mut rows: Vec<_> = self.tests.iter().filter(|test| test.has_failed()).collect();
        if self.tests.len() <= MAX_ROWS {
            rows.extend(self.tests.iter().filter(|test| !test.has_failed()));
        }

        writeln!(f, "\n{BOLD}Failure rates in {}{BOLD:#}", self.binary)?;
        write_rows(f, &rows)?;
        let unlisted = self.tests.len() - rows.len();
        if unlisted > 0 {
            writeln!(f, "  {} never failed", count(unlisted, "test"))?;
        }
        Ok(())
    }

    fn write_failures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for test in &self.tests {
            if let Some(failure) = &test.first_failure {
                write!(f, "\n{BAD}{}{BAD:#} first failed {failure}", test.name)?;
            }
            if let Some(command) = &test.bisect {
                writeln!(f, "{BOLD}Find the cause:{BOLD:#}\n    {command}")?;
            }
        }
        for report in &self.incidents {
            write!(f, "\n{BAD}{}{BAD:#} ", self.binary)?;
            write!(f, "{}, {}", report.incident, report.first)?;
        }
        Ok(())
    }
}

impl TestReport {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Returns the count that a trial of `setup` adds to.
    pub fn count_for(&mut self, setup: &Setup<'_>) -> &mut FailureCount {
        if setup.tests.len() == 1 {
            &mut self.alone
        } else {
            &mut self.in_company
        }
    }

    pub fn has_failed(&self) -> bool {
        self.first_failure.is_some()
    }

    pub fn fails_only_in_company(&self) -> bool {
        self.has_failed() && self.alone.trials > 0 && self.alone.failures == 0
    }

    /// Returns what the rates suggest, or `None` if the test never failed or was never run alone.
    fn diagnosis(&self) -> Option<&'static str> {
        if self.retired {
            Some("takes the binary down")
        } else if self.fails_only_in_company() {
            Some("fails only in company")
        } else if self.alone.failures == 0 {
            None
        } else if self.alone.all_failed() && self.in_company.all_failed() {
            Some("always fails")
        } else if self.alone.all_failed() {
            Some("always fails alone")
        } else {
            Some("flaky on its own")
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in run {}, ", self.run)?;
        if self.tests == 1 {
            writeln!(f, "alone:")?;
        } else {
            let threads = count(self.threads, "thread");
            writeln!(f, "with {} tests on {threads}:", self.tests)?;
        }
        writeln!(f, "{}", excerpt(&self.output))?;
        writeln!(f, "{BOLD}Replay that set-up:{BOLD:#}\n    {}", self.replay)
    }
}

/// Writes the column headings and a row for each test. Writes nothing if there are no tests.
fn write_rows(f: &mut fmt::Formatter<'_>, tests: &[&TestReport]) -> fmt::Result {
    let Some(longest_name) = tests.iter().map(|test| test.name.chars().count()).max() else {
        return Ok(());
    };
    let width = longest_name.max("test".len());
    let row = |name: &str, alone: &str, in_company: &str| {
        format!("  {name:width$}  {alone:>14}  {in_company:>14}")
    };

    writeln!(f, "{}", row("test", "alone", "in company"))?;
    for test in tests {
        let alone = rate_cell(test.alone);
        let in_company = rate_cell(test.in_company);
        write!(f, "{}", row(&test.name, &alone, &in_company))?;
        if let Some(diagnosis) = test.diagnosis() {
            write!(f, "  {BAD}{diagnosis}{BAD:#}")?;
        }
        writeln!(f)?;
    }
    Ok(())
}

/// Returns a cell such as `6/15  40%`. It shows 0% and 100% only when they are exact.
fn rate_cell(observed: FailureCount) -> String {
    let FailureCount { failures, trials } = observed;
    if trials == 0 {
        return "-".to_owned();
    }
    let percent = match (observed.rate() * 100.0).round() {
        0.0 if failures > 0 => "<1".to_owned(),
        100.0 if failures < trials => ">99".to_owned(),
        percent => percent.to_string(),
    };
    format!("{failures}/{trials} {percent:>3}%")
}
