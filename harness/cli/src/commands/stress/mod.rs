//! Repeating a suite in seeded set-ups, to measure how often each test fails.
//!
//! In one run, each binary gets one trial "in company", with the tests that [`plan`] chooses, and
//! then some trials of single tests, "alone". Comparing a test's two failure rates tells a test
//! that is flaky on its own from one that others interfere with.

mod args;
mod binary;
mod plan;
mod report;
mod reproduce;

use std::time::Instant;

pub use self::args::Args;
use self::binary::StressedBinary;
use self::report::StressReport;
use crate::error::{Error, Result};
use crate::suite::Suite;
use crate::text::count;
use crate::{cargo, output, suggest};

/// The number of steps in a full progress bar.
const BAR_LENGTH: u64 = 1000;

pub fn execute(args: &Args) -> Result<StressReport> {
    let build = cargo::build(&args.cargo)?;
    let suites = Suite::list_all(build.binaries, args.timeout)?;
    args.selection.check(&suites, &args.cargo)?;

    // A random seed has only 32 bits, so that it is short enough to type, and exact in a JSON
    // reader that has only floats.
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let binaries: Vec<_> = suites
        .iter()
        .filter_map(|suite| StressedBinary::new(suite, args, seed))
        .collect();
    if binaries.is_empty() {
        return Err(explain_empty_selection(&suites, args));
    }

    let mut stress = Stress {
        args,
        binaries,
        started: Instant::now(),
        completed_runs: 0,
    };
    let tests = count(stress.active_tests(), "test");
    output::status("Stressing", format_args!("{tests} with --seed {seed}"));
    let result = match args.replay {
        Some(run) => stress.replay(run.get()),
        None => stress.repeat(),
    };
    let stopped_by = match result {
        Ok(()) => None,
        // An interrupt still leads to a report, because the results so far are worth keeping.
        Err(Error::Interrupted { signal }) => Some(signal),
        Err(error) => return Err(error),
    };

    let reports = stress.binaries.into_iter().map(StressedBinary::into_report);
    Ok(StressReport::new(
        seed,
        stress.completed_runs,
        stopped_by,
        reports.collect(),
        build.skipped,
    ))
}

/// The runs of one `stress` command.
struct Stress<'a> {
    args: &'a Args,
    binaries: Vec<StressedBinary<'a>>,
    started: Instant,
    completed_runs: usize,
}

impl Stress<'_> {
    /// Repeats one run's trials in company, and no others.
    fn replay(&mut self, run: usize) -> Result<()> {
        for binary in &mut self.binaries {
            binary.run_in_company(run)?;
        }
        self.completed_runs = 1;
        Ok(())
    }

    /// Makes runs until `--runs` or `--for` is used up, or no test is left. It makes at least one.
    fn repeat(&mut self) -> Result<()> {
        let layout = "[{bar:25}] {elapsed:>3} {wide_msg}";
        let bar = output::progress("Stressing", layout, BAR_LENGTH);
        while self.completed_runs == 0 || self.share_done() < 1.0 {
            let run = self.completed_runs + 1;
            let failing = count(self.failing_tests(), "test");
            bar.set_position((self.share_done() * BAR_LENGTH as f64) as u64);
            bar.set_message(format!("run {run}, {failing} failing"));

            self.run_each_binary(run)?;
            self.completed_runs = run;
            if self.active_tests() == 0 {
                break;
            }
        }
        Ok(())
    }

    fn run_each_binary(&mut self, run: usize) -> Result<()> {
        let out_of_time = || match self.args.duration {
            Some(limit) => self.started.elapsed() >= limit,
            None => false,
        };
        for binary in &mut self.binaries {
            if let Some(incident) = binary.run_in_company(run)? {
                binary.run_suspects_alone(run, &incident)?;
            }
            binary.run_some_alone(run, out_of_time)?;
        }
        Ok(())
    }

    /// Returns the share of `--for` or `--runs` that has been used.
    fn share_done(&self) -> f64 {
        match self.args.duration {
            Some(limit) => self.started.elapsed().div_duration_f64(limit),
            None => self.completed_runs as f64 / self.args.runs.get() as f64,
        }
    }

    fn active_tests(&self) -> usize {
        self.binaries.iter().map(StressedBinary::active_tests).sum()
    }

    fn failing_tests(&self) -> usize {
        self.binaries
            .iter()
            .map(StressedBinary::failing_tests)
            .sum()
    }
}

/// Returns the error that says why no test was selected.
fn explain_empty_selection(suites: &[Suite], args: &Args) -> Error {
    let Some(filter) = &args.filter else {
        return Error::NoTests;
    };
    let names: Vec<_> = suites.iter().flat_map(Suite::names).collect();
    if names.iter().any(|name| name.contains(filter)) {
        return Error::AllLeftOut {
            filter: filter.clone(),
        };
    }
    Error::NoMatch {
        filter: filter.clone(),
        suggestions: suggest::similar_names(filter, names),
        list_command: args.cargo.shell_command("--list"),
    }
}
