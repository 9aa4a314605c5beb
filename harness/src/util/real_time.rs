//! The clocks as the system has them. On a test's threads, `Instant::now` may be ahead of that.
//!
//! The harness compares times from different threads, so it reads the clock only here.

use std::cell::Cell;
use std::time::{Duration, Instant, SystemTime};

thread_local! {
    /// Tells the hook for `clock_gettime` to leave the time as it is.
    pub(crate) static IS_WANTED: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(crate) fn now() -> Instant {
    if !cfg!(feature = "interpose") {
        return Instant::now();
    }
    IS_WANTED.set(true);
    let now = Instant::now();
    IS_WANTED.set(false);
    now
}

#[inline]
pub(crate) fn since(earlier: Instant) -> Duration {
    now().saturating_duration_since(earlier)
}

/// The hook itself calls this, perhaps in a signal handler that has interrupted [`now`].
pub(crate) fn wall() -> SystemTime {
    let was_wanted = IS_WANTED.replace(true);
    let now = SystemTime::now();
    IS_WANTED.set(was_wanted);
    now
}
