//! Trials in a real test binary.

use indicatif::ProgressBar;

use super::scene::Scene;
use super::search::{Lab, Step};
use crate::error::Result;
use crate::libtest::{Incident, Verdict};
use crate::output::{self, count};
use crate::suite::{Setup, Suite, Tests, Threads};

#[derive(Debug)]
pub struct BinaryLab<'a> {
    suite: &'a Suite,
    victim: &'a str,
    /// Tests that are known to finish when alone.
    vetted: Tests<'a>,
    /// Tests that take the binary down before the victim has a verdict.
    pub left_out: Tests<'a>,
    /// The victim's output in its latest failure.
    pub output: Option<String>,
    /// Every execution of the binary so far.
    pub trials: usize,
    bar: ProgressBar,
}

impl<'a> BinaryLab<'a> {
    pub fn new(suite: &'a Suite, victim: &'a str) -> Self {
        Self {
            suite,
            victim,
            vetted: Tests::new(),
            left_out: Tests::new(),
            output: None,
            trials: 0,
            bar: output::progress("Trying", "{spinner} {elapsed:>3} {wide_msg}", 0),
        }
    }

    /// The set-up for `scene`, less the tests that have been left out.
    pub fn setup(&self, scene: &Scene<'a>) -> Setup<'a> {
        let mut setup = scene.setup(self.victim);
        setup.tests.retain(|test| !self.left_out.contains(test));
        setup
    }

    /// Leaves out the other tests that are to blame for an incident, and says if there were any.
    fn leave_out_wreckers(&mut self, incident: &Incident) -> Result<bool> {
        let running = incident.running.iter();
        let mut others: Tests<'a> = running.filter_map(|name| self.suite.find(name)).collect();
        let victim_started = others.remove(self.victim);

        let mut wreckers = Tests::new();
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

impl<'a> Lab<'a> for BinaryLab<'a> {
    fn fails(&mut self, scene: &Scene<'a>) -> Result<bool> {
        loop {
            self.trials += 1;
            let message = format!("trial {}: {}", self.trials, describe(scene));
            self.bar.set_message(message);
            let trial = self.suite.run(&self.setup(scene))?;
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

    fn announce(&mut self, step: Step<'_, 'a>) {
        let (verb, message) = match step {
            Step::PassesAlone(trials) => ("Passes", format!("alone, {}", count(trials, "time"))),
            Step::Reproduced(scene) => ("Fails", describe(scene)),
            Step::Narrowed(scene) => {
                let suspects = count(scene.company.len(), "suspect");
                let trials = count(self.trials, "trial");
                ("Narrowed", format!("to {suspects} after {trials}"))
            }
        };
        self.bar.suspend(|| output::status(verb, message));
    }
}

fn describe(scene: &Scene<'_>) -> String {
    let company = count(scene.company.len(), "other test");
    match scene.threads {
        _ if scene.company.is_empty() => "alone".to_owned(),
        Threads::SERIAL => format!("after {company}"),
        Threads::AtMost(threads) => format!("with {company} on {threads} threads"),
        Threads::All => format!("alongside {company}"),
    }
}
