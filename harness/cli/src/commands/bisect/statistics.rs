//! How much a number of passes proves.
//!
//! The noise is one-sided: a failure shows that a set of tests is enough, but a pass shows little
//! unless the failure is reliable.

use crate::commands::failure_count::FailureCount;

/// The accepted chance of missing a failure at one step of the search. A miss costs only trials,
/// since the result is checked afterwards.
const MISS: f64 = 0.05;
const MOST_REPEATS: usize = 50;

/// How many passes in a row clear a set, when sets that hold the culprits fail as in `seen`.
pub fn repeats(seen: FailureCount) -> usize {
    if seen.failures == seen.trials {
        return 1;
    }
    // One pass more than was seen, because a few lucky failures overstate the rate.
    let rate = seen.failures.max(1) as f64 / (seen.trials + 1) as f64;
    ((MISS.ln() / (1.0 - rate).ln()).ceil() as usize).clamp(2, MOST_REPEATS)
}

/// If a test made no difference, the chance that every failure would still land in the trials
/// `with` it, and none in the `passes` without it. This is Fisher's exact test.
pub fn coincidence(with: FailureCount, passes: usize) -> f64 {
    (0..with.failures)
        .map(|drawn| (with.trials - drawn) as f64 / (with.trials + passes - drawn) as f64)
        .product()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(failures: usize, trials: usize) -> FailureCount {
        FailureCount { failures, trials }
    }

    #[test]
    fn rarer_failures_need_more_repeats() {
        let needed = [(3, 3), (3, 5), (3, 29), (0, 99)].map(|(f, t)| repeats(tally(f, t)));
        assert_eq!(needed, [1, 5, 29, MOST_REPEATS]);
    }

    #[test]
    fn coincidence_is_hypergeometric() {
        // There are 70 ways to pick four trials out of eight.
        assert!((coincidence(tally(4, 4), 4) - 1.0 / 70.0).abs() < 1e-12);
        assert_eq!(coincidence(tally(0, 9), 9), 1.0);
    }
}
