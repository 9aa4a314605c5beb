//! How many passes it takes to show that a set of tests does not break the victim.
//!
//! One failure proves that a set is enough, but passes prove little unless the failure is reliable.
//! So a set is cleared only by so many passes in a row that luck is an unlikely explanation. The
//! search needs two standards of "unlikely", because its two mistakes have different costs.
//!
//! While narrowing, clearing a guilty set costs only trials, since the result is checked
//! afterwards. A set that fails at rate `r` passes `n` times in a row with chance `(1 - r)^n`.
//! [`passes_to_clear`] keeps that near 5%.
//!
//! While confirming, clearing a set wrongly means naming an innocent test. If a test made no
//! difference, the failures would fall at random among the trials with it and those without it.
//! Fisher's exact test gives the chance that all of them would still fall among the former, and it
//! needs no estimate of the rate. [`passes_to_confirm`] keeps that chance, summed over the
//! culprits, within 0.1%.

use crate::commands::failure_count::FailureCount;

/// The accepted chance of missing a failure at one step of the binary search.
const MISS_CHANCE: f64 = 0.05;
const MAX_PASSES_TO_CLEAR: usize = 50;
/// The accepted chance of naming a test that makes no difference.
const FALSE_BLAME_CHANCE: f64 = 0.001;

/// Returns how many passes in a row clear a set, if a set with the culprits fails as `observed`.
pub fn passes_to_clear(observed: FailureCount) -> usize {
    if observed.all_failed() {
        return 1;
    }
    // The rate counts one pass more than was seen, because a few lucky failures overstate it. It
    // counts at least one failure, because the set is known to have failed before.
    let rate = observed.failures.max(1) as f64 / (observed.trials + 1) as f64;
    // This solves `(1 - rate)^passes = MISS_CHANCE`.
    let passes = MISS_CHANCE.ln() / (1.0 - rate).ln();
    (passes.ceil() as usize).clamp(2, MAX_PASSES_TO_CLEAR)
}

/// Returns how many passes without each culprit confirm that all of them are needed. There must have
/// been a failure with them.
pub fn passes_to_confirm(with_culprits: FailureCount, culprits: usize) -> usize {
    let mut passes = 1;
    while false_blame_chance(with_culprits, culprits, passes) > FALSE_BLAME_CHANCE {
        passes += 1;
    }
    passes
}

/// Returns a bound on the chance of naming a test that makes no difference, if the victim passed
/// `passes` times without each culprit. Each culprit is one more opportunity for that mistake.
pub fn false_blame_chance(with_culprits: FailureCount, culprits: usize, passes: usize) -> f64 {
    culprits as f64 * fisher_p_value(with_culprits, passes)
}

/// Returns the chance that, if a test made no difference, every failure would still fall in the
/// trials with it and none in the trials without it.
fn fisher_p_value(with_test: FailureCount, trials_without: usize) -> f64 {
    let mut chance = 1.0;
    // The failures are placed one by one, each on a trial that does not have one yet.
    for placed in 0..with_test.failures {
        let free_with = with_test.trials - placed;
        let free_in_all = free_with + trials_without;
        chance *= free_with as f64 / free_in_all as f64;
    }
    chance
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(failures: usize, trials: usize) -> FailureCount {
        FailureCount { failures, trials }
    }

    #[test]
    fn rarer_failures_need_more_repeats() {
        assert_eq!(passes_to_clear(failed(3, 3)), 1);
        assert_eq!(passes_to_clear(failed(3, 5)), 5);
        assert_eq!(passes_to_clear(failed(3, 29)), 29);
        assert_eq!(passes_to_clear(failed(0, 99)), MAX_PASSES_TO_CLEAR);
    }

    #[test]
    fn the_p_value_is_hypergeometric() {
        // There are 70 ways to pick four trials out of eight.
        assert!((fisher_p_value(failed(4, 4), 4) - 1.0 / 70.0).abs() < 1e-12);
        assert_eq!(fisher_p_value(failed(0, 9), 9), 1.0);
    }
}
