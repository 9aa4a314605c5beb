//! The runtime and the threads that belong to the process, and to no test.
//!
//! Those that run the user's code start outside libtest's output capture. Otherwise all that they print, their panics too,
//! would go to whichever test needed them first, and vanish when that has passed.

use std::cell::Cell;
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

use super::interpose::overlay;
use super::origin::Origin;
use crate::sys;
use crate::util::error::Error;
use crate::util::panic;
use once_cell::sync::OnceCell;

thread_local! {
    static IS_RUNTIME_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Returns the shared runtime, which is started on first use and lasts as long as the process.
pub(crate) fn runtime() -> Result<&'static Handle, Error> {
    static RUNTIME: OnceCell<Runtime> = OnceCell::new();
    let runtime = RUNTIME.get_or_try_init(|| uncaptured(start_runtime))?;
    Ok(runtime.handle())
}

fn start_runtime() -> Result<Runtime, Error> {
    // With one worker, a single task that blocks would stall every test that shares the runtime.
    let workers = thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(workers)
        .thread_name("session-test-shared")
        .enable_all();
    // A thread for `spawn_blocking` inherits its caller's capture, so it must serve no later one.
    builder.thread_keep_alive(Duration::ZERO);
    builder.on_thread_start(|| {
        overlay::leave();
        Origin::SharedRuntime.mark_thread();
        IS_RUNTIME_THREAD.set(true);
        #[cfg(feature = "tracing")]
        super::logs::route_shared_thread();
    });
    #[cfg(feature = "tracing")]
    builder.on_thread_unpark(super::logs::route_shared_thread);
    // tokio panics if it cannot start a worker.
    let cause = match panic::catch(|| builder.build()) {
        Ok(Ok(runtime)) => return Ok(runtime),
        Ok(Err(error)) => error.to_string(),
        Err(caught) => format!("tokio {}", caught.panic),
    };
    Err(Error::new(format_args!(
        "cannot start the shared runtime: {cause}; run fewer tests at once"
    )))
}

/// Whether this is one of the shared runtime's own threads.
pub(crate) fn is_runtime_thread() -> bool {
    IS_RUNTIME_THREAD.get()
}

/// Starts a thread that inherits no clock, environment, directory or origin from the calling test.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<Thread, Error> {
    spawn_boxed(name, Box::new(work))
}

/// Does what [`spawn`] does, for a thread that may print or start others that do.
pub(crate) fn spawn_uncaptured(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> Result<(), Error> {
    uncaptured(|| spawn(name, work)).map(drop)
}

/// The type is erased, so that std's `spawn` is compiled once.
fn spawn_boxed(name: &str, work: Box<dyn FnOnce() + Send>) -> Result<Thread, Error> {
    let builder = thread::Builder::new().name(format!("session-test-{name}"));
    let spawned = builder.spawn(|| {
        overlay::leave();
        Origin::unmark_thread();
        work();
    });
    match spawned {
        Ok(detached) => Ok(detached.thread().clone()),
        Err(error) => Err(Error::no_thread(error)),
    }
}

fn uncaptured<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    let mut work = Some(work);
    let mut result = None;
    let ran = sys::run_uncaptured(&mut || result = work.take().map(|work| work()));
    ran.map_err(Error::no_thread)?;
    result.unwrap_or_else(|| Err(Error::new("a thread of the harness panicked")))
}
