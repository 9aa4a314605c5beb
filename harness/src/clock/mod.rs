//! A wall clock for each test.

mod rfc3339;

use std::fmt;
use std::time::{Duration, SystemTime};

use crate::error::{BoxError, Error};
use crate::scope::{Fixture, Scope};
use crate::text;
use crate::timebase::{self, Nanos};

const OUT_OF_RANGE: &str = "the clock would overflow: it can only show the years 0000 to 9999";

/// The test's own wall clock. It starts frozen at the present, on a whole second.
///
/// Hand it to the code under test with [`as_fn`](Self::as_fn), or build that code on [`now`].
/// Moving it does not move tokio's clock. Under `start_paused` it follows tokio's, so there a
/// `sleep` moves both.
///
/// ```test_harness
/// use std::time::Duration;
/// use session_test::prelude::*;
///
/// #[session_test]
/// fn a_month_passes(clock: Clock) {
///     clock.set_rfc3339("2030-01-01T00:00:00Z").unwrap();
///     clock.advance(Duration::from_hours(31 * 24));
///     assert_eq!(clock.rfc3339(), "2030-02-01T00:00:00Z");
/// }
/// ```
#[derive(Clone)]
pub struct Clock(Scope);

/// The time by the calling test's [`Clock`], or the real time outside of any test.
///
/// A manager that all tests share, if it is built on this, gives each test its own time.
#[must_use]
pub fn now() -> SystemTime {
    Scope::current().map_or_else(SystemTime::now, |scope| Clock(scope).now())
}

impl Fixture for Clock {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        scope.timebase();
        Ok(Self(scope.clone()))
    }
}

impl Clock {
    /// Reads the clock.
    ///
    /// # Panics
    ///
    /// As every read does, if [`auto_advance`](Self::auto_advance) has made the clock overflow.
    #[must_use]
    #[track_caller]
    pub fn now(&self) -> SystemTime {
        timebase::to_system_time(self.read())
    }

    /// Reads the clock, in UTC, as in `2030-01-31T12:00:00Z`. A fraction is shown if there is one.
    #[must_use]
    #[track_caller]
    pub fn rfc3339(&self) -> String {
        rfc3339::format(self.read())
    }

    /// Reads the clock, as milliseconds since 1970.
    #[must_use]
    #[track_caller]
    pub fn unix_millis(&self) -> i64 {
        self.read().div_euclid(1_000_000) as i64
    }

    /// [`now`](Self::now) as a plain closure, for code that does not depend on this crate.
    pub fn as_fn(&self) -> impl Fn() -> SystemTime + Clone + Send + Sync + use<> {
        let clock = self.clone();
        move || clock.now()
    }

    /// Moves the clock forward.
    ///
    /// # Panics
    ///
    /// If that would take it past the year 9999.
    #[track_caller]
    pub fn advance(&self, by: Duration) {
        assert!(
            self.change(|now| now + by.as_nanos().cast_signed()),
            "cannot advance by {by:?}: {OUT_OF_RANGE}"
        );
    }

    /// Sets the clock, forward or back. The time types of chrono, time and jiff convert.
    ///
    /// # Panics
    ///
    /// If the time is outside the years 0000 to 9999.
    #[track_caller]
    pub fn set(&self, time: impl TryInto<SystemTime, Error: fmt::Display>) {
        let time = match time.try_into() {
            Ok(time) => time,
            Err(error) => panic!("cannot set the clock: {error}"),
        };
        assert!(
            self.change(|_| timebase::to_nanos(time)),
            "cannot set the clock to {time:?}: {OUT_OF_RANGE}"
        );
    }

    /// Sets the clock from a timestamp such as `2030-01-31T12:00:00+01:00`.
    ///
    /// # Errors
    ///
    /// If the text is not such a timestamp. The clock is then as it was.
    pub fn set_rfc3339(&self, text: &str) -> Result<(), Error> {
        let shown = text::line(text, 80);
        let time = rfc3339::parse(text).map_err(|flaw| {
            Error::new(format_args!(
                "\"{shown}\" is not an RFC 3339 timestamp: it {flaw}; write it like 2030-01-31T12:00:00Z"
            ))
        })?;
        self.change(|_| time).then_some(()).ok_or_else(|| {
            Error::new(format_args!(
                "cannot set the clock to {shown}: {OUT_OF_RANGE}"
            ))
        })
    }

    /// Makes each read one `step` later than the one before, so that no two timestamps tie.
    /// A step of zero freezes the clock again.
    ///
    /// # Panics
    ///
    /// If the step is longer than a century.
    #[track_caller]
    pub fn auto_advance(&self, step: Duration) {
        assert!(
            step <= Duration::from_hours(24 * 366 * 100),
            "a step of {step:?} would overflow the clock; use at most a century"
        );
        self.0.timebase().set_step(step.as_nanos() as u64);
    }

    /// Makes `SystemTime::now()`, and with it chrono, time and jiff, read this clock in every task
    /// and thread of this test. The monotonic clock stays real.
    ///
    /// # Panics
    ///
    /// If the binary lacks [`interpose!()`](crate::interpose!), or the test runs on the shared runtime.
    #[cfg(feature = "interpose")]
    #[track_caller]
    pub fn intercept(&self) {
        match crate::env::overlay(&self.0, "`Clock::intercept`") {
            Ok(overlay) => overlay.intercept(self.0.timebase()),
            Err(error) => self.0.fail(crate::report::Fault::Harness(error)),
        }
    }

    #[track_caller]
    fn read(&self) -> Nanos {
        let timebase = self.0.timebase();
        let now = timebase.read();
        assert!(
            rfc3339::RANGE.contains(&now) && !timebase.is_exhausted(),
            "the clock has advanced itself so far that it overflows"
        );
        now
    }

    fn change(&self, to: impl FnOnce(Nanos) -> Nanos) -> bool {
        self.0
            .timebase()
            .change(|now| Some(to(now)).filter(|time| rfc3339::RANGE.contains(time)))
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let now = self
            .0
            .timebase()
            .peek()
            .clamp(*rfc3339::RANGE.start(), *rfc3339::RANGE.end());
        f.debug_tuple("Clock")
            .field(&format_args!("{}", rfc3339::format(now)))
            .finish()
    }
}
