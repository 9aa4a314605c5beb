//! What runs in one trial, and how.

use std::collections::BTreeSet;

use crate::process::limits;

/// Test names, in the order in which libtest starts them.
pub type TestSet<'a> = BTreeSet<&'a str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    AtMost(usize),
    /// One thread for each test, as far as the descriptor limit allows.
    All,
}

impl Threads {
    pub const SERIAL: Self = Self::AtMost(1);
}

/// Everything about a trial that this program controls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup<'a> {
    pub tests: TestSet<'a>,
    pub threads: Threads,
    /// The seed from which each `#[session_test]` works out a delay before it starts.
    pub jitter: Option<u64>,
}

impl<'a> Setup<'a> {
    pub fn alone(test: &'a str) -> Self {
        Self {
            tests: [test].into(),
            threads: Threads::SERIAL,
            jitter: None,
        }
    }

    /// Returns the value for libtest's `--test-threads`.
    pub fn thread_count(&self) -> usize {
        let max_threads = match self.threads {
            Threads::AtMost(threads) => threads,
            Threads::All => limits::tests_at_once(),
        };
        max_threads.min(self.tests.len()).max(1)
    }
}
