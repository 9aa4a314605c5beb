//! A test's tokio runtime.

use std::io;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, LocalOptions, Runtime};

use super::spec::{Flavor, Options};
use crate::process::background;
use crate::scope::Scope;
use crate::supervisor::{DrivenRuntime, Driver};
use crate::util::error::Error;
use crate::util::panic;

/// Keeps the runtime where a thread can reach it if the one that built it has blocked.
#[derive(Default)]
pub(super) struct TestRuntime {
    multi_thread: Mutex<Option<Runtime>>,
    /// The threads that drive it own it, and the last of them shuts it down.
    current_thread: OnceLock<Weak<Runtime>>,
}

/// Returns what is going to keep a runtime of this flavor running.
pub(super) fn first_driver(flavor: Flavor) -> Driver {
    match flavor {
        Flavor::CurrentThread => Driver::Worker {
            is_replaceable: true,
        },
        Flavor::Local => Driver::Worker {
            is_replaceable: false,
        },
        Flavor::MultiThread | Flavor::Shared => Driver::Elsewhere,
    }
}

impl TestRuntime {
    /// Builds the runtime, and attaches it to the scope. Returns it if the caller has to drive it.
    pub fn build(&self, scope: &Scope, options: &Options) -> Result<Option<DrivenRuntime>, Error> {
        if options.flavor == Flavor::Shared {
            scope.attach_runtime(background::runtime()?, false);
            return Ok(None);
        }
        // tokio panics if it cannot start a worker.
        let cause = match panic::catch(|| self.build_own(scope, options)) {
            Ok(Ok(driven)) => return Ok(driven),
            Ok(Err(error)) => error.to_string(),
            Err(caught) => {
                scope.parts.diagnostics.remove_panic(&caught.panic);
                format!("tokio {}", caught.panic)
            }
        };
        Err(Error::new(format_args!(
            "cannot build the test's runtime: {cause}; run fewer tests at once"
        )))
    }

    fn build_own(&self, scope: &Scope, options: &Options) -> io::Result<Option<DrivenRuntime>> {
        let mut builder = builder(scope, options);
        if options.flavor == Flavor::MultiThread {
            let runtime = builder.build()?;
            scope.attach_runtime(runtime.handle(), false);
            *self.multi_thread.lock() = Some(runtime);
            return Ok(None);
        }
        let driven = if options.flavor == Flavor::Local {
            DrivenRuntime::Local(builder.build_local(LocalOptions::default())?)
        } else {
            let runtime = Arc::new(builder.build()?);
            let _ = self.current_thread.set(Arc::downgrade(&runtime));
            DrivenRuntime::Sendable(runtime)
        };
        scope.attach_runtime(driven.handle(), options.start_paused);
        Ok(Some(driven))
    }

    /// Returns the runtime for a thread that is to drive it in place of the one that built it.
    pub fn take_over(&self) -> Option<DrivenRuntime> {
        let runtime = self.current_thread.get()?.upgrade()?;
        Some(DrivenRuntime::Sendable(runtime))
    }

    pub fn shut_down_if_multi_thread(&self, limit: Duration) {
        let runtime = self.multi_thread.lock().take();
        if let Some(runtime) = runtime {
            runtime.shutdown_timeout(limit);
        }
    }
}

fn builder(scope: &Scope, options: &Options) -> Builder {
    let mut builder = match options.flavor {
        Flavor::MultiThread => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    builder.enable_all();
    let test = scope.clone();
    builder.on_thread_start(move || test.adopt_thread());
    if options.start_paused {
        let test = scope.clone();
        builder
            .start_paused(true)
            .on_thread_unpark(move || test.parts.time.follow_tokio());
    }
    if let Some(workers) = options.worker_threads {
        builder.worker_threads(workers);
    }
    if let Some(name) = options.runtime_name {
        builder.name(name);
    }
    builder
}
