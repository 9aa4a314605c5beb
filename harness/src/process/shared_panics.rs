//! The latest panics of tasks on the shared runtime, which belong to no test.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::util::panic::Panic;

const KEPT: usize = 16;

static LATEST: Mutex<VecDeque<Panic>> = Mutex::new(VecDeque::new());
/// Changes only under the lock of `LATEST`. Every call through a proxy reads it, without that lock.
static COUNT: AtomicU64 = AtomicU64::new(0);

pub(crate) fn record(panic: &Panic) {
    let mut latest = LATEST.lock();
    if latest.len() == KEPT {
        latest.pop_front();
    }
    latest.push_back(panic.clone());
    COUNT.fetch_add(1, Ordering::Release);
}

/// Returns how many there have been.
#[inline]
pub(crate) fn count() -> u64 {
    COUNT.load(Ordering::Acquire)
}

/// Returns those that came after [`count`] had returned `earlier_count`, as far as they are kept.
pub(crate) fn since(earlier_count: u64) -> Vec<Panic> {
    let latest = LATEST.lock();
    let new = (count() - earlier_count) as usize;
    let first = latest.len().saturating_sub(new);
    latest.range(first..).cloned().collect()
}
