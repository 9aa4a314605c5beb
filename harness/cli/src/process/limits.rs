//! How many tests one process can run at once.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Room for an async runtime, a PTY or two, and some sockets and files.
const DESCRIPTORS_PER_TEST: u64 = 16;
/// Room for the standard streams and for what the tests share.
const DESCRIPTORS_SHARED: u64 = 32;
/// Each test may start threads of its own, and Linux's default limit on memory maps is reached at
/// about 16,000 threads.
const MOST_THREADS: usize = 4096;

/// The number of tests that fit within the descriptor limit.
pub fn tests_at_once() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let tests = limit.saturating_sub(DESCRIPTORS_SHARED) / DESCRIPTORS_PER_TEST;
    tests.clamp(1, MOST_THREADS as u64) as usize
}

/// Raises the descriptor limit, which children inherit, as far as `tests` need and the system
/// allows. If it refuses, [`tests_at_once`] still tells the truth.
pub fn make_room_for(tests: usize) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let needed = DESCRIPTORS_SHARED + DESCRIPTORS_PER_TEST * tests.min(MOST_THREADS) as u64;
    if current.is_some_and(|current| current < needed) {
        let current = Some(needed.min(maximum.unwrap_or(u64::MAX)));
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
    }
}
