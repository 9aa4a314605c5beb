//! Counting failures.

use std::fmt;

use serde::Serialize;

/// How many trials there were, and how many of them failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FailureCount {
    pub failures: usize,
    pub trials: usize,
}

impl FailureCount {
    pub fn record(&mut self, failed: bool) {
        self.failures += usize::from(failed);
        self.trials += 1;
    }

    pub fn passes(self) -> usize {
        self.trials - self.failures
    }

    /// Returns whether no trial passed. That holds if there were no trials.
    pub fn all_failed(self) -> bool {
        self.passes() == 0
    }

    /// Returns the share of trials that failed, or 0 if there were none.
    pub fn rate(self) -> f64 {
        self.failures as f64 / self.trials.max(1) as f64
    }
}

impl fmt::Display for FailureCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.failures, self.trials)
    }
}
