//! The trials of one binary, and the record of what they showed.

use std::collections::BTreeMap;

use super::args::Args;
use super::report::{BinaryReport, Failure, IncidentReport, TestReport};
use super::{plan, reproduce};
use crate::error::Result;
use crate::libtest::{Incident, Trial};
use crate::setup::{Setup, TestSet};
use crate::suite::Suite;

/// How many tests that have never failed also run alone in each run. Running them all would cost
/// a process for each test, and show little.
const SAMPLED_ALONE: usize = 4;
/// The most trials alone for a test that has failed. They give its rate to within ten points.
const MAX_TRIALS_ALONE: usize = 100;

#[derive(Debug)]
pub struct StressedBinary<'a> {
    suite: &'a Suite,
    args: &'a Args,
    seed: u64,
    /// The results of every selected test. Each of these tests is either active or retired.
    tests: BTreeMap<&'a str, TestReport>,
    /// The tests that take part in trials in company.
    active: TestSet<'a>,
    /// The tests that hang or end the process even alone, each with its latest incident. They
    /// would cut every trial in company short.
    retired: BTreeMap<&'a str, Incident>,
    /// The incidents that no single test can be blamed for.
    incidents: Vec<IncidentReport>,
}

impl<'a> StressedBinary<'a> {
    /// Returns `None` if the arguments select none of the suite's tests.
    pub fn new(suite: &'a Suite, args: &'a Args, seed: u64) -> Option<Self> {
        let mut active = suite.select(&args.selection);
        if let Some(filter) = &args.filter {
            active.retain(|name| name.contains(filter));
        }
        if active.is_empty() {
            return None;
        }
        let tests = active
            .iter()
            .map(|&name| (name, TestReport::new(name)))
            .collect();
        Some(Self {
            suite,
            args,
            seed,
            tests,
            active,
            retired: BTreeMap::new(),
            incidents: Vec::new(),
        })
    }

    pub fn active_tests(&self) -> usize {
        self.active.len()
    }

    pub fn failing_tests(&self) -> usize {
        self.tests.values().filter(|test| test.has_failed()).count()
    }

    /// Runs the set-up that the seed chooses for `run`, and returns its incident, if any.
    pub fn run_in_company(&mut self, run: usize) -> Result<Option<Incident>> {
        if self.active.is_empty() {
            return Ok(None);
        }
        let setup = plan::setup(self.seed, run, &self.active);
        self.run_trial(run, &setup)
    }

    /// Tries alone each test that was running at the incident, since any may be its cause. Tests
    /// that have had a trial alone already are skipped.
    pub fn run_suspects_alone(&mut self, run: usize, incident: &Incident) -> Result<()> {
        for name in &incident.running {
            if let Some(&name) = self.active.get(name.as_str())
                && self.trials_alone(name) == 0
            {
                self.run_trial(run, &Setup::alone(name))?;
            }
        }
        Ok(())
    }

    /// Brings each test that has failed up to one trial alone for each run so far. Then gives one
    /// more to a few of the other tests, starting with those that have had the fewest.
    pub fn run_some_alone(&mut self, run: usize, out_of_time: impl Fn() -> bool) -> Result<()> {
        let mut failed = Vec::new();
        let mut never_failed = Vec::new();
        for (&name, test) in &self.tests {
            if test.has_failed() {
                failed.push(name);
            } else {
                never_failed.push(name);
            }
        }

        for name in failed {
            while self.needs_trial_alone(name, run.min(MAX_TRIALS_ALONE)) {
                // The first trial alone happens even after the time is up, because the diagnosis
                // depends on it.
                if self.trials_alone(name) > 0 && out_of_time() {
                    break;
                }
                self.run_trial(run, &Setup::alone(name))?;
            }
        }

        never_failed.sort_by_key(|name| self.trials_alone(name));
        for name in never_failed.into_iter().take(SAMPLED_ALONE) {
            if self.needs_trial_alone(name, run) && !out_of_time() {
                self.run_trial(run, &Setup::alone(name))?;
            }
        }
        Ok(())
    }

    fn trials_alone(&self, name: &str) -> usize {
        self.tests[name].alone.trials
    }

    fn needs_trial_alone(&self, name: &str, wanted_trials: usize) -> bool {
        // A hang is not repeated, because each repeat would cost a whole timeout.
        let hangs_alone = self.retired.get(name).is_some_and(Incident::is_hang);
        !hangs_alone && self.trials_alone(name) < wanted_trials
    }

    /// Runs the binary once and records the results. Returns the trial's incident, if any.
    fn run_trial(&mut self, run: usize, setup: &Setup<'a>) -> Result<Option<Incident>> {
        let trial = self.suite.run(setup)?;
        for record in &trial.records {
            if record.failed() {
                self.record_failure(&record.name, run, setup, &trial);
            } else {
                self.test_mut(&record.name).count_for(setup).record(false);
            }
        }

        let Some(incident) = &trial.incident else {
            return Ok(None);
        };
        if let [name] = incident.running.as_slice() {
            // Only one test was running, so the incident counts as that test's failure.
            self.record_failure(name, run, setup, &trial);
            if setup.tests.len() == 1 {
                self.retire(name, incident);
            }
        } else {
            let failure = self.describe_failure(run, setup, trial.output().to_owned());
            self.record_incident(incident, failure);
        }
        Ok(trial.incident)
    }

    fn test_mut(&mut self, name: &str) -> &mut TestReport {
        self.tests
            .get_mut(name)
            .expect("a trial reports only the tests of its set-up")
    }

    /// Counts a failure of the test, and keeps the details if it is the first.
    fn record_failure(&mut self, name: &str, run: usize, setup: &Setup<'_>, trial: &Trial) {
        if !self.tests[name].has_failed() {
            let failure = self.describe_failure(run, setup, trial.output_of(name));
            self.test_mut(name).first_failure = Some(failure);
        }
        self.test_mut(name).count_for(setup).record(true);
    }

    /// Counts an incident, and keeps the details if it is the first with its ending.
    fn record_incident(&mut self, incident: &Incident, failure: Failure) {
        for earlier in &mut self.incidents {
            if earlier.incident.ending == incident.ending {
                earlier.times += 1;
                return;
            }
        }
        self.incidents.push(IncidentReport {
            incident: incident.clone(),
            times: 1,
            first: failure,
        });
    }

    /// Leaves the test out of later trials in company.
    fn retire(&mut self, name: &str, incident: &Incident) {
        if let Some(name) = self.suite.find(name) {
            self.active.remove(name);
            self.retired.insert(name, incident.clone());
        }
    }

    fn describe_failure(&self, run: usize, setup: &Setup<'_>, output: String) -> Failure {
        let replay = match reproduce::cargo_test_command(self.suite, setup) {
            Some(command) => command,
            None => {
                let retired = self.retired.keys().copied();
                reproduce::replay_command(self.suite, self.args, self.seed, run, retired)
            }
        };
        Failure {
            run,
            tests: setup.tests.len(),
            threads: setup.thread_count(),
            jitter: setup.jitter,
            output,
            replay,
        }
    }

    pub fn into_report(self) -> BinaryReport {
        let mut tests = Vec::new();
        for (name, mut test) in self.tests {
            test.retired = self.retired.contains_key(name);
            if test.fails_only_in_company() {
                let retired = self.retired.keys().copied();
                let command = reproduce::bisect_command(self.suite, self.args, name, retired);
                test.bisect = Some(command);
            }
            tests.push(test);
        }
        BinaryReport {
            binary: self.suite.binary.target.clone(),
            tests,
            incidents: self.incidents,
        }
    }
}
