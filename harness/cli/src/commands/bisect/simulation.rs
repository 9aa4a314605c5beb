//! The search, tested against simulated suites of 1,000 tests, over many seeds.

use std::sync::LazyLock;

use fastrand::Rng;

use super::scenario::Scenario;
use super::search::{Executor, Finding, Progress, Search, SearchOptions};
use crate::error::Result;
use crate::setup::{TestSet, Threads};

const VICTIM: &str = "victim";
const OPTIONS: SearchOptions = SearchOptions {
    attempts: 100,
    max_trials: 2000,
    seed: 0,
};

static NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..1000).map(|n| format!("t{n:03}")).collect());

/// A simulated suite is a function that says whether the victim fails in a scenario.
impl<F: FnMut(&Scenario<'static>) -> bool> Executor<'static> for F {
    fn victim_fails(&mut self, scenario: &Scenario<'static>) -> Result<bool> {
        Ok(self(scenario))
    }

    fn show_progress(&mut self, _: Progress<'_, 'static>) {}
}

fn name(index: usize) -> &'static str {
    &NAMES[index]
}

fn has(scenario: &Scenario<'_>, index: usize) -> bool {
    scenario.company.contains(name(index))
}

fn is_serial(scenario: &Scenario<'_>) -> bool {
    scenario.threads == Threads::SERIAL
}

struct Bisection {
    finding: Finding<'static>,
    trials: usize,
}

fn bisect(mut victim_fails: impl FnMut(&Scenario<'static>) -> bool) -> Bisection {
    let mut search = Search::new(&mut victim_fails, VICTIM, OPTIONS);
    let finding = search.run((0..1000).map(name).collect()).unwrap();
    let trials = search.alone.trials + search.in_company.trials;
    Bisection { finding, trials }
}

#[track_caller]
fn assert_culprits(finding: &Finding<'_>, indices: &[usize], threads: Threads) {
    let Finding::Culprits { scenario, .. } = finding else {
        panic!("expected {indices:?}, found {finding:?}");
    };
    let expected: TestSet<'_> = indices.iter().copied().map(name).collect();
    assert_eq!(scenario.company, expected);
    assert_eq!(scenario.threads, threads);
}

#[test]
fn one_reliable_polluter_takes_at_most_40_trials() {
    for polluter in (0..1000).step_by(37) {
        let Bisection { finding, trials } = bisect(|scenario| has(scenario, polluter));
        assert_culprits(&finding, &[polluter], Threads::SERIAL);
        assert!(trials <= 40, "{trials} trials for an earlier {polluter}");

        let Bisection { finding, trials } =
            bisect(|scenario| has(scenario, polluter) && scenario.threads == Threads::All);
        assert_culprits(&finding, &[polluter], Threads::All);
        assert!(trials <= 40, "{trials} trials for a concurrent {polluter}");
    }
}

#[test]
fn unreliable_polluters_are_still_found() {
    for seed in 0..10 {
        for rate in [0.2, 0.5, 0.9] {
            let mut rng = Rng::with_seed(seed);
            let first = rng.usize(..500);
            let second = rng.usize(500..1000);

            let one =
                bisect(|scenario| is_serial(scenario) && has(scenario, first) && rng.f64() < rate);
            assert_culprits(&one.finding, &[first], Threads::SERIAL);

            let pair = bisect(|scenario| {
                let has_both = has(scenario, first) && has(scenario, second);
                is_serial(scenario) && has_both && rng.f64() < rate
            });
            assert_culprits(&pair.finding, &[first, second], Threads::SERIAL);
        }
    }
}

#[test]
fn a_flaky_victim_is_never_blamed_on_another_test() {
    for seed in 0..20 {
        for rate in [0.05, 0.2, 0.5] {
            let mut rng = Rng::with_seed(seed);
            let result = bisect(|_| rng.f64() < rate);
            assert_eq!(result.finding, Finding::FailsAlone { lasting: false });
        }
    }
}

#[test]
fn a_lone_polluter_is_preferred_to_an_earlier_pair() {
    let result = bisect(|scenario| (has(scenario, 1) && has(scenario, 2)) || has(scenario, 900));
    assert_culprits(&result.finding, &[900], Threads::SERIAL);
}

#[test]
fn a_test_that_repairs_the_damage_does_not_hide_the_polluter() {
    let result = bisect(|scenario| has(scenario, 100) && !has(scenario, 700));
    assert_culprits(&result.finding, &[100], Threads::SERIAL);
}

#[test]
fn a_failure_that_never_returns_is_inconclusive() {
    let mut has_failed = false;
    let Bisection { finding, .. } = bisect(|scenario| {
        if has_failed || scenario.is_alone() {
            return false;
        }
        has_failed = true;
        true
    });
    assert!(matches!(finding, Finding::Inconclusive(_)), "{finding:?}");
}
