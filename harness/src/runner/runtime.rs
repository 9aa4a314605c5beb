//! A test's tokio runtime.

use std::fmt::Display;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::runtime::{Builder, LocalOptions, Runtime};

use super::spec::{Flavor, Options};
use crate::process::{background, settings};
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
        let mut builder = builder(scope, options);
        let driven = match options.flavor {
            Flavor::CurrentThread => self.build_current_thread(&mut builder)?,
            Flavor::Local => build_local(&mut builder)?,
            Flavor::MultiThread => {
                return self.build_multi_thread(scope, &mut builder).map(|()| None);
            }
            Flavor::Shared => {
                scope.attach_runtime(background::runtime()?, false);
                return Ok(None);
            }
        };
        scope.attach_runtime(driven.handle(), options.start_paused);
        Ok(Some(driven))
    }

    fn build_multi_thread(&self, scope: &Scope, builder: &mut Builder) -> Result<(), Error> {
        // tokio panics if it cannot start a worker.
        let built = panic::catch(|| builder.build())
            .map_err(|caught| cannot_build(format!("tokio {}", caught.panic)))?;
        let runtime = built.map_err(cannot_build)?;
        scope.attach_runtime(runtime.handle(), false);
        *self.multi_thread.lock() = Some(runtime);
        Ok(())
    }

    fn build_current_thread(&self, builder: &mut Builder) -> Result<DrivenRuntime, Error> {
        let runtime = builder.build().map(Arc::new).map_err(cannot_build)?;
        let _ = self.current_thread.set(Arc::downgrade(&runtime));
        Ok(DrivenRuntime::Sendable(runtime))
    }

    /// Returns the runtime for a thread that is to drive it in place of the one that built it.
    pub fn take_over(&self) -> Option<DrivenRuntime> {
        let runtime = self.current_thread.get()?.upgrade()?;
        Some(DrivenRuntime::Sendable(runtime))
    }

    pub fn shut_down_if_multi_thread(&self) {
        let runtime = self.multi_thread.lock().take();
        if let Some(runtime) = runtime {
            runtime.shutdown_timeout(settings::grace());
        }
    }
}

fn build_local(builder: &mut Builder) -> Result<DrivenRuntime, Error> {
    let runtime = builder
        .build_local(LocalOptions::default())
        .map_err(cannot_build)?;
    Ok(DrivenRuntime::Local(Box::new(runtime)))
}

fn cannot_build(cause: impl Display) -> Error {
    Error::new(format_args!(
        "cannot build the test's runtime: {cause}; run fewer tests at once"
    ))
}

fn builder(scope: &Scope, options: &Options) -> Builder {
    let mut builder = match options.flavor {
        Flavor::MultiThread => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    builder.enable_all();
    let test = scope.clone();
    builder.on_thread_start(move || {
        test.adopt_thread();
        test.parts.tasks.count_runtime_thread();
    });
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
