//! The runtime and the threads that belong to the process, and to no test.

use std::cell::Cell;
use std::sync::OnceLock;
use std::thread;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};

use super::interpose::overlay;
use crate::util::error::Error;
use crate::util::panic;

thread_local! {
    static IS_RUNTIME_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Returns the shared runtime, which is started on first use and lasts as long as the process.
pub(crate) fn runtime() -> Result<&'static Handle, Error> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());

    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime.handle());
    }
    let _starting = STARTING.lock();
    if RUNTIME.get().is_none() {
        let _ = RUNTIME.set(start_runtime()?);
    }
    Ok(RUNTIME.wait().handle())
}

fn start_runtime() -> Result<Runtime, Error> {
    // With one worker, a single task that blocks would stall every test that shares the runtime.
    let workers = thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(workers)
        .thread_name("session-test-shared")
        .enable_all();
    builder.on_thread_start(|| {
        overlay::leave();
        IS_RUNTIME_THREAD.set(true);
    });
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

/// Starts a thread that inherits no clock, environment or directory from the calling test.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let spawned = thread::Builder::new()
        .name(format!("session-test-{name}"))
        .spawn(|| {
            overlay::leave();
            work();
        });
    match spawned {
        Ok(_detached) => Ok(()),
        Err(error) => Err(Error::no_thread(&error)),
    }
}
