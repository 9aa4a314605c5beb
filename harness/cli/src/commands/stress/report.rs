//! The table of failure rates, and the first failure of each test.

use std::fmt;

use serde::Serialize;

use crate::cargo::Target;
use crate::commands::failure_count::FailureCount;
use crate::error::Exit;
use crate::libtest::Incident;
use crate::output::{self, BAD, BOLD, GOOD};
use crate::text::{count, excerpt};

/// In a binary with more tests than this, those that never failed share one line.
const MOST_ROWS: usize = 30;

#[derive(Debug, Serialize)]
pub struct Report {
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
    /// It hung or ended the process alone, and was left out of later runs.
    pub retired: bool,
    first_failure: Option<Failure>,
    /// The command that looks for the tests that interfere with this one.
    pub bisect: Option<String>,
}

/// An incident that no single test can be blamed for.
#[derive(Debug, Serialize)]
pub struct IncidentReport {
    #[serde(flatten)]
    pub incident: Incident,
    pub times: usize,
    pub first: Failure,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub run: usize,
    pub tests: usize,
    pub threads: usize,
    pub jitter: Option<u64>,
    pub output: String,
    pub replay: String,
}

impl Report {
    pub fn new(
        seed: u64,
        runs: usize,
        stopped_by: Option<u8>,
        binaries: Vec<BinaryReport>,
        skipped: Vec<Target>,
    ) -> Self {
        let is_clean = |binary: &BinaryReport| {
            binary.incidents.is_empty() && !binary.tests.iter().any(TestReport::has_failed)
        };
        Self {
            success: stopped_by.is_none() && binaries.iter().all(is_clean),
            seed,
            runs,
            stopped_by,
            binaries,
            skipped,
        }
    }
}

impl TestReport {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn record(&mut self, alone: bool, failed: bool, failure: Option<Failure>) {
        if alone {
            self.alone.record(failed);
        } else {
            self.in_company.record(failed);
        }
        self.first_failure = self.first_failure.take().or(failure);
    }

    pub fn has_failed(&self) -> bool {
        self.first_failure.is_some()
    }

    pub fn fails_only_in_company(&self) -> bool {
        self.has_failed() && self.alone.trials > 0 && self.alone.failures == 0
    }

    fn diagnosis(&self) -> &'static str {
        let always = FailureCount::all_failed;
        if self.retired {
            "takes the binary down"
        } else if self.fails_only_in_company() {
            "fails only in company"
        } else if self.alone.failures == 0 {
            ""
        } else if always(self.alone) && always(self.in_company) {
            "always fails"
        } else if always(self.alone) {
            "always fails alone"
        } else {
            "flaky on its own"
        }
    }
}

impl output::Report for Report {
    fn exit(&self) -> Exit {
        match self.stopped_by {
            Some(signal) => Exit::Signal(signal),
            None if self.success => Exit::Success,
            None => Exit::TestsFailed,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for binary in &self.binaries {
            binary.write_table(f)?;
        }
        for binary in &self.binaries {
            binary.write_failures(f)?;
        }

        let tests = || self.binaries.iter().flat_map(|binary| &binary.tests);
        let style = if self.success { GOOD } else { BAD };
        write!(
            f,
            "\n{style}Summary{style:#}: {} of {} failed in {} with --seed {}",
            tests().filter(|test| test.has_failed()).count(),
            count(tests().count(), "test"),
            count(self.runs, "run"),
            self.seed,
        )?;
        let incidents = self.binaries.iter().flat_map(|binary| &binary.incidents);
        match incidents.map(|incident| incident.times).sum() {
            0 => {}
            times => write!(f, "; a binary ended badly {}", count(times, "time"))?,
        }
        if self.stopped_by.is_some() {
            write!(f, " (interrupted)")?;
        }
        writeln!(f)
    }
}

impl BinaryReport {
    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = self.tests.iter().collect();
        rows.retain(|test| test.has_failed() || self.tests.len() <= MOST_ROWS);
        rows.sort_by_key(|test| !test.has_failed());

        writeln!(f, "\n{BOLD}Failure rates in {}{BOLD:#}", self.binary)?;
        let widths = rows.iter().map(|test| test.name.chars().count());
        if let Some(width) = widths.max().map(|width| width.max("test".len())) {
            writeln!(
                f,
                "  {:width$}  {:>14}  {:>14}",
                "test", "alone", "in company"
            )?;
            for test in &rows {
                let (alone, in_company) = (cell(test.alone), cell(test.in_company));
                write!(f, "  {:width$}  {alone:>14}  {in_company:>14}", test.name)?;
                match test.diagnosis() {
                    "" => writeln!(f)?,
                    diagnosis => writeln!(f, "  {BAD}{diagnosis}{BAD:#}")?,
                }
            }
        }
        match self.tests.len() - rows.len() {
            0 => Ok(()),
            unlisted => writeln!(f, "  {} never failed", count(unlisted, "test")),
        }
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
        for IncidentReport {
            incident, first, ..
        } in &self.incidents
        {
            write!(f, "\n{BAD}{}{BAD:#} {incident}, {first}", self.binary)?;
        }
        Ok(())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tests {
            1 => writeln!(f, "in run {}, alone:", self.run)?,
            tests => {
                let threads = count(self.threads, "thread");
                writeln!(f, "in run {}, with {tests} tests on {threads}:", self.run)?;
            }
        }
        writeln!(f, "{}", excerpt(&self.output))?;
        writeln!(f, "{BOLD}Replay that set-up:{BOLD:#}\n    {}", self.replay)
    }
}

fn cell(tally: FailureCount) -> String {
    let FailureCount { failures, trials } = tally;
    let percent = match (tally.rate() * 100.0).round() {
        _ if trials == 0 => return "-".to_owned(),
        0.0 if failures > 0 => "<1".to_owned(),
        100.0 if failures < trials => ">99".to_owned(),
        percent => percent.to_string(),
    };
    format!("{failures}/{trials} {percent:>3}%")
}
