//! Finding a smallest set of other tests that makes one test, the victim, fail.

mod executor;
mod report;
mod scenario;
mod search;
#[cfg(test)]
mod simulation;
mod statistics;

use self::executor::BinaryExecutor;
use self::report::{Conclusion, Report, Timing};
use self::scenario::Scenario;
use self::search::{Finding, Search, SearchOptions};
use crate::cargo;
use crate::error::{Error, Result};
use crate::libtest::HangTimeout;
use crate::output;
use crate::setup::{TestSet, Threads};
use crate::suite::{self, Selection, Suite};
use crate::text::{count, excerpt};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The full name of the test that fails, as `cargo test` prints it
    #[arg(value_name = "TEST")]
    victim: String,

    #[command(flatten)]
    options: SearchOptions,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    timeout: HangTimeout,

    #[command(flatten)]
    cargo: cargo::Options,
}

pub fn execute(args: &Args) -> Result<Report> {
    let build = cargo::build(&args.cargo)?;
    let suites = Suite::list_all(build.binaries, args.timeout)?;
    args.selection.check(&suites)?;
    let (suite, victim) = locate(&args.victim, &suites)?;
    let mut others = suite.select(&args.selection);
    others.remove(victim);

    let (binary, company) = (&suite.binary.target, count(others.len(), "other test"));
    output::status(
        "Bisecting",
        format!("{victim} against {company} in {binary}"),
    );
    let mut executor = BinaryExecutor::new(suite, victim);
    let mut search = Search::new(&mut executor, victim, args.options);
    let finding = search.run(others)?;
    let (alone, in_company) = (search.alone, search.in_company);

    let report = Report {
        test: victim.to_owned(),
        binary: binary.clone(),
        verdict: verdict(&finding, suite, &executor),
        trials: executor.trials,
        alone,
        in_company,
        left_out: owned(&executor.left_out),
        output: executor.output.take(),
    };
    // Clears the progress line.
    drop(executor);
    comment(&finding, &report);
    Ok(report)
}

fn locate<'a>(name: &str, suites: &'a [Suite]) -> Result<(&'a Suite, &'a str)> {
    let found: Vec<_> = suites
        .iter()
        .filter_map(|suite| Some((suite, suite.find(name)?)))
        .collect();
    match found.as_slice() {
        [] if suites.is_empty() => Err(Error::NoTests),
        [] => Err(suite::unknown_test(name, suites)),
        &[only] => Ok(only),
        several => Err(Error::AmbiguousTest {
            name: name.to_owned(),
            selectors: several
                .iter()
                .map(|(suite, _)| suite.binary.target.selector())
                .collect(),
        }),
    }
}

fn verdict<'a>(finding: &Finding<'a>, suite: &Suite, executor: &BinaryExecutor<'a>) -> Conclusion {
    match *finding {
        Finding::Culprits {
            ref scenario,
            with_them,
            confidence,
            ..
        } => Conclusion::Culprits {
            culprits: owned(&scenario.company),
            timing: match scenario.threads {
                Threads::SERIAL => Timing::Before,
                _ => Timing::Concurrent,
            },
            with_culprits: with_them,
            confidence,
            reproduce: suite.explicit_command(&executor.setup(scenario)),
        },
        Finding::FailsAlone { lasting } => Conclusion::FailsAlone {
            lasting,
            reproduce: suite.explicit_command(&executor.setup(&Scenario::ALONE)),
        },
        Finding::NeverFails => Conclusion::NeverFails,
        Finding::Inconclusive(ref scenario) => Conclusion::Inconclusive {
            suspects: owned(&(&scenario.company - &executor.left_out)),
            reproduce: suite.short_command(&executor.setup(scenario)),
        },
    }
}

/// Gives the evidence, or the next thing to try, on standard error.
fn comment(finding: &Finding<'_>, report: &Report) {
    if let Some(output) = &report.output {
        output::status(
            "Output",
            format!("of its last failure:\n{}", excerpt(output)),
        );
    }
    match finding {
        Finding::Culprits {
            scenario,
            with_them,
            passes,
            confidence,
        } => {
            let (with, without) = match scenario.company.len() {
                1 => ("the culprit", "without it"),
                _ => ("the culprits", "with one missing"),
            };
            // Rounded down, so that it never claims certainty.
            let percent = (confidence * 1000.0).floor().min(999.0) / 10.0;
            let evidence = format!("{with_them} trials with {with}, 0 of {passes} {without}");
            output::status("Confidence", format!("{percent}%: failed {evidence}"));
        }
        Finding::NeverFails => output::status(
            "Hint",
            "a rare failure needs more --attempts; check also that the flags match the failing run",
        ),
        Finding::Inconclusive(_) => output::status(
            "Hint",
            "raise --max-trials, or try another --seed for a set-up that fails more often",
        ),
        Finding::FailsAlone { .. } => {}
    }
    output::status("Finished", format!("in {}", count(report.trials, "trial")));
}

fn owned(tests: &TestSet<'_>) -> Vec<String> {
    tests.iter().map(|&test| test.to_owned()).collect()
}
