//! Waiting that needs no runtime.
//!
//! tokio's `Notify` would do for tasks, but hand-written futures would have to box and pin it.

use std::future;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use parking_lot::Mutex;

/// Those who wait for some state to change.
#[derive(Debug, Default)]
pub(crate) struct Wakers(Mutex<Vec<Waker>>);

impl Wakers {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Call this before looking at the state, so that no change falls between the two.
    pub fn register(&self, waker: &Waker) {
        let mut wakers = self.0.lock();
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
    }

    pub fn wake_all(&self) {
        let wakers = std::mem::take(&mut *self.0.lock());
        wakers.into_iter().for_each(Waker::wake);
    }

    pub fn poll_until(&self, cx: &Context<'_>, condition: impl FnOnce() -> bool) -> Poll<()> {
        self.register(cx.waker());
        if condition() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    pub fn until(&self, mut condition: impl FnMut() -> bool) -> impl Future<Output = ()> {
        future::poll_fn(move |cx| self.poll_until(cx, &mut condition))
    }
}

/// Runs a future on this thread without tokio's knowledge, so that it may block, or start a
/// runtime of its own as blocking clients do.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
