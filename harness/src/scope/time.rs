//! A test's time: its wall clock, and the state of its runtime's clock.
//!
//! The wall clock of a test that starts paused *follows* tokio's, so that a `sleep` moves both.
//! Cleanup steps need tokio's clock to run, or their timeouts would fire at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::process::real_reads;
use crate::util::future::spawn_marker_task;
use crate::util::real_time;
use crate::util::timebase::{self, Timebase};
use crate::util::tokio_clock;

/// When something happened in a test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    /// Real nanoseconds since the test began.
    pub elapsed: u64,
    /// The time by the test's clock, if that had started.
    pub time: Option<SystemTime>,
}

pub(crate) struct TestTime {
    started: Instant,
    started_at: SystemTime,
    clock: OnceLock<Arc<Timebase>>,
    real_reads_before: u64,
    /// Whether a plain thread of the test has been given the real time.
    has_real_read: AtomicBool,
    /// Whether `tokio.origin` is set. It spares other tests the lock.
    follows_tokio: AtomicBool,
    tokio: Mutex<TokioClock>,
}

#[derive(Default)]
struct TokioClock {
    runtime: Option<Handle>,
    /// The time by tokio's clock from which the wall clock counts.
    origin: Option<tokio::time::Instant>,
    /// How many cleanups in the middle of the test need real time.
    real_time_users: usize,
    /// When the clock was resumed for them, if it was paused.
    resumed_at: Option<tokio::time::Instant>,
}

impl TestTime {
    pub(super) fn new(started: Instant) -> Self {
        Self {
            started,
            started_at: real_time::wall(),
            clock: OnceLock::new(),
            real_reads_before: real_reads::count(),
            has_real_read: AtomicBool::new(false),
            follows_tokio: AtomicBool::new(false),
            tokio: Mutex::default(),
        }
    }

    pub(super) fn attach(&self, runtime: &Handle, starts_paused: bool) {
        let mut tokio = self.tokio.lock();
        tokio.runtime = Some(runtime.clone());
        if starts_paused {
            let _entered = runtime.enter();
            tokio.origin = Some(tokio::time::Instant::now());
            self.clock.get_or_init(|| Arc::new(Timebase::new()));
            self.follows_tokio.store(true, Ordering::SeqCst);
        }
    }

    pub(super) fn detach(&self) {
        self.tokio.lock().runtime = None;
    }

    pub fn has_clock(&self) -> bool {
        self.clock.get().is_some()
    }

    pub fn note_real_read(&self) {
        self.has_real_read.store(true, Ordering::SeqCst);
    }

    /// Returns what a failing test should be told of its clock.
    pub fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        let Some(clock) = self.clock.get() else {
            return warnings;
        };
        let has_real_read = self.has_real_read.load(Ordering::SeqCst)
            || real_reads::count() > self.real_reads_before;
        if has_real_read && clock.has_been_read() && !clock.is_real() {
            warnings.push(
                "two clocks were mixed: a task or thread that works for no test read the real time, beside \
                 this test's `Clock`; have it stamp in a tracked close or use, or call `clock.run()` and do \
                 not move the clock",
            );
        }
        if clock.has_tied() {
            warnings.push(
                "the test's clock stood still and was read more than once, so timestamps may tie; \
                 call `clock.run()` or `clock.auto_advance(step)`",
            );
        }
        warnings
    }

    /// Returns the test's wall clock, which starts when it is first asked for.
    pub fn clock(&self) -> &Arc<Timebase> {
        let clock = self.clock.get_or_init(|| Arc::new(Timebase::new()));
        self.follow_tokio();
        clock
    }

    /// Moves the wall clock of a test that started paused as far as tokio's clock has moved.
    #[inline]
    pub fn follow_tokio(&self) {
        if self.follows_tokio.load(Ordering::SeqCst) {
            self.catch_up_with_tokio();
        }
    }

    fn catch_up_with_tokio(&self) {
        let tokio = self.tokio.lock();
        if let Some(clock) = self.clock.get()
            && let Some(runtime) = &tokio.runtime
            && let Some(origin) = tokio.origin
        {
            let _entered = runtime.enter();
            let now = tokio.resumed_at.unwrap_or_else(tokio::time::Instant::now);
            clock.follow(now - origin);
        }
    }

    /// Returns the present. It neither starts the wall clock nor advances it.
    #[inline]
    pub fn stamp(&self) -> Stamp {
        let elapsed = real_time::since(self.started).as_nanos() as u64;
        let Some(clock) = self.clock.get() else {
            return Stamp {
                elapsed,
                time: None,
            };
        };
        self.follow_tokio();
        Stamp {
            elapsed,
            time: Some(timebase::to_system_time(clock.peek())),
        }
    }

    /// Returns the time by the wall clock if that had started, and else the real time.
    pub fn time_of(&self, stamp: Stamp) -> SystemTime {
        stamp
            .time
            .unwrap_or_else(|| self.started_at + Duration::from_nanos(stamp.elapsed))
    }

    /// The monotonic clock has jumped, and the runtime may be asleep until a time that has passed.
    pub fn wake_timers(&self, jump: Duration) {
        let Some(runtime) = self.tokio.lock().runtime.clone() else {
            return;
        };
        let _entered = runtime.enter();
        if tokio_clock::is_paused() {
            return;
        }
        // A new timer wakes it if that is the earliest, and yet is after the time that it last saw.
        if let Some(before_jump) = tokio::time::Instant::now().checked_sub(jump) {
            runtime.spawn(tokio::time::sleep_until(
                before_jump + Duration::from_millis(1),
            ));
        }
    }

    /// Lets tokio's clock run for the rest of the test.
    pub fn resume_tokio(&self) {
        let mut tokio = self.tokio.lock();
        tokio.resume();
        tokio.resumed_at = None;
    }

    /// Lets tokio's clock run until [`end_real_time`](Self::end_real_time). The wall clock does not
    /// follow it meanwhile, so the test's own times stay exact.
    pub(super) fn begin_real_time(&self) {
        let mut tokio = self.tokio.lock();
        tokio.real_time_users += 1;
        if let Some(now) = tokio.resume() {
            tokio.resumed_at = Some(now);
        }
    }

    pub(super) fn end_real_time(&self) {
        let mut tokio = self.tokio.lock();
        tokio.real_time_users -= 1;
        if tokio.real_time_users == 0 {
            tokio.pause_again();
        }
    }
}

impl TokioClock {
    /// Returns the time at which the clock was paused, or `None` if it was running.
    fn resume(&self) -> Option<tokio::time::Instant> {
        let _entered = self.runtime.as_ref()?.enter();
        if !tokio_clock::is_paused() {
            return None;
        }
        let now = tokio::time::Instant::now();
        tokio::time::resume();
        Some(now)
    }

    fn pause_again(&mut self) {
        let Some(resumed_at) = self.resumed_at.take() else {
            return;
        };
        let Some(runtime) = &self.runtime else { return };
        let _entered = runtime.enter();
        if !tokio_clock::is_paused() {
            tokio::time::pause();
        }
        if let Some(origin) = &mut self.origin {
            *origin += resumed_at.elapsed();
        }
        // The runtime may be asleep until its next timer. Once woken, it skips to that timer.
        spawn_marker_task(runtime);
    }
}
