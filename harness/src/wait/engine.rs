//! The loop that every wait shares: check, sleep until something may have changed, check again.

use std::fmt;
use std::panic::Location;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::WaitError;
use super::watcher::{Following, Subscription};
use crate::alarm::{Alarm, Backoff};
use crate::paused::{self, Standstill, Stepper};
use crate::scope::{Doing, Scope};
use crate::{settings, wakers};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// Backs up the events, which some file systems never send.
const RECHECK: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_millis(500));
/// The real time between two steps of a paused clock, in which the tasks that it woke can run.
const STEP_PAUSE: Duration = Duration::from_millis(1);

/// What a [`Wait`] waits for. Only this crate implements it.
pub trait Condition: Probe {}

impl<P: Probe> Condition for P {}

pub trait Probe {
    type Output;

    /// `due` is false when the wait was polled for some other reason than its timer.
    fn check(&mut self, cx: &mut Context<'_>, due: bool) -> Check<Self::Output>;

    /// Completes "waiting for …".
    fn subject(&self) -> String;

    fn last_seen(&self) -> String;

    /// The path whose changes call for a new check.
    fn path(&self) -> Option<&Path> {
        None
    }
}

#[derive(Debug)]
pub enum Check<T> {
    Met(T),
    NotYet,
    /// Waiting cannot help, for this reason.
    Hopeless(String),
}

/// A wait for something to come about. Await it, or call [`blocking`](Self::blocking).
///
/// It runs on real time, holds a paused tokio clock still, and needs neither a runtime nor
/// `#[session_test]`. Dropping it cancels it.
#[must_use = "a wait does nothing until it is awaited, or `.blocking()` is called"]
pub struct Wait<C> {
    condition: C,
    pacing: Pacing,
}

struct Pacing {
    timeout: Duration,
    step: Option<Duration>,
    caller: &'static Location<'static>,
    running: Option<Running>,
}

struct Running {
    limit: Option<Duration>,
    started: Instant,
    next_check: Instant,
    polling: Backoff,
    recheck: Backoff,
    alarm: Alarm,
    subscription: Subscription,
    standstill: Option<Arc<Standstill>>,
    stepper: Stepper,
    _doing: Option<Doing>,
}

impl<C: Condition> Wait<C> {
    #[track_caller]
    pub(crate) fn new(condition: C) -> Self {
        Self {
            condition,
            pacing: Pacing {
                timeout: DEFAULT_TIMEOUT,
                step: None,
                caller: Location::caller(),
                running: None,
            },
        }
    }

    pub(crate) fn map<D>(self, change: impl FnOnce(C) -> D) -> Wait<D> {
        Wait {
            condition: change(self.condition),
            pacing: self.pacing,
        }
    }

    /// Gives up after this much real time. The default is 5 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.pacing.timeout = timeout;
        self
    }

    /// Moves a paused tokio clock by `step` about once a millisecond while waiting, for code that
    /// sleeps before it acts. It has no effect on a clock that is running.
    pub fn advancing(mut self, step: Duration) -> Self {
        self.pacing.step = Some(step);
        self
    }

    /// Waits on this thread, for a sync test or a plain thread.
    ///
    /// # Errors
    ///
    /// As when awaited: if the time runs out, or waiting cannot help.
    pub fn blocking(self) -> Result<C::Output, WaitError> {
        wakers::block_on(self)
    }
}

impl<C: Condition> Future for Wait<C> {
    type Output = Result<C::Output, WaitError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { condition, pacing } = self.get_mut();
        let result = std::task::ready!(pacing.poll(condition, cx));
        pacing.running = None;
        Poll::Ready(result)
    }
}

/// No condition is ever pinned: one that runs a future boxes it.
impl<C> Unpin for Wait<C> {}

impl Pacing {
    fn poll<T>(
        &mut self,
        probe: &mut dyn Probe<Output = T>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<T, WaitError>> {
        let caller = self.caller;
        let failed = |probe: &dyn Probe<Output = T>, cause| {
            Poll::Ready(Err(WaitError::failed(&probe.subject(), caller, cause)))
        };
        let settings = match settings::get() {
            Ok(settings) => settings,
            Err(error) => return failed(probe, error.to_string()),
        };
        // Read before the check, so that no wait times out without a look after its deadline.
        let now = Instant::now();
        let due = self
            .running
            .as_ref()
            .is_none_or(|running| running.next_check <= now);
        let mut rounds = 0..8;
        let (running, is_watched) = loop {
            match probe.check(cx, due) {
                Check::Met(output) => return Poll::Ready(Ok(output)),
                Check::Hopeless(cause) => return failed(probe, cause),
                Check::NotYet => {}
            }
            let start = || {
                Running::new(settings.limit(self.timeout), now, || {
                    format!("{} (at {caller})", probe.subject())
                })
            };
            let running = self.running.get_or_insert_with(start);
            match probe
                .path()
                .map(|path| running.subscription.follow(path, cx.waker()))
            {
                // What changed before the new watch was in place has sent no event.
                Some(Following::Anew) if rounds.next().is_some() => {}
                following => break (running, following == Some(Following::Still)),
            }
        };

        let is_paused = paused::is_paused();
        let deadline = running.limit.map(|limit| running.started + limit);
        if let Some(limit) = running.limit.filter(|_| deadline <= Some(now)) {
            let held_still = is_paused && self.step.is_none();
            return Poll::Ready(Err(WaitError::timed_out(
                &probe.subject(),
                caller,
                limit,
                &probe.last_seen(),
                held_still,
            )));
        }
        if is_paused {
            running.standstill.get_or_insert_with(Standstill::hold);
        }
        if due {
            let pause = match self.step.filter(|_| is_paused) {
                Some(step) => {
                    running.stepper.step(step);
                    // The tasks that this wakes may read an intercepted clock, which cannot ask tokio.
                    Scope::current().inspect(Scope::follow_tokio);
                    STEP_PAUSE
                }
                None if is_watched => running.recheck.pause(),
                None => running.polling.pause(),
            };
            running.next_check = deadline.map_or(now + pause, |deadline| deadline.min(now + pause));
        }
        running.alarm.set(running.next_check, cx.waker());
        Poll::Pending
    }
}

impl Running {
    fn new(limit: Option<Duration>, now: Instant, describe: impl FnOnce() -> String) -> Self {
        Self {
            limit,
            started: now,
            next_check: now,
            polling: Backoff::POLLING,
            recheck: RECHECK,
            alarm: Alarm::default(),
            subscription: Subscription::default(),
            standstill: None,
            stepper: Stepper::default(),
            _doing: Scope::current().map(|scope| scope.doing(describe())),
        }
    }
}

impl<C: Condition> fmt::Debug for Wait<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait")
            .field("for", &self.condition.subject())
            .field("timeout", &self.pacing.timeout)
            .finish()
    }
}
