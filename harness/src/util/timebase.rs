//! The state of one test's wall clock. Reading it takes no lock, because the libc hooks read it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

/// Nanoseconds since the Unix epoch.
pub(crate) type Nanos = i128;

pub(crate) const SECOND: Nanos = 1_000_000_000;

/// The time is `base + auto_advanced + tokio_elapsed`. The last two only grow, so no change can
/// undo a concurrent one.
#[derive(Debug, Default)]
pub(crate) struct Timebase {
    base: AtomicNanos,
    /// The sum of the steps that reads have taken.
    auto_advanced: AtomicU64,
    /// How far tokio's paused clock has moved.
    tokio_elapsed: AtomicU64,
    step: AtomicU64,
    writer: Mutex<()>,
}

impl Timebase {
    /// Returns a clock that is frozen at the present, on a whole second.
    pub fn new() -> Self {
        let seconds = to_nanos(SystemTime::now()).div_euclid(SECOND);
        let clock = Self::default();
        clock.base.store(seconds * SECOND);
        clock
    }

    /// Returns the time, and takes no step.
    pub fn peek(&self) -> Nanos {
        self.at(self.auto_advanced.load(SeqCst))
    }

    /// Takes one step, and returns the time.
    pub fn read(&self) -> Nanos {
        let step = self.step.load(SeqCst);
        if step == 0 {
            return self.peek();
        }
        let add_step = |sum: u64| sum.saturating_add(step);
        let (Ok(before) | Err(before)) = self
            .auto_advanced
            .fetch_update(SeqCst, SeqCst, |sum| Some(add_step(sum)));
        self.at(add_step(before))
    }

    /// Whether reads have stopped advancing, because the steps add up to the 584 years that can be
    /// counted.
    pub fn is_exhausted(&self) -> bool {
        self.auto_advanced.load(SeqCst) == u64::MAX && self.step.load(SeqCst) > 0
    }

    /// Moves to the time that `to` returns for the present one. Returns false if that is `None`.
    pub fn change(&self, to: impl FnOnce(Nanos) -> Option<Nanos>) -> bool {
        let _writer = self.writer.lock();
        let now = self.peek();
        let Some(target) = to(now) else {
            return false;
        };
        self.base.store(self.base.load() + target - now);
        true
    }

    pub fn set_step(&self, nanos: u64) {
        self.step.store(nanos, SeqCst);
    }

    /// Notes how far tokio's clock has moved since the test began.
    pub fn follow(&self, elapsed: Duration) {
        let nanos = u64::try_from(elapsed.as_nanos()).unwrap_or(u64::MAX);
        self.tokio_elapsed.fetch_max(nanos, SeqCst);
    }

    fn at(&self, auto_advanced: u64) -> Nanos {
        let tokio_elapsed = self.tokio_elapsed.load(SeqCst);
        self.base.load() + Nanos::from(auto_advanced) + Nanos::from(tokio_elapsed)
    }
}

/// An atomic that is wide enough for nanoseconds over millennia, for one writer at a time.
///
/// The writer fills the copy that is not in use, and then switches. With a single copy, a reader
/// in a signal handler would wait for ever for the writer that it has interrupted.
#[derive(Debug, Default)]
struct AtomicNanos {
    version: AtomicU64,
    copies: [[AtomicU64; 2]; 2],
}

impl AtomicNanos {
    fn load(&self) -> Nanos {
        loop {
            let version = self.version.load(SeqCst);
            let [high, low] = &self.copies[version as usize % 2];
            let value = Nanos::from(high.load(SeqCst)) << 64 | Nanos::from(low.load(SeqCst));
            if self.version.load(SeqCst) == version {
                return value;
            }
        }
    }

    fn store(&self, value: Nanos) {
        let version = self.version.load(SeqCst) + 1;
        let [high, low] = &self.copies[version as usize % 2];
        high.store((value >> 64) as u64, SeqCst);
        low.store(value as u64, SeqCst);
        self.version.store(version, SeqCst);
    }
}

pub(crate) fn to_nanos(time: SystemTime) -> Nanos {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos().cast_signed(),
        Err(before) => -before.duration().as_nanos().cast_signed(),
    }
}

pub(crate) fn to_system_time(nanos: Nanos) -> SystemTime {
    let distance = super::duration::from_nanos(nanos.unsigned_abs());
    if nanos < 0 {
        UNIX_EPOCH - distance
    } else {
        UNIX_EPOCH + distance
    }
}
