//! The set-up of each run, as a function of the seed, the run's number and the tests.

use fastrand::Rng;

use crate::setup::{Setup, TestSet, Threads};

/// One thread shows order dependence without fail. All at once overlaps tests that are far apart
/// in name order. The counts between let some tests end while others run, as in CI.
const THREADS: [Threads; 7] = [
    Threads::SERIAL,
    Threads::AtMost(2),
    Threads::AtMost(4),
    Threads::AtMost(8),
    Threads::AtMost(16),
    Threads::All,
    Threads::All,
];

/// Subsets bring new neighbours together, and drop tests that happen to repair the damage.
const SHARES: [f64; 5] = [1.0, 1.0, 0.75, 0.5, 0.25];

/// Jitter finds new orders but pulls apart starts that would collide, so some runs go without.
const RUNS_PER_STEADY_RUN: usize = 4;

/// Runs count from 1.
pub fn setup<'a>(seed: u64, run: usize, tests: &TestSet<'a>) -> Setup<'a> {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ run as u64).fork();
    let (threads, share) = match run {
        // The two extremes find most faults, so they come first.
        1 => (Threads::All, 1.0),
        2 => (Threads::SERIAL, 1.0),
        _ => (
            THREADS[rng.usize(..THREADS.len())],
            SHARES[rng.usize(..SHARES.len())],
        ),
    };
    let jitter = (!run.is_multiple_of(RUNS_PER_STEADY_RUN)).then(|| rng.u32(..).into());
    let size = ((tests.len() as f64 * share).ceil() as usize).max(2);
    let chosen = rng.choose_multiple(tests.iter().copied(), size);
    Setup {
        tests: chosen.into_iter().collect(),
        threads,
        jitter,
    }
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
