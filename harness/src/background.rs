//! The runtime and threads that belong to the process, and to no test.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::interpose::overlay;
use crate::{panic, wakers};

/// Work that need not be `Send` once it has started, and whose error is ready to print.
pub type Job<'a, T = ()> = Pin<Box<dyn Future<Output = Result<T, String>> + 'a>>;

thread_local! {
    static IN_RUNTIME: Cell<bool> = const { Cell::new(false) };
}

/// The process-long runtime, started on first use.
pub(crate) fn runtime() -> &'static Handle {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        Builder::new_multi_thread()
            // With one worker, a single task that blocks would stall every test that shares it.
            .worker_threads(thread::available_parallelism().map_or(2, |cores| cores.get().max(2)))
            .thread_name("session-test-shared")
            .on_thread_start(|| {
                overlay::shed();
                IN_RUNTIME.set(true);
            })
            .enable_all()
            .build()
            .expect("cannot start the shared runtime")
    });
    runtime.handle()
}

/// Whether this is one of the process-long runtime's own threads.
pub(crate) fn is_runtime_thread() -> bool {
    IN_RUNTIME.get()
}

/// Starts a thread that takes no clock, environment or directory from the test that needed it first.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    thread::Builder::new()
        .name(format!("session-test-{name}"))
        .spawn(|| {
            overlay::shed();
            work();
        })
        .expect("cannot start a thread; run fewer tests at once");
}

/// Runs a user's code on the process-long runtime, on a thread that can be left behind.
///
/// Whatever goes wrong comes back as a value: this thread's output may be captured by a test
/// that has long finished.
pub(crate) fn run<T: Send + 'static>(
    limit: Option<Duration>,
    job: impl FnOnce() -> Job<'static, T> + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    spawn("job", move || {
        let _entered = runtime().enter();
        let result = panic::catch(|| wakers::block_on(job()));
        let _ = sender.send(result.unwrap_or_else(|caught| Err(format!("it {}", caught.panic))));
    });
    let limit = limit.unwrap_or(Duration::MAX);
    receiver
        .recv_timeout(limit)
        .unwrap_or_else(|_| Err(format!("it timed out after {limit:?}")))
}
