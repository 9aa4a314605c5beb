//! The state of one test's wall clock. Reading it takes no lock, as the libc hooks do so.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

/// Nanoseconds since the Unix epoch.
pub(crate) type Nanos = i128;

pub(crate) const SECOND: Nanos = 1_000_000_000;

/// The time is `base + ticked + followed`. The last two only grow, so no change can undo a
/// concurrent one.
#[derive(Debug, Default)]
pub(crate) struct Timebase {
    base: Wide,
    ticked: AtomicU64,
    followed: AtomicU64,
    step: AtomicU64,
    writer: Mutex<()>,
}

impl Timebase {
    /// Frozen at the present, on a whole second.
    pub fn new() -> Self {
        let clock = Self::default();
        clock
            .base
            .store(to_nanos(SystemTime::now()).div_euclid(SECOND) * SECOND);
        clock
    }

    /// The time, without ticking.
    pub fn peek(&self) -> Nanos {
        self.at(self.ticked.load(SeqCst))
    }

    /// The time, one step after the last read.
    pub fn read(&self) -> Nanos {
        match self.step.load(SeqCst) {
            0 => self.peek(),
            step => {
                let tick = |ticked: u64| ticked.saturating_add(step);
                self.at(tick(self.ticked.update(SeqCst, SeqCst, tick)))
            }
        }
    }

    /// Whether ticks add up to the 584 years that can be counted, so that reads have stopped advancing.
    pub fn is_exhausted(&self) -> bool {
        self.ticked.load(SeqCst) == u64::MAX && self.step.load(SeqCst) > 0
    }

    /// Moves to the time that `to` gives for the present one. False if it gives none.
    pub fn change(&self, to: impl FnOnce(Nanos) -> Option<Nanos>) -> bool {
        let _writer = self.writer.lock();
        let now = self.peek();
        to(now)
            .map(|target| self.base.store(self.base.load() + target - now))
            .is_some()
    }

    pub fn set_step(&self, nanos: u64) {
        self.step.store(nanos, SeqCst);
    }

    /// Notes how far tokio's clock has moved since the test began.
    pub fn follow(&self, elapsed: Duration) {
        self.followed.fetch_max(
            u64::try_from(elapsed.as_nanos()).unwrap_or(u64::MAX),
            SeqCst,
        );
    }

    fn at(&self, ticked: u64) -> Nanos {
        self.base.load() + Nanos::from(ticked) + Nanos::from(self.followed.load(SeqCst))
    }
}

/// An atomic that is wide enough for nanoseconds over millennia, for one writer at a time.
///
/// The writer fills the copy that is not in use, and then switches. With a single copy, a reader
/// in a signal handler would wait for ever for the writer that it has interrupted.
#[derive(Debug, Default)]
struct Wide {
    version: AtomicU64,
    copies: [[AtomicU64; 2]; 2],
}

impl Wide {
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
    let distance = Duration::from_nanos_u128(nanos.unsigned_abs());
    if nanos < 0 {
        UNIX_EPOCH - distance
    } else {
        UNIX_EPOCH + distance
    }
}
