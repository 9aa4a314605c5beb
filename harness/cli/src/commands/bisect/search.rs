//! The search for culprits. It does no I/O: a [`Lab`] runs the trials.
//!
//! A set is only ever given up for a smaller one in which the victim has been seen to fail. So a
//! lucky pass can leave an innocent test in the set, which [`Search::confirm`] then removes, but
//! can never lose the failure.

use super::odds;
use super::scene::{self, Scene};
use crate::commands::tally::Tally;
use crate::error::{Error, Result};
use crate::suite::Tests;

/// Trials alone before the search. A rarer flake shows when the result is confirmed.
const FIRST_TRIALS_ALONE: usize = 5;
/// Trials that measure the rate of a test that has failed alone.
const TRIALS_OF_A_FLAKE: usize = 20;
/// Failures that give a rough rate, and the most trials to spend on seeing them.
const ROUGH: Tally = Tally {
    failures: 3,
    trials: 60,
};
/// Failures that confirm a result, and the most trials to spend on seeing them.
const THOROUGH: Tally = Tally {
    failures: 8,
    trials: 200,
};
/// The accepted chance of naming a test that makes no difference.
const DOUBT: f64 = 0.001;
/// How often to look for a smaller set among the tests that are left.
const SECOND_OPINIONS: usize = 3;

/// Where trials happen.
pub trait Lab<'a> {
    /// Runs the victim once, and says whether it failed.
    fn fails(&mut self, scene: &Scene<'a>) -> Result<bool>;

    fn announce(&mut self, step: Step<'_, 'a>);
}

/// What the search has just learned.
#[derive(Debug)]
pub enum Step<'s, 'a> {
    PassesAlone(usize),
    Reproduced(&'s Scene<'a>),
    Narrowed(&'s Scene<'a>),
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Budget {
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
        scene: Scene<'a>,
        with_them: Tally,
        /// Trials with one culprit missing, all of which passed.
        passes: usize,
        confidence: f64,
    },
    FailsAlone {
        /// It always passed alone until other tests had run, and has always failed since.
        lasting: bool,
    },
    NeverFails,
    /// The smallest scene in which the victim was seen to fail.
    Inconclusive(Scene<'a>),
}

/// Why narrowing ended early.
enum Halt {
    FailedAlone,
    OutOfTrials,
    Error(Error),
}

pub struct Search<'a, 'l, L> {
    lab: &'l mut L,
    victim: &'a str,
    budget: Budget,
    /// Every trial without company.
    pub alone: Tally,
    /// Every trial with company.
    pub in_company: Tally,
    smallest: Scene<'a>,
}

impl<'a, 'l, L: Lab<'a>> Search<'a, 'l, L> {
    pub fn new(lab: &'l mut L, victim: &'a str, budget: Budget) -> Self {
        Self {
            lab,
            victim,
            budget,
            alone: Tally::default(),
            in_company: Tally::default(),
            smallest: Scene::ALONE,
        }
    }

    pub fn run(&mut self, others: Tests<'a>) -> Result<Finding<'a>> {
        for _ in 0..FIRST_TRIALS_ALONE {
            if self.trial(&Scene::ALONE)? {
                return self.measure_flake();
            }
        }
        self.lab.announce(Step::PassesAlone(self.alone.trials));

        // A victim with no company at all is tried alone instead.
        let scenes = scene::candidates(self.victim, others, self.budget.seed);
        let scenes = scenes.chain(std::iter::repeat(Scene::ALONE));
        for scene in scenes.take(self.budget.attempts) {
            if !self.trial(&scene)? {
                continue;
            }
            if scene.company.is_empty() {
                return self.measure_flake();
            }
            self.lab.announce(Step::Reproduced(&scene));
            self.smallest = scene.clone();
            return match self.explain(scene) {
                Ok(finding) => Ok(finding),
                Err(Halt::FailedAlone) => self.measure_flake(),
                Err(Halt::OutOfTrials) => Ok(Finding::Inconclusive(self.smallest.clone())),
                Err(Halt::Error(error)) => Err(error),
            };
        }
        Ok(Finding::NeverFails)
    }

    fn measure_flake(&mut self) -> Result<Finding<'a>> {
        let passes = self.alone.trials - self.alone.failures;
        let mut since = Tally::default();
        // A test that always fails may do so by hanging, so it is not repeated for long.
        while self.alone.trials < FIRST_TRIALS_ALONE
            || (self.alone.failures < self.alone.trials && since.trials < TRIALS_OF_A_FLAKE)
        {
            since.record(self.trial(&Scene::ALONE)?);
        }
        let lasting = passes == FIRST_TRIALS_ALONE && since.failures == since.trials;
        Ok(Finding::FailsAlone { lasting })
    }

    fn explain(&mut self, failing: Scene<'a>) -> Result<Finding<'a>, Halt> {
        let (mut best, repeats) = self.narrow(&failing)?;

        // A test that is enough by itself cannot be among several that need each other.
        let mut rest = failing.with(failing.company.difference(&best.company).copied());
        for _ in 0..SECOND_OPINIONS {
            if best.company.len() <= 1 || !self.fails_within(repeats, &rest)? {
                break;
            }
            let (other, _) = self.narrow(&rest)?;
            rest = rest.with(rest.company.difference(&other.company).copied());
            best = std::cmp::min_by_key(best, other, |scene| scene.company.len());
        }

        // A failure that was first seen on several threads may need nothing but order.
        let serial = Scene::ALONE.with(best.company.iter().copied());
        if best != serial
            && best.company.iter().all(|&test| test < self.victim)
            && self.fails_within(repeats.max(2), &serial)?
        {
            best = serial;
        }
        self.lab.announce(Step::Narrowed(&best));
        self.confirm(best)
    }

    /// Finds the culprits one at a time, last first: the shortest prefix of the suspects that
    /// fails ends in one. That takes log n trials for each, where halving takes up to twice that.
    ///
    /// Also gives the number of passes that it took to clear a set.
    fn narrow(&mut self, failing: &Scene<'a>) -> Result<(Scene<'a>, usize), Halt> {
        let mut suspects: Vec<_> = failing.company.iter().copied().collect();
        let mut culprits = Vec::new();
        let scene = |suspects: &[_], culprits: &[_]| failing.with([suspects, culprits].concat());
        let mut repeats = 1;
        while !suspects.is_empty() {
            // Races come and go as the company shrinks, so the rate is measured anew each time.
            let seen = self.measure(&scene(&suspects, &culprits), ROUGH)?;
            if seen.failures < seen.trials {
                // An unreliable failure may be the victim's own, and then the search is futile.
                self.fails_within(seen.trials, &Scene::ALONE)?;
            }
            repeats = odds::repeats(seen).max(repeats.min(2));

            let (mut passing, mut failing) = (0, suspects.len());
            while failing - passing > 1 {
                let middle = passing.midpoint(failing);
                if self.fails_within(repeats, &scene(&suspects[..middle], &culprits))? {
                    failing = middle;
                } else {
                    passing = middle;
                }
            }
            suspects.truncate(failing);
            culprits.extend(suspects.pop());
            if self.fails_within(repeats, &scene(&[], &culprits))? {
                break;
            }
            // Either there are more culprits, or a pass was luck. Both call for more care.
            repeats = repeats.max(2);
        }
        Ok((scene(&[], &culprits), repeats))
    }

    /// Drops each test without which the victim still fails, until the rest are beyond doubt.
    fn confirm(&mut self, mut scene: Scene<'a>) -> Result<Finding<'a>, Halt> {
        'shrunk: loop {
            let with_them = self.measure(&scene, THOROUGH)?;
            let culprits = scene.company.len();
            let doubt = |passes| culprits as f64 * odds::coincidence(with_them, passes);
            let Some(passes) = (1..=2 * THOROUGH.trials).find(|&n| doubt(n) <= DOUBT) else {
                return Ok(Finding::Inconclusive(scene));
            };
            for test in scene.company.clone() {
                let smaller = scene.without(test);
                if self.fails_within(passes, &smaller)? {
                    scene = smaller;
                    continue 'shrunk;
                }
            }
            return Ok(Finding::Culprits {
                scene,
                with_them,
                passes: passes * culprits,
                confidence: 1.0 - doubt(passes),
            });
        }
    }

    /// Repeats a scene until it has had the failures or the trials of `goal`.
    fn measure(&mut self, scene: &Scene<'a>, goal: Tally) -> Result<Tally, Halt> {
        let mut seen = Tally::default();
        while seen.failures < goal.failures && seen.trials < goal.trials {
            seen.record(self.fails_within(1, scene)?);
        }
        Ok(seen)
    }

    fn fails_within(&mut self, repeats: usize, scene: &Scene<'a>) -> Result<bool, Halt> {
        for _ in 0..repeats {
            let left = self.budget.max_trials.checked_sub(1);
            self.budget.max_trials = left.ok_or(Halt::OutOfTrials)?;
            if self.trial(scene).map_err(Halt::Error)? {
                if scene.company.is_empty() {
                    return Err(Halt::FailedAlone);
                }
                if scene.company.len() < self.smallest.company.len() {
                    self.smallest = scene.clone();
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn trial(&mut self, scene: &Scene<'a>) -> Result<bool> {
        let failed = self.lab.fails(scene)?;
        if scene.company.is_empty() {
            self.alone.record(failed);
        } else {
            self.in_company.record(failed);
        }
        Ok(failed)
    }
}
