//! The circumstances in which the victim is tried, and the order in which to try them.

use fastrand::Rng;

use crate::setup::{Setup, TestSet, Threads};

/// For each round of candidates: a thread count such as CI has, and how many parts to make.
const ROUNDS: [(usize, usize); 3] = [(2, 16), (4, 2), (8, 4)];

/// The victim's company, and how it is run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario<'a> {
    pub company: TestSet<'a>,
    pub threads: Threads,
    pub jitter: Option<u64>,
}

impl<'a> Scenario<'a> {
    pub const ALONE: Self = Self {
        company: TestSet::new(),
        threads: Threads::SERIAL,
        jitter: None,
    };

    /// The same circumstances, with other company.
    pub fn with(&self, company: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            company: company.into_iter().collect(),
            ..*self
        }
    }

    pub fn without(&self, absent: &str) -> Self {
        self.with(self.company.iter().copied().filter(|&test| test != absent))
    }

    pub fn setup(&self, victim: &'a str) -> Setup<'a> {
        Setup {
            tests: self.company.iter().copied().chain([victim]).collect(),
            threads: self.threads,
            jitter: self.jitter,
        }
    }
}

/// Scenarios in which the victim might fail, likeliest first. It is endless unless `others` is empty.
pub fn candidates<'a>(
    victim: &'a str,
    others: TestSet<'a>,
    seed: u64,
) -> impl Iterator<Item = Scenario<'a>> {
    // On one thread, the tests that sort later start only after the victim has ended.
    let before = Scenario::ALONE.with(others.range(..victim).copied());
    let together = Scenario {
        company: others,
        threads: Threads::All,
        jitter: None,
    };
    let mut rng = Rng::with_seed(seed);
    ROUNDS
        .into_iter()
        .cycle()
        .map(move |(threads, pieces)| round(&before, &together, threads, pieces, &mut rng))
        .take_while(|scenarios| !scenarios.is_empty())
        .flatten()
}

/// Whole suites take turns with parts of them. In a whole suite, a later test may repair what the
/// polluter broke, and a short test may end before a distant one starts.
fn round<'a>(
    before: &Scenario<'a>,
    together: &Scenario<'a>,
    threads: usize,
    pieces: usize,
    rng: &mut Rng,
) -> Vec<Scenario<'a>> {
    let few_threads = Scenario {
        threads: Threads::AtMost(threads),
        ..together.clone()
    };
    let jittered = Scenario {
        jitter: Some(rng.u32(..).into()),
        ..together.clone()
    };
    let wholes = [&few_threads, before, &jittered, before, together];
    let parts = [split(together, pieces, rng), split(before, pieces, rng)].concat();

    let mut scenarios = vec![before.clone(), together.clone()];
    for (whole, part) in wholes.into_iter().cycle().zip(parts) {
        scenarios.extend([whole.clone(), part]);
    }
    scenarios.retain(|scenario| !scenario.company.is_empty());
    scenarios
}

/// Deals the company out at random into at most `pieces` scenarios.
fn split<'a>(scenario: &Scenario<'a>, pieces: usize, rng: &mut Rng) -> Vec<Scenario<'a>> {
    let mut tests: Vec<_> = scenario.company.iter().copied().collect();
    rng.shuffle(&mut tests);
    let hands = tests.chunks(tests.len().div_ceil(pieces).max(1));
    hands
        .map(|hand| scenario.with(hand.iter().copied()))
        .collect()
}
