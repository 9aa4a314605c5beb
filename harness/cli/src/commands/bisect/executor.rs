//! Trials in a real test binary.

use indicatif::ProgressBar;

use super::scenario::Scenario;
use super::search::{Executor, Progress};
use crate::error::Result;
use crate::libtest::{Incident, Verdict};
use crate::output;
use crate::setup::{Setup, TestSet, Threads};
use crate::suite::Suite;
use crate::text::count;

#[derive(Debug)]
pub struct BinaryExecutor<'a> {
    suite: &'a Suite,
    victim: &'a str,
    /// Tests that are known to finish when alone.
    vetted: TestSet<'a>,
    /// Tests that take the binary down before the victim has a verdict.
    pub left_out: TestSet<'a>,
    /// The victim's output in its latest failure.
    pub output: Option<String>,
    /// Every execution of the binary so far.
    pub trials: usize,
    bar: ProgressBar,
}

impl<'a> BinaryExecutor<'a> {
    pub fn new(suite: &'a Suite, victim: &'a str) -> Self {
        Self {
            suite,
            victim,
            vetted: TestSet::new(),
            left_out: TestSet::new(),
            output: None,
            trials: 0,
            bar: output::progress("Trying", "{spinner} {elapsed:>3} {wide_msg}", 0),
        }
    }

    /// The set-up for `scenario`, less the tests that have been left out.
    pub fn setup(&self, scenario: &Scenario<'a>) -> Setup<'a> {
        let mut setup = scenario.setup(self.victim);
        setup.tests.retain(|test| !self.left_out.contains(test));
        setup
    }

    /// Leaves out the other tests that are to blame for an incident, and says if there were any.
    fn leave_out_wreckers(&mut self, incident: &Incident) -> Result<bool> {
        let running = incident.running.iter();
        let mut others: TestSet<'a> = running.filter_map(|name| self.suite.find(name)).collect();
        let victim_started = others.remove(self.victim);

        let mut wreckers = TestSet::new();
        if victim_started || others.len() > 1 {
            for &test in &others {
                if self.vetted.insert(test) && !self.finishes_alone(test)? {
                    wreckers.insert(test);
                }
            }
        }
        // Whatever their reason, they keep the victim from being tried at all.
        if wreckers.is_empty() && !victim_started {
            wreckers = others;
        }
        for test in &wreckers {
            let ending = incident.ending;
            let message = format!("leaving out `{test}`: the binary {ending} while running it");
            self.bar.suspend(|| output::warn(message));
        }
        self.left_out.extend(&wreckers);
        Ok(!wreckers.is_empty())
    }

    fn finishes_alone(&mut self, test: &str) -> Result<bool> {
        self.trials += 1;
        Ok(self.suite.run(&Setup::alone(test))?.verdict(test).is_some())
    }
}

impl<'a> Executor<'a> for BinaryExecutor<'a> {
    fn fails(&mut self, scenario: &Scenario<'a>) -> Result<bool> {
        loop {
            self.trials += 1;
            let message = format!("trial {}: {}", self.trials, describe(scenario));
            self.bar.set_message(message);
            let trial = self.suite.run(&self.setup(scenario))?;
            match (trial.verdict(self.victim), &trial.incident) {
                (Some(Verdict::Passed | Verdict::Ignored), _) => return Ok(false),
                (None, Some(incident)) if self.leave_out_wreckers(incident)? => {}
                // A victim that hangs, or takes the binary down, has failed too.
                _ => {
                    self.output = Some(trial.output_of(self.victim));
                    return Ok(true);
                }
            }
        }
    }

    fn announce(&mut self, step: Progress<'_, 'a>) {
        let (verb, message) = match step {
            Progress::PassesAlone(trials) => {
                ("Passes", format!("alone, {}", count(trials, "time")))
            }
            Progress::Reproduced(scenario) => ("Fails", describe(scenario)),
            Progress::Narrowed(scenario) => {
                let suspects = count(scenario.company.len(), "suspect");
                let trials = count(self.trials, "trial");
                ("Narrowed", format!("to {suspects} after {trials}"))
            }
        };
        self.bar.suspend(|| output::status(verb, message));
    }
}

fn describe(scenario: &Scenario<'_>) -> String {
    let company = count(scenario.company.len(), "other test");
    match scenario.threads {
        _ if scenario.company.is_empty() => "alone".to_owned(),
        Threads::SERIAL => format!("after {company}"),
        Threads::AtMost(threads) => format!("with {company} on {threads} threads"),
        Threads::All => format!("alongside {company}"),
    }
}
