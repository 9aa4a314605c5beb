//! The system's limits on how many tests one process can be given, and can run at once.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Room for an async runtime, a PTY or two, and some sockets and files.
const DESCRIPTORS_PER_TEST: u64 = 16;
/// Room for the standard streams and for what the tests share.
const DESCRIPTORS_SHARED: u64 = 32;
/// Each test may start threads of its own, and Linux's default limit on memory maps is reached at
/// about 16,000 threads.
const MAX_THREADS: usize = 4096;
/// Linux gives arguments a quarter of the stack limit, up to 6 MiB.
const STACK_FOR_MAX_ARGUMENTS: u64 = 24 << 20;

/// Returns the number of tests that fit within the descriptor limit.
pub fn tests_at_once() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let tests = limit.saturating_sub(DESCRIPTORS_SHARED) / DESCRIPTORS_PER_TEST;
    tests.clamp(1, MAX_THREADS as u64) as usize
}

/// Raises the descriptor limit as far as `tests` need and the system allows.
pub fn make_room_for_tests(tests: usize) {
    let needed = DESCRIPTORS_SHARED + DESCRIPTORS_PER_TEST * tests.min(MAX_THREADS) as u64;
    raise_soft_limit(Resource::Nofile, needed);
}

/// Makes all the room for arguments that the system allows. Returns whether there is now more.
pub fn make_room_for_arguments() -> bool {
    raise_soft_limit(Resource::Stack, STACK_FOR_MAX_ARGUMENTS)
}

/// Raises a soft limit, which children inherit, towards `wanted`. Returns whether it rose.
fn raise_soft_limit(resource: Resource, wanted: u64) -> bool {
    let Rlimit { current, maximum } = getrlimit(resource);
    let wanted = wanted.min(maximum.unwrap_or(u64::MAX));
    // `None` means that there is no limit.
    if current.is_none_or(|current| current >= wanted) {
        return false;
    }
    let raised = Rlimit {
        current: Some(wanted),
        maximum,
    };
    setrlimit(resource, raised).is_ok()
}
