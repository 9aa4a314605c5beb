//! The search for culprits. It does no I/O: a [`Executor`] runs the trials.
//!
//! A set is only ever given up for a smaller one in which the victim has been seen to fail. So a
//! lucky pass can leave an innocent test in the set, which [`Search::confirm`] then removes, but
//! can never lose the failure.

use super::scenario::{self, Scenario};
use super::statistics;
use crate::commands::failure_count::FailureCount;
use crate::error::{Error, Result};
use crate::setup::TestSet;

/// Trials alone before the search. A rarer flake shows when the result is confirmed.
const FIRST_TRIALS_ALONE: usize = 5;
/// Trials that measure the rate of a test that has failed alone.
const TRIALS_OF_A_FLAKE: usize = 20;
/// Failures that give a rough rate, and the most trials to spend on seeing them.
const ROUGH: FailureCount = FailureCount {
    failures: 3,
    trials: 60,
};
/// Failures that confirm a result, and the most trials to spend on seeing them.
const THOROUGH: FailureCount = FailureCount {
    failures: 8,
    trials: 200,
};
/// The accepted chance of naming a test that makes no difference.
const DOUBT: f64 = 0.001;
/// How often to look for a smaller set among the tests that are left.
const SECOND_OPINIONS: usize = 3;

/// Where trials happen.
pub trait Executor<'a> {
    /// Runs the victim once, and says whether it failed.
    fn fails(&mut self, scenario: &Scenario<'a>) -> Result<bool>;

    fn announce(&mut self, step: Progress<'_, 'a>);
}

/// What the search has just learned.
#[derive(Debug)]
pub enum Progress<'s, 'a> {
    PassesAlone(usize),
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
    Culprits {
        scenario: Scenario<'a>,
        with_them: FailureCount,
        /// Trials with one culprit missing, all of which passed.
        passes: usize,
        confidence: f64,
    },
    FailsAlone {
        /// It always passed alone until other tests had run, and has always failed since.
        lasting: bool,
    },
    NeverFails,
    /// The smallest scenario in which the victim was seen to fail.
    Inconclusive(Scenario<'a>),
}

/// Why narrowing ended early.
enum EarlyStop {
    FailedAlone,
    OutOfTrials,
    Error(Error),
}

pub struct Search<'a, 'l, L> {
    executor: &'l mut L,
    victim: &'a str,
    options: SearchOptions,
    /// Every trial without company.
    pub alone: FailureCount,
    /// Every trial with company.
    pub in_company: FailureCount,
    smallest: Scenario<'a>,
}

impl<'a, 'l, L: Executor<'a>> Search<'a, 'l, L> {
    pub fn new(executor: &'l mut L, victim: &'a str, options: SearchOptions) -> Self {
        Self {
            executor,
            victim,
            options,
            alone: FailureCount::default(),
            in_company: FailureCount::default(),
            smallest: Scenario::ALONE,
        }
    }

    pub fn run(&mut self, others: TestSet<'a>) -> Result<Finding<'a>> {
        for _ in 0..FIRST_TRIALS_ALONE {
            if self.trial(&Scenario::ALONE)? {
                return self.measure_flake();
            }
        }
        self.executor
            .announce(Progress::PassesAlone(self.alone.trials));

        // A victim with no company at all is tried alone instead.
        let scenarios = scenario::candidates(self.victim, others, self.options.seed);
        let scenarios = scenarios.chain(std::iter::repeat(Scenario::ALONE));
        for scenario in scenarios.take(self.options.attempts) {
            if !self.trial(&scenario)? {
                continue;
            }
            if scenario.company.is_empty() {
                return self.measure_flake();
            }
            self.executor.announce(Progress::Reproduced(&scenario));
            self.smallest = scenario.clone();
            return match self.explain(scenario) {
                Ok(finding) => Ok(finding),
                Err(EarlyStop::FailedAlone) => self.measure_flake(),
                Err(EarlyStop::OutOfTrials) => Ok(Finding::Inconclusive(self.smallest.clone())),
                Err(EarlyStop::Error(error)) => Err(error),
            };
        }
        Ok(Finding::NeverFails)
    }

    fn measure_flake(&mut self) -> Result<Finding<'a>> {
        let passes = self.alone.trials - self.alone.failures;
        let mut since = FailureCount::default();
        // A test that always fails may do so by hanging, so it is not repeated for long.
        while self.alone.trials < FIRST_TRIALS_ALONE
            || (self.alone.failures < self.alone.trials && since.trials < TRIALS_OF_A_FLAKE)
        {
            since.record(self.trial(&Scenario::ALONE)?);
        }
        let lasting = passes == FIRST_TRIALS_ALONE && since.failures == since.trials;
        Ok(Finding::FailsAlone { lasting })
    }

    fn explain(&mut self, failing: Scenario<'a>) -> Result<Finding<'a>, EarlyStop> {
        let (mut best, repeats) = self.narrow(&failing)?;

        // A test that is enough by itself cannot be among several that need each other.
        let mut rest = failing.with(failing.company.difference(&best.company).copied());
        for _ in 0..SECOND_OPINIONS {
            if best.company.len() <= 1 || !self.fails_within(repeats, &rest)? {
                break;
            }
            let (other, _) = self.narrow(&rest)?;
            rest = rest.with(rest.company.difference(&other.company).copied());
            best = std::cmp::min_by_key(best, other, |scenario| scenario.company.len());
        }

        // A failure that was first seen on several threads may need nothing but order.
        let serial = Scenario::ALONE.with(best.company.iter().copied());
        if best != serial
            && best.company.iter().all(|&test| test < self.victim)
            && self.fails_within(repeats.max(2), &serial)?
        {
            best = serial;
        }
        self.executor.announce(Progress::Narrowed(&best));
        self.confirm(best)
    }

    /// Finds the culprits one at a time, last first: the shortest prefix of the suspects that
    /// fails ends in one. That takes log n trials for each, where halving takes up to twice that.
    ///
    /// Also gives the number of passes that it took to clear a set.
    fn narrow(&mut self, failing: &Scenario<'a>) -> Result<(Scenario<'a>, usize), EarlyStop> {
        let mut suspects: Vec<_> = failing.company.iter().copied().collect();
        let mut culprits = Vec::new();
        let scenario = |suspects: &[_], culprits: &[_]| failing.with([suspects, culprits].concat());
        let mut repeats = 1;
        while !suspects.is_empty() {
            // Races come and go as the company shrinks, so the rate is measured anew each time.
            let seen = self.measure(&scenario(&suspects, &culprits), ROUGH)?;
            if seen.failures < seen.trials {
                // An unreliable failure may be the victim's own, and then the search is futile.
                self.fails_within(seen.trials, &Scenario::ALONE)?;
            }
            repeats = statistics::repeats(seen).max(repeats.min(2));

            let (mut passing, mut failing) = (0, suspects.len());
            while failing - passing > 1 {
                let middle = passing.midpoint(failing);
                if self.fails_within(repeats, &scenario(&suspects[..middle], &culprits))? {
                    failing = middle;
                } else {
                    passing = middle;
                }
            }
            suspects.truncate(failing);
            culprits.extend(suspects.pop());
            if self.fails_within(repeats, &scenario(&[], &culprits))? {
                break;
            }
            // Either there are more culprits, or a pass was luck. Both call for more care.
            repeats = repeats.max(2);
        }
        Ok((scenario(&[], &culprits), repeats))
    }

    /// Drops each test without which the victim still fails, until the rest are beyond doubt.
    fn confirm(&mut self, mut scenario: Scenario<'a>) -> Result<Finding<'a>, EarlyStop> {
        'shrunk: loop {
            let with_them = self.measure(&scenario, THOROUGH)?;
            let culprits = scenario.company.len();
            let doubt = |passes| culprits as f64 * statistics::coincidence(with_them, passes);
            let Some(passes) = (1..=2 * THOROUGH.trials).find(|&n| doubt(n) <= DOUBT) else {
                return Ok(Finding::Inconclusive(scenario));
            };
            for test in scenario.company.clone() {
                let smaller = scenario.without(test);
                if self.fails_within(passes, &smaller)? {
                    scenario = smaller;
                    continue 'shrunk;
                }
            }
            return Ok(Finding::Culprits {
                scenario,
                with_them,
                passes: passes * culprits,
                confidence: 1.0 - doubt(passes),
            });
        }
    }

    /// Repeats a scenario until it has had the failures or the trials of `goal`.
    fn measure(
        &mut self,
        scenario: &Scenario<'a>,
        goal: FailureCount,
    ) -> Result<FailureCount, EarlyStop> {
        let mut seen = FailureCount::default();
        while seen.failures < goal.failures && seen.trials < goal.trials {
            seen.record(self.fails_within(1, scenario)?);
        }
        Ok(seen)
    }

    fn fails_within(&mut self, repeats: usize, scenario: &Scenario<'a>) -> Result<bool, EarlyStop> {
        for _ in 0..repeats {
            let left = self.options.max_trials.checked_sub(1);
            self.options.max_trials = left.ok_or(EarlyStop::OutOfTrials)?;
            if self.trial(scenario).map_err(EarlyStop::Error)? {
                if scenario.company.is_empty() {
                    return Err(EarlyStop::FailedAlone);
                }
                if scenario.company.len() < self.smallest.company.len() {
                    self.smallest = scenario.clone();
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn trial(&mut self, scenario: &Scenario<'a>) -> Result<bool> {
        let failed = self.executor.fails(scenario)?;
        if scenario.company.is_empty() {
            self.alone.record(failed);
        } else {
            self.in_company.record(failed);
        }
        Ok(failed)
    }
}
