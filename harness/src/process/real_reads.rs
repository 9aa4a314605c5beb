//! Counts how often the tasks and threads of shared things were given the real time, in place of a test's.

use std::sync::atomic::{AtomicU64, Ordering};

use super::origin::Origin;
use crate::sys;

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Counts a read by code that works for no test. It neither allocates nor locks.
pub(crate) fn note() {
    if Origin::of_this_shared_thread().is_some() || !sys::ARE_THREAD_MARKS_INHERITED {
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
}

pub(crate) fn count() -> u64 {
    COUNT.load(Ordering::Relaxed)
}
