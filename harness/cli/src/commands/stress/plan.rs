//! The set-up of each run, as a function of the seed, the run's number and the tests.

use fastrand::Rng;

use crate::setup::{Setup, TestSet, Threads};

/// The thread counts that a run draws from.
///
/// One thread shows order dependence reliably. All at once overlaps tests that are far apart in
/// name order. The counts between let some tests end while others run, as in CI.
const THREADS: [Threads; 7] = [
    Threads::SERIAL,
    Threads::AtMost(2),
    Threads::AtMost(4),
    Threads::AtMost(8),
    Threads::AtMost(16),
    Threads::All,
    Threads::All,
];

/// The shares of the tests that a run draws from.
///
/// Subsets bring new neighbours together, and drop tests that happen to repair the damage.
const SHARES: [f64; 5] = [1.0, 1.0, 0.75, 0.5, 0.25];

/// One run in this many has no jitter. Jitter finds new orders, but it also pulls apart starts that
/// would collide.
const NO_JITTER_EVERY: usize = 4;

/// Returns the set-up of a run. Runs count from 1.
///
/// Changing the order of the draws changes the set-ups that a printed seed replays.
pub fn setup<'a>(seed: u64, run: usize, tests: &TestSet<'a>) -> Setup<'a> {
    let mut rng = rng_for_run(seed, run);
    // The first two runs use every test at the two extremes, because those find most faults.
    let threads = match run {
        1 => Threads::All,
        2 => Threads::SERIAL,
        _ => THREADS[rng.usize(..THREADS.len())],
    };
    let share = match run {
        1 | 2 => 1.0,
        _ => SHARES[rng.usize(..SHARES.len())],
    };
    let jitter = if run.is_multiple_of(NO_JITTER_EVERY) {
        None
    } else {
        Some(u64::from(rng.u32(..)))
    };
    let size = (tests.len() as f64 * share).ceil() as usize;
    // It takes two tests for either to have company.
    let chosen = rng.choose_multiple(tests.iter().copied(), size.max(2));
    Setup {
        tests: chosen.into_iter().collect(),
        threads,
        jitter,
    }
}

/// Returns a generator for this run alone, so that it can be replayed without the earlier runs.
fn rng_for_run(seed: u64, run: usize) -> Rng {
    // The seed is scrambled first, or neighbouring seeds would have the same runs in another order.
    let scrambled = Rng::with_seed(seed).u64(..);
    Rng::with_seed(scrambled ^ run as u64).fork()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(seed: u64) -> Vec<Setup<'static>> {
        let tests = ["a", "b", "c", "d", "e", "f", "g", "h"].into();
        (1..=60).map(|run| setup(seed, run, &tests)).collect()
    }

    #[test]
    fn the_seed_decides_everything() {
        assert_eq!(runs(7), runs(7));
        assert_ne!(runs(7), runs(8));
    }

    #[test]
    fn runs_vary_threads_subsets_and_jitter() {
        let runs = runs(7);
        for threads in THREADS {
            assert!(runs.iter().any(|run| run.threads == threads));
        }
        for size in [2, 4, 6, 8] {
            assert!(runs.iter().any(|run| run.tests.len() == size));
        }
        assert_ne!(runs[0].jitter, runs[1].jitter);
        assert_eq!(runs[3].jitter, None);
    }
}
