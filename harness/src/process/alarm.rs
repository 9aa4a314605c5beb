//! Timers on real time. They ignore what a test has done to tokio's clock, and need no runtime.

use std::future;
use std::pin::pin;
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::{Either, select};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::background;
use crate::util::real_time;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct AlarmId {
    at: Instant,
    serial: u64,
}

struct Alarms {
    pending: BTreeMap<AlarmId, Waker>,
    next_serial: u64,
    has_thread: bool,
}

static ALARMS: Mutex<Alarms> = Mutex::new(Alarms {
    pending: BTreeMap::new(),
    next_serial: 0,
    has_thread: false,
});
static EARLIEST_CHANGED: Condvar = Condvar::new();

/// Wakes a task at a set time, unless it is dropped or set again first.
#[derive(Debug, Default)]
pub(crate) struct Alarm(Option<AlarmId>);

impl Alarm {
    /// The task may be woken early, and must then set the alarm again.
    pub fn set(&mut self, at: Instant, waker: &Waker) {
        self.cancel();
        let mut alarms = ALARMS.lock();
        if !alarms.has_thread {
            alarms.has_thread = background::spawn("alarm", wake_when_due).is_ok();
        }
        if !alarms.has_thread {
            // The task polls until the system has a thread to spare.
            drop(alarms);
            thread::sleep(Duration::from_millis(1));
            waker.wake_by_ref();
            return;
        }

        let id = AlarmId {
            at,
            serial: alarms.next_serial,
        };
        alarms.next_serial += 1;
        alarms.pending.insert(id, waker.clone());
        self.0 = Some(id);
        if alarms.pending.keys().next() == Some(&id) {
            EARLIEST_CHANGED.notify_one();
        }
    }

    fn cancel(&mut self) {
        if let Some(id) = self.0.take() {
            let waker = ALARMS.lock().pending.remove(&id);
            // Dropped outside the lock, because it may own a task that owns another alarm.
            drop(waker);
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn wake_when_due() {
    let mut alarms = ALARMS.lock();
    loop {
        let Some(&earliest) = alarms.pending.keys().next() else {
            EARLIEST_CHANGED.wait(&mut alarms);
            continue;
        };
        if earliest.at > real_time::now() {
            EARLIEST_CHANGED.wait_until(&mut alarms, earliest.at);
        } else if let Some(waker) = alarms.pending.remove(&earliest) {
            MutexGuard::unlocked(&mut alarms, || waker.wake());
        }
    }
}

pub(crate) async fn sleep(period: Duration) {
    let Some(deadline) = real_time::now().checked_add(period) else {
        return future::pending().await;
    };
    let mut alarm = Alarm::default();
    future::poll_fn(|cx| {
        if deadline <= real_time::now() {
            return Poll::Ready(());
        }
        alarm.set(deadline, cx.waker());
        Poll::Pending
    })
    .await;
}

/// Returns the future's output, or `None` if `limit` passes first.
pub(crate) async fn within<T>(
    limit: Option<Duration>,
    future: impl Future<Output = T>,
) -> Option<T> {
    let timer = sleep(limit.unwrap_or(Duration::MAX));
    match select(pin!(future), pin!(timer)).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// Waits for state that nobody announces, by checking it after growing pauses.
pub(crate) async fn poll_until(mut is_done: impl FnMut() -> bool) {
    let mut backoff = Backoff::POLLING;
    while !is_done() {
        sleep(backoff.next_pause()).await;
    }
}

/// Pauses that double in length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// For state that can only be polled.
    pub const POLLING: Self = Self::new(Duration::from_millis(1), Duration::from_millis(50));

    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            next: first,
            longest,
        }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.next;
        self.next = self.longest.min(pause * 2);
        pause
    }
}
