//! Running the search's trials in a real test binary.
//!
//! Another test may hang or end the process before the victim has a verdict. Such a trial says
//! nothing about the victim, so that test is left out from then on, and the trial is repeated. The
//! search sees only the final result.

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
    /// Other tests that have been run alone, to see whether they finish.
    tried_alone: TestSet<'a>,
    /// Other tests that hang or end the process before the victim has a verdict.
    pub left_out: TestSet<'a>,
    /// The victim's output in its latest failure.
    pub last_failure_output: Option<String>,
    /// The number of times that the binary has run, repeats included.
    pub trials: usize,
    bar: ProgressBar,
}

impl<'a> BinaryExecutor<'a> {
    pub fn new(suite: &'a Suite, victim: &'a str) -> Self {
        Self {
            suite,
            victim,
            tried_alone: TestSet::new(),
            left_out: TestSet::new(),
            last_failure_output: None,
            trials: 0,
            bar: output::progress("Trying", "{spinner} {elapsed:>3} {wide_msg}", 0),
        }
    }

    /// Returns the set-up for `scenario`, without the tests that have been left out.
    pub fn setup(&self, scenario: &Scenario<'a>) -> Setup<'a> {
        scenario.minus(&self.left_out).setup(self.victim)
    }

    /// Returns the other tests that are to blame for an incident. The set is empty if the victim
    /// itself may be the cause.
    fn tests_to_blame(&mut self, incident: &Incident) -> Result<TestSet<'a>> {
        let mut others: TestSet<'a> = incident
            .running
            .iter()
            .filter_map(|name| self.suite.find(name))
            .collect();
        let victim_started = others.contains(self.victim);
        others.remove(self.victim);

        if !victim_started && others.len() <= 1 {
            return Ok(others);
        }
        let unfinished = self.find_unfinished_alone(&others)?;
        if unfinished.is_empty() && !victim_started {
            // None of them is at fault alone, but together they keep the victim from starting.
            return Ok(others);
        }
        Ok(unfinished)
    }

    /// Runs alone each of `tests` that has not been tried yet. Returns those that do not finish.
    fn find_unfinished_alone(&mut self, tests: &TestSet<'a>) -> Result<TestSet<'a>> {
        let mut unfinished = TestSet::new();
        for &test in tests {
            if self.tried_alone.contains(test) {
                continue;
            }
            self.tried_alone.insert(test);
            self.trials += 1;
            let trial = self.suite.run(&Setup::alone(test))?;
            if trial.verdict(test).is_none() {
                unfinished.insert(test);
            }
        }
        Ok(unfinished)
    }

    fn leave_out(&mut self, tests: TestSet<'a>, incident: &Incident) {
        let ending = incident.ending;
        for test in tests {
            let message = format!("leaving out `{test}`: the binary {ending} while running it");
            self.bar.suspend(|| output::warn(message));
            self.left_out.insert(test);
        }
    }

    fn status(&self, verb: &str, message: String) {
        self.bar.suspend(|| output::status(verb, message));
    }
}

impl<'a> Executor<'a> for BinaryExecutor<'a> {
    fn victim_fails(&mut self, scenario: &Scenario<'a>) -> Result<bool> {
        loop {
            self.trials += 1;
            let message = format!("trial {}: {}", self.trials, describe(scenario));
            self.bar.set_message(message);

            let trial = self.suite.run(&self.setup(scenario))?;
            let verdict = trial.verdict(self.victim);
            if let Some(Verdict::Passed | Verdict::Ignored) = verdict {
                return Ok(false);
            }
            if verdict.is_none()
                && let Some(incident) = &trial.incident
            {
                let to_blame = self.tests_to_blame(incident)?;
                if !to_blame.is_empty() {
                    self.leave_out(to_blame, incident);
                    continue;
                }
            }
            // The victim failed, hung or ended the process. All three count as its failure.
            self.last_failure_output = Some(trial.output_of(self.victim));
            return Ok(true);
        }
    }

    fn show_progress(&mut self, progress: Progress<'_, 'a>) {
        match progress {
            Progress::PassedAlone { trials } => {
                self.status("Passes", format!("alone, {}", count(trials, "time")));
            }
            Progress::Reproduced(scenario) => self.status("Fails", describe(scenario)),
            Progress::Narrowed(scenario) => {
                let suspects = count(scenario.company.len(), "suspect");
                let trials = count(self.trials, "trial");
                self.status("Narrowed", format!("to {suspects} after {trials}"));
            }
        }
    }
}

/// Returns a phrase that completes "The victim runs …".
fn describe(scenario: &Scenario<'_>) -> String {
    if scenario.is_alone() {
        return "alone".to_owned();
    }
    let company = count(scenario.company.len(), "other test");
    match scenario.threads {
        Threads::SERIAL => format!("after {company}"),
        Threads::AtMost(threads) => format!("with {company} on {threads} threads"),
        Threads::All => format!("alongside {company}"),
    }
}
