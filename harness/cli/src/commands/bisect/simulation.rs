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

impl<F: FnMut(&Scenario<'static>) -> bool> Executor<'static> for F {
    fn fails(&mut self, scenario: &Scenario<'static>) -> Result<bool> {
        Ok(self(scenario))
    }

    fn announce(&mut self, _: Progress<'_, 'static>) {}
}

fn name(index: usize) -> &'static str {
    &NAMES[index]
}

fn has(scenario: &Scenario<'_>, index: usize) -> bool {
    scenario.company.contains(name(index))
}

/// The finding, and the trials that it took.
fn bisect(mut fails: impl FnMut(&Scenario<'static>) -> bool) -> (Finding<'static>, usize) {
    let mut search = Search::new(&mut fails, VICTIM, OPTIONS);
    let finding = search.run((0..1000).map(name).collect()).unwrap();
    (finding, search.alone.trials + search.in_company.trials)
}

#[track_caller]
fn assert_culprits(finding: &Finding<'_>, indices: &[usize], threads: Threads) {
    let Finding::Culprits { scenario, .. } = finding else {
        panic!("expected {indices:?}, found {finding:?}");
    };
    let expected: TestSet<'_> = indices.iter().copied().map(name).collect();
    assert_eq!((&scenario.company, scenario.threads), (&expected, threads));
}

#[test]
fn one_reliable_polluter_takes_at_most_40_trials() {
    for polluter in (0..1000).step_by(37) {
        let (finding, trials) = bisect(|scenario| has(scenario, polluter));
        assert_culprits(&finding, &[polluter], Threads::SERIAL);
        assert!(trials <= 40, "{trials} trials for an earlier {polluter}");

        let (finding, trials) = bisect(|s| has(s, polluter) && s.threads == Threads::All);
        assert_culprits(&finding, &[polluter], Threads::All);
        assert!(trials <= 40, "{trials} trials for a concurrent {polluter}");
    }
}

#[test]
fn unreliable_polluters_are_still_found() {
    for seed in 0..10 {
        for rate in [0.2, 0.5, 0.9] {
            let mut rng = Rng::with_seed(seed);
            let (a, b) = (rng.usize(..500), rng.usize(500..1000));
            let serial = |scenario: &Scenario<'_>| scenario.threads == Threads::SERIAL;
            let (finding, _) = bisect(|s| serial(s) && has(s, a) && rng.f64() < rate);
            assert_culprits(&finding, &[a], Threads::SERIAL);
            let (finding, _) = bisect(|s| serial(s) && has(s, a) && has(s, b) && rng.f64() < rate);
            assert_culprits(&finding, &[a, b], Threads::SERIAL);
        }
    }
}

#[test]
fn a_flaky_victim_is_never_blamed_on_another_test() {
    for seed in 0..20 {
        for rate in [0.05, 0.2, 0.5] {
            let mut rng = Rng::with_seed(seed);
            let (finding, _) = bisect(|_| rng.f64() < rate);
            assert_eq!(finding, Finding::FailsAlone { lasting: false });
        }
    }
}

#[test]
fn a_lone_polluter_is_preferred_to_an_earlier_pair() {
    let (finding, _) = bisect(|s| (has(s, 1) && has(s, 2)) || has(s, 900));
    assert_culprits(&finding, &[900], Threads::SERIAL);
}

#[test]
fn a_test_that_repairs_the_damage_does_not_hide_the_polluter() {
    let (finding, _) = bisect(|s| has(s, 100) && !has(s, 700));
    assert_culprits(&finding, &[100], Threads::SERIAL);
}

#[test]
fn a_failure_that_never_returns_is_inconclusive() {
    let mut once = true;
    let (finding, _) = bisect(|s| !s.company.is_empty() && std::mem::take(&mut once));
    assert!(matches!(finding, Finding::Inconclusive(_)), "{finding:?}");
}
