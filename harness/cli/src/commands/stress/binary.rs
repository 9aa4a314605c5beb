//! The trials of one binary, and the record of what they showed.

use std::collections::BTreeMap;

use super::args::Args;
use super::plan;
use super::report::{BinaryReport, Failure, IncidentReport, TestReport};
use crate::error::Result;
use crate::libtest::Incident;
use crate::setup::{Setup, TestSet};
use crate::shell;
use crate::suite::Suite;

/// How many tests that have never failed also run alone in each run. Running them all would cost
/// a process for each test, and teach little.
const SAMPLED_ALONE: usize = 4;
/// Enough to tell a test's failure rate alone to within ten points.
const MOST_TRIALS_ALONE: usize = 100;
/// Beyond this length, a command gives the run's number instead of its tests.
const LONGEST_COMMAND: usize = 1000;

#[derive(Debug)]
pub struct StressedBinary<'a> {
    suite: &'a Suite,
    args: &'a Args,
    seed: u64,
    /// The tests that take part in runs.
    active: TestSet<'a>,
    /// Tests that end the whole process even alone, and would cut every run short.
    retired: BTreeMap<&'a str, Incident>,
    tests: BTreeMap<&'a str, TestReport>,
    incidents: Vec<IncidentReport>,
}

impl<'a> StressedBinary<'a> {
    /// `None` if the arguments select none of the suite's tests.
    pub fn new(suite: &'a Suite, args: &'a Args, seed: u64) -> Option<Self> {
        let mut active = suite.select(&args.selection);
        active.retain(|name| args.filter.as_ref().is_none_or(|part| name.contains(part)));
        (!active.is_empty()).then(|| Self {
            suite,
            args,
            seed,
            tests: active.iter().map(|&n| (n, TestReport::new(n))).collect(),
            active,
            retired: BTreeMap::new(),
            incidents: Vec::new(),
        })
    }

    pub fn size(&self) -> usize {
        self.active.len()
    }

    pub fn failing(&self) -> usize {
        self.tests.values().filter(|test| test.has_failed()).count()
    }

    pub fn run_in_company(&mut self, run: usize) -> Result<()> {
        if self.active.is_empty() {
            return Ok(());
        }
        let setup = plan::setup(self.seed, run, &self.active);
        let incident = self.trial(run, &setup)?;
        if self.args.replay.is_some() {
            return Ok(());
        }
        // Any test that was running may be the one that brought the binary down.
        for name in incident.iter().flat_map(|incident| &incident.running) {
            if let Some(&name) = self.active.get(name.as_str())
                && self.tests[name].alone.trials == 0
            {
                self.trial(run, &Setup::alone(name))?;
            }
        }
        Ok(())
    }

    /// Gives each test that has failed as many trials alone as there have been runs, and a few
    /// of the others one more.
    pub fn run_some_alone(&mut self, run: usize, out_of_time: impl Fn() -> bool) -> Result<()> {
        let (failed, mut others): (Vec<_>, Vec<_>) = self
            .tests
            .keys()
            .copied()
            .partition(|name| self.tests[name].has_failed());
        for name in failed {
            while self.wants_trial_alone(name, run.min(MOST_TRIALS_ALONE))
                && (self.tests[name].alone.trials == 0 || !out_of_time())
            {
                self.trial(run, &Setup::alone(name))?;
            }
        }
        others.sort_by_key(|name| self.tests[name].alone.trials);
        for name in others.into_iter().take(SAMPLED_ALONE) {
            if self.wants_trial_alone(name, run) && !out_of_time() {
                self.trial(run, &Setup::alone(name))?;
            }
        }
        Ok(())
    }

    /// Each repeat of a hang would cost a whole timeout.
    fn wants_trial_alone(&self, name: &str, due: usize) -> bool {
        self.tests[name].alone.trials < due
            && !self.retired.get(name).is_some_and(Incident::is_hang)
    }

    fn trial(&mut self, run: usize, setup: &Setup<'a>) -> Result<Option<Incident>> {
        let trial = self.suite.run(setup)?;
        let alone = setup.tests.len() == 1;

        let verdicts = trial.records.iter();
        let mut results: Vec<_> = verdicts.map(|r| (&r.name, r.failed())).collect();
        if let Some(incident) = &trial.incident {
            match incident.running.as_slice() {
                [only] => results.push((only, true)),
                _ => self.note(incident, self.failure(run, setup, trial.output().into())),
            }
        }
        for (name, failed) in results {
            let first_failure = (failed && !self.tests[name.as_str()].has_failed())
                .then(|| self.failure(run, setup, trial.output_of(name)));
            if let Some(test) = self.tests.get_mut(name.as_str()) {
                test.record(alone, failed, first_failure);
            }
        }

        if let Some(incident) = &trial.incident
            && let Some(&name) = setup.tests.first()
            && alone
            && !incident.running.is_empty()
        {
            self.active.remove(name);
            self.retired.insert(name, incident.clone());
        }
        Ok(trial.incident)
    }

    /// Keeps the first incident of each kind, and counts the rest.
    fn note(&mut self, incident: &Incident, first: Failure) {
        let mut seen = self.incidents.iter_mut();
        match seen.find(|seen| seen.incident.ending == incident.ending) {
            Some(seen) => seen.times += 1,
            None => self.incidents.push(IncidentReport {
                incident: incident.clone(),
                times: 1,
                first,
            }),
        }
    }

    fn failure(&self, run: usize, setup: &Setup<'_>, output: String) -> Failure {
        let commands = [
            self.suite.explicit_command(setup),
            self.suite.short_command(setup),
        ];
        let fits = |command: &String| command.len() <= LONGEST_COMMAND || setup.tests.len() == 1;
        let replay = commands.into_iter().find(fits);
        Failure {
            run,
            tests: setup.tests.len(),
            threads: setup.thread_count(),
            jitter: setup.jitter,
            output,
            replay: replay.unwrap_or_else(|| self.replay_command(run)),
        }
    }

    /// A command that works out the same set-up again from the seed.
    fn replay_command(&self, run: usize) -> String {
        let selection = &self.args.selection;
        let left_out = selection.without.iter();
        let left_out = left_out.filter_map(|name| self.suite.find(name));
        let left_out = left_out.chain(self.retired.keys().copied());
        let timeout = humantime::format_duration(self.args.timeout.limit).to_string();

        let mut words = shell::this_program();
        words.push("stress".into());
        words.extend(self.args.filter.clone());
        words.extend_from_slice(&self.suite.binary.flags);
        words.extend(
            selection
                .include_ignored
                .then(|| "--include-ignored".into()),
        );
        words.extend(left_out.map(|name| format!("--without={name}")));
        words.push(format!("--timeout={}", timeout.replace(' ', "")));
        words.extend([format!("--seed={}", self.seed), format!("--replay={run}")]);
        shell::join(words)
    }

    pub fn finish(self) -> BinaryReport {
        let mut tests: Vec<_> = self.tests.into_values().collect();
        for test in &mut tests {
            test.retired = self.retired.contains_key(test.name.as_str());
            if test.fails_only_in_company() {
                let mut words = shell::this_program();
                words.extend(["bisect".into(), test.name.clone()]);
                words.extend_from_slice(&self.suite.binary.flags);
                let include_ignored = self.args.selection.include_ignored;
                words.extend(include_ignored.then(|| "--include-ignored".into()));
                test.bisect = Some(shell::join(words));
            }
        }
        BinaryReport {
            binary: self.suite.binary.target.clone(),
            tests,
            incidents: self.incidents,
        }
    }
}
