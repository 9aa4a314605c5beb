//! The latest panics of shared tasks and threads, which belong to no test.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::origin::Origin;
use crate::util::panic::Panic;

const KEPT: usize = 16;

static LATEST: Mutex<VecDeque<SharedPanic>> = Mutex::new(VecDeque::new());
/// Changes only under the lock of `LATEST`. Every call through a proxy reads it, without that lock.
static COUNT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Debug)]
pub(crate) struct SharedPanic {
    pub panic: Panic,
    pub origin: Origin,
}

pub(crate) fn record(panic: &Panic, origin: Origin) {
    let mut latest = LATEST.lock();
    if latest.len() == KEPT {
        latest.pop_front();
    }
    latest.push_back(SharedPanic {
        panic: panic.clone(),
        origin,
    });
    COUNT.fetch_add(1, Ordering::Release);
}

/// Returns how many there have been.
#[inline]
pub(crate) fn count() -> u64 {
    COUNT.load(Ordering::Acquire)
}

/// Returns those that came after [`count`] had returned `earlier_count`, as far as they are kept.
pub(crate) fn since(earlier_count: u64) -> Vec<SharedPanic> {
    let latest = LATEST.lock();
    let new = (count() - earlier_count) as usize;
    let first = latest.len().saturating_sub(new);
    latest.range(first..).cloned().collect()
}
