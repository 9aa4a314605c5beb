//! Finding a smallest set of other tests that makes one test fail.
//!
//! The test that fails is the *victim*. The other tests in a trial are its *company*, and those
//! that it needs in order to fail are the *culprits*. [`search`] explains the method.

mod candidates;
mod executor;
mod report;
mod scenario;
mod search;
#[cfg(test)]
mod simulation;
mod statistics;

use self::executor::BinaryExecutor;
use self::report::{BisectReport, Conclusion, Timing};
use self::scenario::Scenario;
use self::search::{Evidence, Finding, Search, SearchOptions};
use crate::error::{Error, Result};
use crate::libtest::HangTimeout;
use crate::setup::{TestSet, Threads};
use crate::suite::{self, Selection, Suite};
use crate::text::{count, excerpt};
use crate::{cargo, output, suggest};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The full name of the test that fails, as `cargo test` prints it
    #[arg(value_name = "TEST")]
    victim: String,

    /// Suspect only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,

    /// Do not suspect the tests whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    timeout: HangTimeout,

    #[command(flatten)]
    cargo: cargo::Options,
}

pub fn execute(args: &Args) -> Result<BisectReport> {
    let build = cargo::build(&args.cargo)?;
    let suites = Suite::list_all(build.binaries, args.timeout)?;
    args.selection.check(&suites, &args.cargo)?;

    let victim = args.victim.as_str();
    let suite = suite_with_test(victim, &suites, &args.cargo)?;
    let mut others = suite.select(&args.selection);
    others.remove(victim);
    filter_suspects(&mut others, args)?;

    let target = &suite.binary.target;
    let company = count(others.len(), "other test");
    let message = format!("{victim} against {company} in {target}");
    output::status("Bisecting", message);

    let mut executor = BinaryExecutor::new(suite, victim);
    let mut search = Search::new(&mut executor, victim, args.search);
    let finding = search.run(others)?;
    let report = BisectReport {
        test: victim.to_owned(),
        binary: target.clone(),
        alone: search.alone,
        in_company: search.in_company,
        conclusion: conclusion(&finding, suite, &executor),
        trials: executor.trials,
        left_out: to_strings(&executor.left_out),
        output: executor.last_failure_output.take(),
    };
    // Dropping the executor clears its progress line.
    drop(executor);
    print_closing_status(&finding, &report);
    Ok(report)
}

/// A filter that matches nothing is an error, or the search would clear the victim for no reason.
fn filter_suspects(suspects: &mut TestSet<'_>, args: &Args) -> Result<()> {
    for filter in &args.filters {
        if !suspects.iter().any(|test| test.contains(filter)) {
            return Err(Error::NoMatch {
                filter: filter.clone(),
                suggestions: suggest::similar_names(filter, suspects.iter().copied()),
                list_command: args.cargo.shell_command("--list"),
            });
        }
    }
    let matches =
        |test: &str, filters: &[String]| filters.iter().any(|filter| test.contains(filter));
    suspects.retain(|test| args.filters.is_empty() || matches(test, &args.filters));
    suspects.retain(|test| !matches(test, &args.skip));
    Ok(())
}

/// Returns the one suite that has a test with this name.
fn suite_with_test<'a>(
    name: &str,
    suites: &'a [Suite],
    options: &cargo::Options,
) -> Result<&'a Suite> {
    if suites.is_empty() {
        return Err(Error::NoTests);
    }
    let found: Vec<_> = suites
        .iter()
        .filter(|suite| suite.find(name).is_some())
        .collect();
    match found.as_slice() {
        [] => Err(suite::unknown_test(name, suites, options)),
        [only] => Ok(only),
        several => Err(Error::AmbiguousTest {
            name: name.to_owned(),
            selectors: several
                .iter()
                .map(|suite| suite.binary.target.selector())
                .collect(),
        }),
    }
}

/// Returns the finding as the report states it, with the command that reproduces it.
fn conclusion<'a>(
    finding: &Finding<'a>,
    suite: &Suite,
    executor: &BinaryExecutor<'a>,
) -> Conclusion {
    match finding {
        Finding::Culprits { scenario, evidence } => Conclusion::Culprits {
            culprits: to_strings(&scenario.company),
            timing: match scenario.threads {
                Threads::SERIAL => Timing::Before,
                _ => Timing::Concurrent,
            },
            with_culprits: evidence.with_culprits,
            confidence: evidence.confidence,
            reproduce: suite.explicit_command(&executor.setup(scenario)),
        },
        Finding::FailsAlone { lasting } => Conclusion::FailsAlone {
            lasting: *lasting,
            reproduce: suite.explicit_command(&executor.setup(&Scenario::ALONE)),
        },
        Finding::NeverFails => Conclusion::NeverFails,
        Finding::Interrupted { signal, failing } => {
            let failing = failing
                .as_ref()
                .map(|scenario| scenario.minus(&executor.left_out));
            Conclusion::Interrupted {
                signal: *signal,
                error: Error::Interrupted { signal: *signal }.to_json(),
                suspects: failing
                    .as_ref()
                    .map(|scenario| to_strings(&scenario.company)),
                reproduce: failing.map(|scenario| suite.short_command(&executor.setup(&scenario))),
            }
        }
        Finding::Inconclusive(scenario) => Conclusion::Inconclusive {
            suspects: to_strings(&scenario.minus(&executor.left_out).company),
            reproduce: suite.short_command(&executor.setup(scenario)),
        },
    }
}

/// Prints the evidence, or the next thing to try, on standard error.
fn print_closing_status(finding: &Finding<'_>, report: &BisectReport) {
    if let Some(output) = &report.output {
        let message = format!("of its last failure:\n{}", excerpt(output));
        output::status("Output", message);
    }
    match finding {
        Finding::Culprits { scenario, evidence } => {
            let message = describe_evidence(evidence, scenario.company.len());
            output::status("Confidence", message);
        }
        Finding::NeverFails => output::status(
            "Hint",
            "a rare failure needs more --attempts; check also that the flags match the failing run",
        ),
        Finding::Inconclusive(_) => output::status(
            "Hint",
            "raise --max-trials, or try another --seed for a set-up that fails more often",
        ),
        Finding::FailsAlone { .. } | Finding::Interrupted { .. } => {}
    }
    output::status("Finished", format!("in {}", count(report.trials, "trial")));
}

fn describe_evidence(evidence: &Evidence, culprits: usize) -> String {
    // The percentage is rounded down and stops at 99.9, so that it never claims certainty.
    let percent = (evidence.confidence * 1000.0).floor().min(999.0) / 10.0;
    let failed = evidence.with_culprits;
    let passes = evidence.passes_without;
    let trials = if culprits == 1 {
        format!("{failed} trials with the culprit, 0 of {passes} without it")
    } else {
        format!("{failed} trials with the culprits, 0 of {passes} with one missing")
    };
    format!("{percent}%: failed {trials}")
}

fn to_strings(tests: &TestSet<'_>) -> Vec<String> {
    tests.iter().map(|&test| test.to_owned()).collect()
}
