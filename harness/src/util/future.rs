//! Ways to wait that need no runtime.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use futures_util::future::LocalBoxFuture;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::sync::futures::OwnedNotified;
use tokio::task::JoinHandle;

/// Work whose error is ready to print. It need not be `Send`, so it stays on the thread that
/// made it.
pub type Job<'a, T = ()> = LocalBoxFuture<'a, Result<T, String>>;

/// Waits until `condition` holds. Whoever may make it hold calls `changed.notify_waiters()`.
pub(crate) async fn until(changed: &Notify, mut condition: impl FnMut() -> bool) {
    loop {
        // Created first, so that it sees a change that comes just after the check.
        let notified = changed.notified();
        if condition() {
            return;
        }
        notified.await;
    }
}

/// Does the job of [`until`] for a future that is written by hand.
#[derive(Debug, Default)]
pub(crate) struct Listener(Option<Pin<Box<OwnedNotified>>>);

impl Listener {
    /// Has the task woken at the next `changed.notify_waiters()`. Call it before the check.
    pub fn listen(&mut self, changed: &Arc<Notify>, cx: &mut Context<'_>) {
        let notified = self
            .0
            .insert(Box::pin(Arc::clone(changed).notified_owned()));
        if notified.as_mut().poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
    }
}

/// Runs a future on this thread.
///
/// The `block_on` of tokio and of futures both panic when they are nested. This one is called from
/// inside tasks, and the future that it runs may start a runtime, as blocking clients do.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut context = Context::from_waker(&waker);
    // A surrounding task cannot yield meanwhile, so its budget would never be refilled.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut context) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// Spawns a task that ends once the runtime has run all that was ready or due.
pub(crate) fn spawn_marker_task(runtime: &Handle) -> JoinHandle<()> {
    runtime.spawn(tokio::task::yield_now())
}
