//! The circumstances in which the victim is tried.

use crate::setup::{Setup, TestSet, Threads};

/// A [`Setup`] without the victim: the other tests, and how they are run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario<'a> {
    pub company: TestSet<'a>,
    pub threads: Threads,
    pub jitter: Option<u64>,
}

impl<'a> Scenario<'a> {
    pub const ALONE: Self = Self::serial(TestSet::new());

    /// Returns the scenario that runs `company` on one thread, without jitter.
    pub const fn serial(company: TestSet<'a>) -> Self {
        Self {
            company,
            threads: Threads::SERIAL,
            jitter: None,
        }
    }

    pub fn is_alone(&self) -> bool {
        self.company.is_empty()
    }

    /// Returns a scenario with the same threads and jitter, and `tests` as its whole company.
    pub fn with_company(&self, tests: &[&'a str]) -> Self {
        Self {
            company: tests.iter().copied().collect(),
            ..*self
        }
    }

    /// Returns this scenario with `tests` added to its company.
    pub fn plus(&self, tests: &[&'a str]) -> Self {
        let mut larger = self.clone();
        larger.company.extend(tests);
        larger
    }

    /// Returns this scenario with `tests` removed from its company.
    pub fn minus(&self, tests: &TestSet<'a>) -> Self {
        Self {
            company: self.company.difference(tests).copied().collect(),
            ..*self
        }
    }

    pub fn setup(&self, victim: &'a str) -> Setup<'a> {
        let mut tests = self.company.clone();
        tests.insert(victim);
        Setup {
            tests,
            threads: self.threads,
            jitter: self.jitter,
        }
    }
}
