//! Finding a smallest set of other tests that makes one test, the victim, fail.

mod lab;
mod odds;
mod report;
mod scene;
mod search;
#[cfg(test)]
mod simulation;

use self::lab::BinaryLab;
use self::report::{Report, Timing, Verdict};
use self::scene::Scene;
use self::search::{Budget, Finding, Search};
use crate::cargo;
use crate::error::{Error, Result};
use crate::libtest::Patience;
use crate::output::{self, count, excerpt};
use crate::suite::{self, Participants, Suite, Tests, Threads};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The full name of the test that fails, as `cargo test` prints it
    #[arg(value_name = "TEST")]
    victim: String,

    #[command(flatten)]
    budget: Budget,

    #[command(flatten)]
    participants: Participants,

    #[command(flatten)]
    patience: Patience,

    #[command(flatten)]
    cargo: cargo::Options,
}

pub fn execute(args: &Args) -> Result<Report> {
    let build = cargo::build(&args.cargo)?;
    let suites = Suite::list_all(build.binaries, args.patience)?;
    args.participants.check(&suites)?;
    let (suite, victim) = locate(&args.victim, &suites)?;
    let mut others = suite.select(&args.participants);
    others.remove(victim);

    let (binary, company) = (&suite.binary.target, count(others.len(), "other test"));
    output::status(
        "Bisecting",
        format!("{victim} against {company} in {binary}"),
    );
    let mut lab = BinaryLab::new(suite, victim);
    let mut search = Search::new(&mut lab, victim, args.budget);
    let finding = search.run(others)?;
    let (alone, in_company) = (search.alone, search.in_company);

    let report = Report {
        test: victim.to_owned(),
        binary: binary.clone(),
        verdict: verdict(&finding, suite, &lab),
        trials: lab.trials,
        alone,
        in_company,
        left_out: owned(&lab.left_out),
        output: lab.output.take(),
    };
    // Clears the progress line.
    drop(lab);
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

fn verdict<'a>(finding: &Finding<'a>, suite: &Suite, lab: &BinaryLab<'a>) -> Verdict {
    match *finding {
        Finding::Culprits {
            ref scene,
            with_them,
            confidence,
            ..
        } => Verdict::Culprits {
            culprits: owned(&scene.company),
            timing: match scene.threads {
                Threads::SERIAL => Timing::Before,
                _ => Timing::Concurrent,
            },
            with_culprits: with_them,
            confidence,
            reproduce: suite.explicit_command(&lab.setup(scene)),
        },
        Finding::FailsAlone { lasting } => Verdict::FailsAlone {
            lasting,
            reproduce: suite.explicit_command(&lab.setup(&Scene::ALONE)),
        },
        Finding::NeverFails => Verdict::NeverFails,
        Finding::Inconclusive(ref scene) => Verdict::Inconclusive {
            suspects: owned(&(&scene.company - &lab.left_out)),
            reproduce: suite.short_command(&lab.setup(scene)),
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
            scene,
            with_them,
            passes,
            confidence,
        } => {
            let (with, without) = match scene.company.len() {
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

fn owned(tests: &Tests<'_>) -> Vec<String> {
    tests.iter().map(|&test| test.to_owned()).collect()
}
