//! Which buffer the running code logs to.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use super::buffer::LogBuffer;
use crate::process::origin::Origin;

/// What the tasks and threads of shared things have logged.
pub(crate) static SHARED: LazyLock<Arc<LogBuffer>> =
    LazyLock::new(|| Arc::new(LogBuffer::latest(100)));

static SHARED_LISTENERS: AtomicUsize = AtomicUsize::new(0);

/// Returns `None` outside any test, and `Some(None)` in one that does not capture its events.
type Finder = fn() -> Option<Option<Arc<LogBuffer>>>;

static FINDER: OnceLock<Finder> = OnceLock::new();

pub(crate) fn set_finder(finder: Finder) {
    FINDER.get_or_init(|| finder);
}

/// Whether some test has taken `Logs`.
pub(super) fn is_in_use() -> bool {
    FINDER.get().is_some()
}

pub(super) fn current() -> Option<Arc<LogBuffer>> {
    if let Some(of_test) = FINDER.get()?() {
        return of_test;
    }
    if SHARED_LISTENERS.load(Ordering::Relaxed) > 0 && Origin::of_this_shared_thread().is_some() {
        return Some(Arc::clone(&SHARED));
    }
    None
}

/// Events go to [`SHARED`] only while one of these exists.
pub(crate) struct SharedListener {
    /// How many it had before.
    pub earlier: usize,
}

impl SharedListener {
    pub fn new() -> Self {
        SHARED_LISTENERS.fetch_add(1, Ordering::Relaxed);
        Self {
            earlier: SHARED.total(),
        }
    }
}

impl Drop for SharedListener {
    fn drop(&mut self) {
        SHARED_LISTENERS.fetch_sub(1, Ordering::Relaxed);
    }
}
