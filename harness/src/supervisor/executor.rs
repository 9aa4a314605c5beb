//! The ways in which a worker runs a future: on a runtime, or beside one.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::task::{ArcWake, waker_ref};
use tokio::runtime::{Handle, LocalRuntime, Runtime};
use tokio::sync::Notify;

use crate::util::future::block_on;

/// A runtime that runs only while a thread drives it.
pub(crate) enum DrivenRuntime {
    /// It is shared, so that another thread can drive it in place of one that is blocked.
    Sendable(Arc<Runtime>),
    Local(Box<LocalRuntime>),
}

impl DrivenRuntime {
    pub fn handle(&self) -> &Handle {
        match self {
            Self::Sendable(runtime) => runtime.handle(),
            Self::Local(runtime) => runtime.handle(),
        }
    }

    /// Does nothing if another thread still holds the runtime, and will shut it down in turn.
    pub fn shut_down(self, limit: Duration) {
        match self {
            Self::Sendable(shared) => {
                if let Some(runtime) = Arc::into_inner(shared) {
                    runtime.shutdown_timeout(limit);
                }
            }
            Self::Local(runtime) => runtime.shutdown_timeout(limit),
        }
    }
}

/// How a thread waits for a future. In each case the thread has entered a runtime.
#[derive(Clone, Copy)]
pub(crate) enum Executor<'a> {
    /// It drives the runtime meanwhile.
    Driving(&'a DrivenRuntime),
    /// It waits inside a runtime that has threads of its own.
    Within(&'a Handle),
    /// It waits outside a runtime that other threads drive. Blocking clients work here.
    Beside,
}

impl Executor<'_> {
    pub fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        let mut output = None;
        // The type is erased, so that tokio's `block_on` is compiled once.
        self.block_on_erased(pin!(async { output = Some(future.await) }));
        output.expect("`block_on` returns only when the future has finished")
    }

    fn block_on_erased(self, future: Pin<&mut dyn Future<Output = ()>>) {
        match self {
            Self::Driving(DrivenRuntime::Sendable(runtime)) => runtime.block_on(future),
            Self::Driving(DrivenRuntime::Local(runtime)) => runtime.block_on(future),
            Self::Within(handle) => handle.block_on(future),
            Self::Beside => block_on(future),
        }
    }

    /// Polls the future outside the runtime's `block_on`, and drives the runtime only in between.
    ///
    /// So the future may use a blocking client, and if it blocks for good, it does not take the
    /// runtime with it.
    pub fn poll_outside_runtime<T>(self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        let wake_up = Arc::new(WakeUp(Notify::new()));
        let waker = waker_ref(&wake_up);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            self.block_on(async {
                // Tasks get a turn even if the future has woken itself.
                tokio::task::yield_now().await;
                wake_up.0.notified().await;
            });
        }
    }
}

/// A waker whose wake-up can be awaited.
struct WakeUp(Notify);

impl ArcWake for WakeUp {
    fn wake_by_ref(this: &Arc<Self>) {
        this.0.notify_one();
    }
}
