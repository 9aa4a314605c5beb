//! The state of one test's wall clock. Reading it takes no lock, because the libc hooks read it.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use super::real_time;

/// Nanoseconds since the Unix epoch.
pub(crate) type Nanos = i128;

pub(crate) const SECOND: Nanos = 1_000_000_000;

/// The time is `base + auto_advanced + tokio_elapsed`, and once it runs, the real time since `anchor`
/// too. All but the first only grow, so no change can undo a concurrent one.
#[derive(Debug, Default)]
pub(crate) struct Timebase {
    base: AtomicNanos,
    /// The sum of the steps that reads have taken.
    auto_advanced: AtomicU64,
    /// How far tokio's paused clock has moved.
    tokio_elapsed: AtomicU64,
    step: AtomicU64,
    /// The real time for which `base` stands. It does not change once the clock runs.
    anchor: AtomicNanos,
    is_running: AtomicBool,
    /// The low bits of what the latest read has returned, or zero.
    last_read: AtomicU64,
    has_tied: AtomicBool,
    writer: Mutex<()>,
}

impl Timebase {
    /// Returns a clock that is frozen at the present, on a whole second.
    pub fn new() -> Self {
        let seconds = to_nanos(real_time::wall()).div_euclid(SECOND);
        let clock = Self::default();
        clock.base.store(seconds * SECOND);
        clock.anchor.store(seconds * SECOND);
        clock
    }

    /// Returns the time, and takes no step.
    pub fn peek(&self) -> Nanos {
        self.at(self.auto_advanced.load(SeqCst))
    }

    /// Takes one step, and returns the time.
    pub fn read(&self) -> Nanos {
        let now = self.step_and_peek();
        let bits = (now as u64) << 1 | 1;
        if self.last_read.swap(bits, SeqCst) == bits && !self.is_running.load(SeqCst) {
            self.has_tied.store(true, SeqCst);
        }
        now
    }

    pub fn has_been_read(&self) -> bool {
        self.last_read.load(SeqCst) != 0
    }

    /// Whether two reads have returned one time, as the clock stood still.
    pub fn has_tied(&self) -> bool {
        self.has_tied.load(SeqCst)
    }

    /// Whether it runs, and has never been moved.
    pub fn is_real(&self) -> bool {
        let is_moved = self.base.load() != self.anchor.load()
            || self.auto_advanced.load(SeqCst) > 0
            || self.tokio_elapsed.load(SeqCst) > 0;
        self.is_running.load(SeqCst) && !is_moved
    }

    pub fn run(&self) {
        let _writer = self.writer.lock();
        self.is_running.store(true, SeqCst);
    }

    /// Says that the time has just been set, so that it runs on from there.
    pub fn anchor_now(&self) {
        let _writer = self.writer.lock();
        if !self.is_running.load(SeqCst) {
            self.anchor.store(to_nanos(real_time::wall()));
        }
    }

    fn step_and_peek(&self) -> Nanos {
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
        let mut now = self.base.load() + Nanos::from(auto_advanced) + Nanos::from(tokio_elapsed);
        if self.is_running.load(SeqCst) {
            now += to_nanos(real_time::wall()) - self.anchor.load();
        }
        now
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
