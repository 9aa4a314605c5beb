//! The state of one test's wall clock. Reading it takes no lock, as the libc hooks do so.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

/// Nanoseconds since the Unix epoch.
pub(crate) type Nanos = i128;

pub(crate) const SECOND: Nanos = 1_000_000_000;

/// The time is `era + offset + followed`.
///
/// No atomic is wide enough for nanoseconds over millennia. So `era` changes only when `offset`
/// cannot span the jump, and every other change is one atomic write.
#[derive(Debug)]
pub(crate) struct Timebase {
    era_seconds: AtomicI64,
    offset: AtomicI64,
    followed: AtomicU64,
    step: AtomicI64,
    writer: Mutex<()>,
}

impl Timebase {
    /// Frozen at the present, on a whole second.
    pub fn new() -> Self {
        Self {
            era_seconds: AtomicI64::new(to_nanos(SystemTime::now()).div_euclid(SECOND) as i64),
            offset: AtomicI64::new(0),
            followed: AtomicU64::new(0),
            step: AtomicI64::new(0),
            writer: Mutex::new(()),
        }
    }

    /// The time, without ticking.
    pub fn peek(&self) -> Nanos {
        self.at(self.offset.load(SeqCst))
    }

    /// The time, one step after the last read.
    pub fn read(&self) -> Nanos {
        match self.step.load(SeqCst) {
            0 => self.peek(),
            step => {
                let tick = |offset: i64| offset.saturating_add(step);
                self.at(tick(self.offset.update(SeqCst, SeqCst, tick)))
            }
        }
    }

    /// Whether ticks have used up the offset, so that reads have stopped advancing.
    pub fn is_exhausted(&self) -> bool {
        self.offset.load(SeqCst) == i64::MAX
    }

    /// Moves to the time that `to` gives for the present one. False if it gives none.
    pub fn change(&self, to: impl FnOnce(Nanos) -> Option<Nanos>) -> bool {
        const CENTURY: Nanos = 100 * 365 * 86_400 * SECOND;
        let _writer = self.writer.lock();
        let offset = self.offset.load(SeqCst);
        let now = self.at(offset);
        let Some(mut jump) = to(now).map(|target| target - now) else { return false };
        if (Nanos::from(offset) + jump).abs() > CENTURY {
            let seconds = (Nanos::from(offset) + jump) / SECOND;
            self.era_seconds.fetch_add(seconds as i64, SeqCst);
            jump -= seconds * SECOND;
        }
        // Added, not stored, so that a concurrent tick is kept.
        self.offset.fetch_add(jump as i64, SeqCst);
        true
    }

    pub fn set_step(&self, nanos: i64) {
        self.step.store(nanos, SeqCst);
    }

    /// Notes how far tokio's clock has moved since the test began.
    pub fn follow(&self, elapsed: Duration) {
        self.followed.fetch_max(u64::try_from(elapsed.as_nanos()).unwrap_or(u64::MAX), SeqCst);
    }

    fn at(&self, offset: i64) -> Nanos {
        Nanos::from(self.era_seconds.load(SeqCst)) * SECOND
            + Nanos::from(offset)
            + Nanos::from(self.followed.load(SeqCst))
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
    if nanos < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance }
}
