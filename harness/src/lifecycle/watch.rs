//! What the check's thread and its caller know of each other.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::coverage::Coverage;
use super::finding::{self, Finding};
use crate::process::{alarm, settings};
use crate::util::error::Error;

/// How long a call that is under way may go on once the caller has given up.
const LAST_CALL: Duration = Duration::from_millis(300);

pub(super) struct Watch {
    /// Whether the caller's test lets other session tests run in its process.
    pub has_neighbours: bool,
    /// It grows for as long as the check's thread is not blocked.
    beats: AtomicU64,
    is_blocked_elsewhere: AtomicBool,
    /// How long that thread may be blocked now, and what it means if it is blocked for longer.
    if_blocked: Mutex<(Duration, Finding)>,
    cancelled: SetOnce<()>,
    pub result: Mutex<Option<Result<Coverage, Error>>>,
}

/// Returns how long a call may take that has nothing to wait for.
pub(super) fn longest_call() -> Duration {
    settings::grace() * 10
}

/// Keeps the limit by tokio's clock, and by the real one too, as work that spins holds a paused clock still.
pub(super) async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let real_limit = limit.max(settings::grace());
    let limited = tokio::time::timeout(limit, work);
    alarm::within(Some(real_limit), limited).await?.ok()
}

impl Watch {
    pub fn new(has_neighbours: bool) -> Self {
        Self {
            has_neighbours,
            beats: AtomicU64::new(0),
            is_blocked_elsewhere: AtomicBool::new(false),
            if_blocked: Mutex::new((longest_call(), Finding::new(finding::BLOCKED))),
            cancelled: SetOnce::new(),
            result: Mutex::new(None),
        }
    }

    pub fn beat(&self) {
        if !self.is_blocked_elsewhere.load(Ordering::Relaxed) {
            self.beats.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits for another thread. If that is blocked, this one counts as blocked too.
    pub async fn without_beats(&self, other_thread: impl Future) {
        self.is_blocked_elsewhere.store(true, Ordering::Relaxed);
        other_thread.await;
        self.is_blocked_elsewhere.store(false, Ordering::Relaxed);
    }

    pub fn beats(&self) -> u64 {
        self.beats.load(Ordering::Relaxed)
    }

    pub fn expect_no_block(&self, limit: Duration, finding: Finding) {
        self.beat();
        *self.if_blocked.lock() = (limit, finding);
    }

    /// Returns the finding, if a block of that length is one.
    pub fn judge_block(&self, length: Duration) -> Option<Finding> {
        let (limit, finding) = &*self.if_blocked.lock();
        if length > *limit {
            Some(finding.clone())
        } else {
            None
        }
    }

    pub fn cancel(&self) {
        let _ = self.cancelled.set(());
    }

    /// Returns an error if the caller has given up.
    pub fn go_on(&self) -> Result<(), Error> {
        if self.cancelled.initialized() {
            return Err(Error::new("the lifecycle check was cancelled"));
        }
        Ok(())
    }

    /// Returns `None` if `work` takes longer than `limit`, or the caller gives up.
    pub async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.beat();
        let given_up = async {
            self.cancelled.wait().await;
            alarm::sleep(LAST_CALL).await;
        };
        match select(pin!(timeout(limit, work)), pin!(given_up)).await {
            Either::Left((output, _)) => output,
            Either::Right(_) => None,
        }
    }
}
