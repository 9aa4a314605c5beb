//! Timers on real time, whatever has been done to tokio's clock, and with or without a runtime.

use std::collections::BTreeMap;
use std::future;
use std::pin::pin;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::background;

type Key = (Instant, u64);

static PENDING: Mutex<BTreeMap<Key, Waker>> = Mutex::new(BTreeMap::new());
static EARLIER: Condvar = Condvar::new();

/// Wakes a task at a set time, unless dropped or set again first.
#[derive(Debug, Default)]
pub(crate) struct Alarm(Option<Key>);

impl Alarm {
    pub fn set(&mut self, at: Instant, waker: &Waker) {
        static START: Once = Once::new();
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        START.call_once(|| background::spawn("alarm", ring));

        let key = (at, SERIAL.fetch_add(1, Ordering::Relaxed));
        drop(Self(self.0.replace(key)));
        let mut pending = PENDING.lock();
        pending.insert(key, waker.clone());
        if pending.keys().next() == Some(&key) {
            EARLIER.notify_one();
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // The waker is dropped after the lock, as it may own a task that owns another alarm.
        let _waker = self.0.and_then(|key| PENDING.lock().remove(&key));
    }
}

fn ring() {
    let mut pending = PENDING.lock();
    loop {
        match pending.first_entry() {
            None => EARLIER.wait(&mut pending),
            Some(first) if first.key().0 > Instant::now() => {
                let (at, _) = *first.key();
                EARLIER.wait_until(&mut pending, at);
            }
            Some(first) => {
                let waker = first.remove();
                MutexGuard::unlocked(&mut pending, || waker.wake());
            }
        }
    }
}

/// The future's output, or nothing if `limit` passes first.
pub(crate) async fn within<T>(
    limit: Option<Duration>,
    future: impl Future<Output = T>,
) -> Option<T> {
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
    let mut future = pin!(future);
    let mut alarm = Alarm::default();
    future::poll_fn(|cx| match (future.as_mut().poll(cx), deadline) {
        (Poll::Ready(output), _) => Poll::Ready(Some(output)),
        (Poll::Pending, None) => Poll::Pending,
        (Poll::Pending, Some(deadline)) if deadline <= Instant::now() => Poll::Ready(None),
        (Poll::Pending, Some(deadline)) => {
            alarm.set(deadline, cx.waker());
            Poll::Pending
        }
    })
    .await
}

pub(crate) async fn sleep(period: Duration) {
    within(Some(period), future::pending::<()>()).await;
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

    pub fn pause(&mut self) -> Duration {
        let longer = self.longest.min(self.next * 2);
        std::mem::replace(&mut self.next, longer)
    }
}
