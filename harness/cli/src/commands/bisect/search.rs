//! The search for culprits. It does no I/O: an [`Executor`] runs the trials.
//!
//! The evidence is one-sided. A failure proves that a scenario is enough to break the victim, but a
//! pass may be luck. The search therefore keeps one invariant: **a set of tests is given up only
//! for another in which the victim has been seen to fail.** A lucky pass can then leave an innocent
//! test in the set, which costs trials, but it can never lose the failure.
//!
//! There are four stages:
//!
//! 1. The victim runs alone a few times. A failure alone, now or at any later stage, ends the
//!    search, because no other test can then be blamed.
//! 2. [`Search::reproduce`] tries scenarios until the victim fails in one.
//! 3. [`Search::narrow`] shrinks that scenario's company by binary search. It repeats a step as
//!    often as the failure's rate calls for, and accepts that it will sometimes be misled.
//! 4. [`Search::confirm`] makes up for that. It runs the set without each test in turn, drops any
//!    test that proves needless, and names the rest only once chance is ruled out.
//!
//! [`statistics`] decides how many passes are enough in the last two stages.

use super::candidates::Candidates;
use super::scenario::Scenario;
use super::statistics;
use crate::commands::failure_count::FailureCount;
use crate::error::{Error, Result};
use crate::setup::TestSet;

/// Trials alone before the search. A rarer flake shows when the result is confirmed.
const FIRST_TRIALS_ALONE: usize = 5;
/// Further trials alone that measure the rate of a flaky victim.
const FLAKE_TRIALS: usize = 20;
/// The sample from which a step of the binary search takes its rate.
const ROUGH_SAMPLE: SampleSize = SampleSize {
    failures: 3,
    max_trials: 60,
};
/// The sample that confirms a result. Only `--max-trials` limits it.
const THOROUGH_SAMPLE: SampleSize = SampleSize {
    failures: 8,
    max_trials: usize::MAX,
};
/// How many times to look for a smaller set among the tests that are left.
const MAX_FURTHER_SEARCHES: usize = 3;

/// A scenario is repeated until it has failed `failures` times, or has had `max_trials`.
#[derive(Clone, Copy)]
struct SampleSize {
    failures: usize,
    max_trials: usize,
}

/// Runs the trials that the search asks for, in a real binary or in a simulation.
pub trait Executor<'a> {
    /// Runs the victim once, and returns whether it failed.
    fn victim_fails(&mut self, scenario: &Scenario<'a>) -> Result<bool>;

    fn show_progress(&mut self, progress: Progress<'_, 'a>);
}

/// A stage that the search has just completed.
#[derive(Debug)]
pub enum Progress<'s, 'a> {
    PassedAlone { trials: usize },
    Reproduced(&'s Scenario<'a>),
    Narrowed(&'s Scenario<'a>),
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct SearchOptions {
    /// How many set-ups to try before concluding that the test never fails
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = at_least_one())]
    pub attempts: usize,

    /// How many trials to spend on narrowing down a failure
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = at_least_one())]
    pub max_trials: usize,

    /// Decides the subsets and jitter that are tried
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
}

fn at_least_one() -> clap::builder::RangedU64ValueParser<usize> {
    (1..).into()
}

#[derive(Debug, PartialEq)]
pub enum Finding<'a> {
    /// The victim fails in this scenario, and needs every test of its company to do so.
    Culprits {
        scenario: Scenario<'a>,
        evidence: Evidence,
    },
    FailsAlone {
        /// Whether it always passed alone until other tests had run, and has always failed since.
        lasting: bool,
    },
    NeverFails,
    /// `--max-trials` ran out. This is the smallest scenario in which the victim was seen to fail.
    Inconclusive(Scenario<'a>),
    Interrupted {
        signal: u8,
        /// The smallest scenario in which the victim was seen to fail, if it was.
        failing: Option<Scenario<'a>>,
    },
}

/// The trials that confirmed a set of culprits.
#[derive(Debug, PartialEq)]
pub struct Evidence {
    pub with_culprits: FailureCount,
    /// The number of trials with one culprit missing, all of which passed.
    pub passes_without: usize,
    /// From 0 to 1.
    pub confidence: f64,
}

/// The result of one pass of [`Search::narrow`].
struct Narrowed<'a> {
    scenario: Scenario<'a>,
    /// How many passes in a row it took to clear a set, by the end.
    repeats: usize,
}

/// Why narrowing or confirming ended early.
enum EarlyStop {
    FailedAlone,
    OutOfTrials,
    Error(Error),
}

pub struct Search<'a, 'e, E> {
    executor: &'e mut E,
    victim: &'a str,
    options: SearchOptions,
    /// What is left of `--max-trials`, which only narrowing and confirming spend.
    trials_left: usize,
    /// The smallest scenario in which the victim has failed. It is set once there is one.
    smallest_failing: Scenario<'a>,
    /// Every trial without company.
    pub alone: FailureCount,
    /// Every trial with company.
    pub in_company: FailureCount,
}

impl<'a, 'e, E: Executor<'a>> Search<'a, 'e, E> {
    pub fn new(executor: &'e mut E, victim: &'a str, options: SearchOptions) -> Self {
        Self {
            executor,
            victim,
            options,
            trials_left: options.max_trials,
            smallest_failing: Scenario::ALONE,
            alone: FailureCount::default(),
            in_company: FailureCount::default(),
        }
    }

    /// Looks for the culprits among `others`.
    pub fn run(&mut self, others: TestSet<'a>) -> Result<Finding<'a>> {
        match self.search(others) {
            Err(Error::Interrupted { signal }) => {
                let mut failing = None;
                if self.alone.failures > 0 {
                    failing = Some(Scenario::ALONE);
                } else if self.in_company.failures > 0 {
                    failing = Some(self.smallest_failing.clone());
                }
                Ok(Finding::Interrupted { signal, failing })
            }
            other => other,
        }
    }

    fn search(&mut self, others: TestSet<'a>) -> Result<Finding<'a>> {
        for _ in 0..FIRST_TRIALS_ALONE {
            let failed = self.run_trial(&Scenario::ALONE)?;
            if failed {
                return self.measure_failure_alone();
            }
        }
        let trials = self.alone.trials;
        self.executor
            .show_progress(Progress::PassedAlone { trials });

        let Some(failing) = self.reproduce(others)? else {
            return Ok(Finding::NeverFails);
        };
        if failing.is_alone() {
            return self.measure_failure_alone();
        }
        self.executor.show_progress(Progress::Reproduced(&failing));
        self.smallest_failing = failing.clone();

        match self.find_culprits(&failing) {
            Ok(finding) => Ok(finding),
            Err(EarlyStop::FailedAlone) => self.measure_failure_alone(),
            Err(EarlyStop::OutOfTrials) => Ok(Finding::Inconclusive(self.smallest_failing.clone())),
            Err(EarlyStop::Error(error)) => Err(error),
        }
    }

    /// Repeats a victim that has just failed alone, to tell how often it does so.
    fn measure_failure_alone(&mut self) -> Result<Finding<'a>> {
        let earlier_passes = self.alone.passes();
        let mut later = FailureCount::default();
        loop {
            // A test that always fails may do so by hanging, so only a flaky one gets many trials.
            let is_flaky = !self.alone.all_failed();
            let needs_more = is_flaky && later.trials < FLAKE_TRIALS;
            if self.alone.trials >= FIRST_TRIALS_ALONE && !needs_more {
                break;
            }
            let failed = self.run_trial(&Scenario::ALONE)?;
            later.record(failed);
        }
        let lasting = earlier_passes == FIRST_TRIALS_ALONE && later.all_failed();
        Ok(Finding::FailsAlone { lasting })
    }

    /// Returns the first scenario in which the victim fails, or `None` if `--attempts` run out.
    fn reproduce(&mut self, others: TestSet<'a>) -> Result<Option<Scenario<'a>>> {
        let mut candidates = Candidates::new(self.victim, others, self.options.seed);
        for _ in 0..self.options.attempts {
            // If there are no other tests, the attempts are spent on the victim alone.
            let scenario = candidates.next().unwrap_or(Scenario::ALONE);
            let failed = self.run_trial(&scenario)?;
            if failed {
                return Ok(Some(scenario));
            }
        }
        Ok(None)
    }

    /// Narrows a failing scenario down, and confirms the result.
    fn find_culprits(&mut self, failing: &Scenario<'a>) -> Result<Finding<'a>, EarlyStop> {
        let Narrowed { scenario, repeats } = self.narrow(failing)?;
        let scenario = self.prefer_smaller_set(scenario, failing, repeats)?;
        let scenario = self.prefer_serial(scenario, repeats)?;
        self.executor.show_progress(Progress::Narrowed(&scenario));
        self.confirm(scenario)
    }

    /// Finds a set of culprits in a failing scenario, one at a time, last first.
    ///
    /// The shortest prefix of the suspects that fails, together with the culprits found so far,
    /// must end in another culprit. Finding it takes log n trials, where trying one half and then
    /// the other takes up to twice that. The victim has always been seen to fail with `suspects`
    /// and `culprits` together.
    fn narrow(&mut self, failing: &Scenario<'a>) -> Result<Narrowed<'a>, EarlyStop> {
        let mut suspects: Vec<_> = failing.company.iter().copied().collect();
        let mut culprits = failing.with_company(&[]);
        let mut min_repeats = 1;
        let mut repeats = 1;
        while !suspects.is_empty() {
            // Races come and go as the company shrinks, so the rate is measured anew each time.
            let needed = self.measure_repeats(&culprits.plus(&suspects))?;
            repeats = needed.max(min_repeats);

            let length = self.shortest_failing_prefix(&suspects, &culprits, repeats)?;
            culprits.company.insert(suspects[length - 1]);
            suspects.truncate(length - 1);
            if self.fails_within(repeats, &culprits)? {
                break;
            }
            // Either there are more culprits, or a pass was luck. From here on, a single pass is
            // not trusted.
            min_repeats = 2;
            repeats = repeats.max(min_repeats);
        }
        Ok(Narrowed {
            scenario: culprits,
            repeats,
        })
    }

    /// Measures how often a failing scenario fails, and returns how many passes clear a part of it.
    fn measure_repeats(&mut self, failing: &Scenario<'a>) -> Result<usize, EarlyStop> {
        let observed = self.sample(failing, ROUGH_SAMPLE)?;
        if !observed.all_failed() {
            // An unreliable failure may be the victim's own. If so, this stops the search with
            // `FailedAlone`.
            self.fails_within(observed.trials, &Scenario::ALONE)?;
        }
        Ok(statistics::passes_to_clear(observed))
    }

    /// Returns the length, at least 1, of the shortest prefix of `suspects` that fails when added
    /// to `culprits`. The whole of `suspects` must be known to fail.
    fn shortest_failing_prefix(
        &mut self,
        suspects: &[&'a str],
        culprits: &Scenario<'a>,
        repeats: usize,
    ) -> Result<usize, EarlyStop> {
        let mut passing_length = 0;
        let mut failing_length = suspects.len();
        while failing_length - passing_length > 1 {
            let length = usize::midpoint(passing_length, failing_length);
            if self.fails_within(repeats, &culprits.plus(&suspects[..length]))? {
                failing_length = length;
            } else {
                passing_length = length;
            }
        }
        Ok(failing_length)
    }

    /// Searches the rest of `failing` for a set that is smaller than `best`, and returns the
    /// smallest set found.
    ///
    /// The tests already found are left out, because a test that is enough by itself cannot be
    /// among several that need each other.
    fn prefer_smaller_set(
        &mut self,
        mut best: Scenario<'a>,
        failing: &Scenario<'a>,
        repeats: usize,
    ) -> Result<Scenario<'a>, EarlyStop> {
        let mut rest = failing.minus(&best.company);
        for _ in 0..MAX_FURTHER_SEARCHES {
            if best.company.len() <= 1 {
                break;
            }
            if !self.fails_within(repeats, &rest)? {
                break;
            }
            let other = self.narrow(&rest)?.scenario;
            rest = rest.minus(&other.company);
            if other.company.len() < best.company.len() {
                best = other;
            }
        }
        Ok(best)
    }

    /// Returns the same company on one thread and without jitter, if the victim fails there too.
    /// A failure that was first seen on several threads may depend on nothing but order.
    fn prefer_serial(
        &mut self,
        scenario: Scenario<'a>,
        repeats: usize,
    ) -> Result<Scenario<'a>, EarlyStop> {
        let serial = Scenario::serial(scenario.company.clone());
        let all_start_earlier = scenario.company.iter().all(|&test| test < self.victim);
        if serial == scenario || !all_start_earlier {
            return Ok(scenario);
        }
        if self.fails_within(repeats.max(2), &serial)? {
            Ok(serial)
        } else {
            Ok(scenario)
        }
    }

    /// Drops each test without which the victim still fails, until the rest are beyond doubt.
    fn confirm(&mut self, mut scenario: Scenario<'a>) -> Result<Finding<'a>, EarlyStop> {
        loop {
            let with_culprits = self.sample(&scenario, THOROUGH_SAMPLE)?;
            let culprits = scenario.company.len();
            let passes = statistics::passes_to_confirm(with_culprits, culprits);
            if let Some(smaller) = self.drop_needless_test(&scenario, passes)? {
                // The evidence so far was about the larger set, so it is gathered again.
                scenario = smaller;
                continue;
            }
            let doubt = statistics::false_blame_chance(with_culprits, culprits, passes);
            let evidence = Evidence {
                with_culprits,
                passes_without: passes * culprits,
                confidence: 1.0 - doubt,
            };
            return Ok(Finding::Culprits { scenario, evidence });
        }
    }

    /// Runs the scenario without each of its tests in turn. Returns the first such scenario that
    /// fails, or `None` if each passed `repeats` times.
    fn drop_needless_test(
        &mut self,
        scenario: &Scenario<'a>,
        repeats: usize,
    ) -> Result<Option<Scenario<'a>>, EarlyStop> {
        for test in &scenario.company {
            let mut smaller = scenario.clone();
            smaller.company.remove(test);
            if self.fails_within(repeats, &smaller)? {
                return Ok(Some(smaller));
            }
        }
        Ok(None)
    }

    /// Repeats a scenario to see how often it fails.
    fn sample(
        &mut self,
        scenario: &Scenario<'a>,
        size: SampleSize,
    ) -> Result<FailureCount, EarlyStop> {
        let mut observed = FailureCount::default();
        while observed.failures < size.failures && observed.trials < size.max_trials {
            let failed = self.spend_trial(scenario)?;
            observed.record(failed);
        }
        Ok(observed)
    }

    /// Runs a scenario until it fails, at most `repeats` times. Returns whether it failed.
    fn fails_within(&mut self, repeats: usize, scenario: &Scenario<'a>) -> Result<bool, EarlyStop> {
        for _ in 0..repeats {
            let failed = self.spend_trial(scenario)?;
            if failed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs one of the trials that `--max-trials` allows, and returns whether the victim failed.
    /// A failure without company stops the search instead.
    fn spend_trial(&mut self, scenario: &Scenario<'a>) -> Result<bool, EarlyStop> {
        if self.trials_left == 0 {
            return Err(EarlyStop::OutOfTrials);
        }
        self.trials_left -= 1;

        let failed = self.run_trial(scenario).map_err(EarlyStop::Error)?;
        if failed && scenario.is_alone() {
            return Err(EarlyStop::FailedAlone);
        }
        if failed && scenario.company.len() < self.smallest_failing.company.len() {
            self.smallest_failing = scenario.clone();
        }
        Ok(failed)
    }

    /// Runs and counts one trial, and returns whether the victim failed.
    fn run_trial(&mut self, scenario: &Scenario<'a>) -> Result<bool> {
        let failed = self.executor.victim_fails(scenario)?;
        if scenario.is_alone() {
            self.alone.record(failed);
        } else {
            self.in_company.record(failed);
        }
        Ok(failed)
    }
}
