//! The order in which scenarios are tried, until the victim first fails.
//!
//! Scenarios come in rounds. Each round starts with the two likeliest: the earlier tests on one
//! thread, which shows order dependence, and every test at once, which shows concurrent
//! interference. After those, whole suites take turns with random parts of them. The parts are
//! needed because in a whole suite a later test may repair what the culprit broke, and a short test
//! may end before a distant one starts.

use std::collections::VecDeque;

use fastrand::Rng;

use super::scenario::Scenario;
use crate::setup::{TestSet, Threads};

/// What differs from one round to the next.
struct Round {
    /// A thread count such as CI has.
    threads: usize,
    /// How many parts the suite is split into.
    parts: usize,
}

const ROUNDS: [Round; 3] = [
    Round {
        threads: 2,
        parts: 16,
    },
    Round {
        threads: 4,
        parts: 2,
    },
    Round {
        threads: 8,
        parts: 4,
    },
];

/// Scenarios in which the victim might fail, likeliest first.
///
/// The iterator is empty if there are no other tests, and endless otherwise.
pub struct Candidates<'a> {
    /// The tests that sort before the victim, on one thread. The later ones are left out because
    /// they would start only after the victim had ended.
    earlier: Scenario<'a>,
    all_at_once: Scenario<'a>,
    rng: Rng,
    rounds_started: usize,
    /// What is left of the current round.
    queue: VecDeque<Scenario<'a>>,
}

impl<'a> Candidates<'a> {
    pub fn new(victim: &'a str, others: TestSet<'a>, seed: u64) -> Self {
        let earlier = others.range(..victim).copied().collect();
        Self {
            earlier: Scenario::serial(earlier),
            all_at_once: Scenario {
                company: others,
                threads: Threads::All,
                jitter: None,
            },
            rng: Rng::with_seed(seed),
            rounds_started: 0,
            queue: VecDeque::new(),
        }
    }

    fn queue_next_round(&mut self) {
        let round = &ROUNDS[self.rounds_started % ROUNDS.len()];
        self.rounds_started += 1;

        let few_threads = Scenario {
            threads: Threads::AtMost(round.threads),
            ..self.all_at_once.clone()
        };
        let jittered = Scenario {
            jitter: Some(self.rng.u32(..).into()),
            ..self.all_at_once.clone()
        };
        let wholes = [
            &few_threads,
            &self.earlier,
            &jittered,
            &self.earlier,
            &self.all_at_once,
        ];
        let mut parts = split(&self.all_at_once, round.parts, &mut self.rng);
        parts.extend(split(&self.earlier, round.parts, &mut self.rng));

        self.queue.push_back(self.earlier.clone());
        self.queue.push_back(self.all_at_once.clone());
        for (index, part) in parts.into_iter().enumerate() {
            let whole = wholes[index % wholes.len()];
            self.queue.push_back(whole.clone());
            self.queue.push_back(part);
        }
        self.queue.retain(|scenario| !scenario.is_alone());
    }
}

impl<'a> Iterator for Candidates<'a> {
    type Item = Scenario<'a>;

    fn next(&mut self) -> Option<Scenario<'a>> {
        if self.queue.is_empty() {
            self.queue_next_round();
        }
        self.queue.pop_front()
    }
}

/// Divides the scenario's company at random among at most `parts` scenarios.
fn split<'a>(scenario: &Scenario<'a>, parts: usize, rng: &mut Rng) -> Vec<Scenario<'a>> {
    let mut tests: Vec<_> = scenario.company.iter().copied().collect();
    rng.shuffle(&mut tests);
    let part_size = tests.len().div_ceil(parts).max(1);
    tests
        .chunks(part_size)
        .map(|part| scenario.with_company(part))
        .collect()
}
