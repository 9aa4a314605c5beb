//! The latest panics of shared tasks and threads, which belong to no test.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::sys;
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

/// What a shared thread descends from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Its tasks may be any shared manager's.
    SharedRuntime,
    /// The constructor of the shared manager with this number.
    Manager(u16),
}

impl Origin {
    pub fn new_manager() -> Self {
        static NEXT: AtomicU16 = AtomicU16::new(1);
        Self::Manager(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Marks this thread, and all that it starts from now on.
    pub fn mark_thread(self) {
        sys::set_thread_mark(match self {
            Self::SharedRuntime => 0,
            Self::Manager(number) => number,
        });
    }

    pub fn of_this_thread() -> Option<Self> {
        match sys::thread_mark()? {
            0 => Some(Self::SharedRuntime),
            number => Some(Self::Manager(number)),
        }
    }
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
