//! What the systems have in common.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{fmt, panic};

use tokio::task::{self, JoinHandle};

/// An injected wall clock.
pub(crate) struct TimeSource(Box<dyn Fn() -> SystemTime + Send + Sync>);

impl TimeSource {
    pub(crate) fn new(now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self(Box::new(now))
    }

    pub(crate) fn read(&self) -> SystemTime {
        (self.0)()
    }
}

impl fmt::Debug for TimeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TimeSource")
    }
}

/// Locks whether poisoned or not, so that one caller's panic does not fail all later ones.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs blocking work off the runtime's threads.
pub(crate) async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(task::spawn_blocking(work)).await
}

/// Waits for a task that nobody aborts, and carries its panic on.
pub(crate) async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await.map_err(task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(payload)) => panic::resume_unwind(payload),
        // Cancelled, so the runtime is shutting down and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}
