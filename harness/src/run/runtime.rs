//! A test's tokio runtime, and the ways to run a future on or beside it.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, LocalOptions, LocalRuntime};

use super::spec::{Flavor, Options};
use crate::scope::Scope;
use crate::{background, wakers};

/// A runtime that makes progress only while a thread drives it.
pub(super) enum Driven {
    Sendable(tokio::runtime::Runtime),
    Local(LocalRuntime),
}

pub(super) enum Runtime {
    Driven(Driven),
    Pool(tokio::runtime::Runtime),
    Shared,
}

impl Runtime {
    pub fn build(scope: &Scope, options: &Options) -> io::Result<Self> {
        let mut builder = match options.flavor {
            _ if scope.terms().needs.shared_runtime => return Ok(Self::Shared),
            Flavor::MultiThread => Builder::new_multi_thread(),
            _ => Builder::new_current_thread(),
        };
        let owner = scope.clone();
        builder.enable_all().on_thread_start(move || owner.adopt_thread());
        if options.start_paused {
            let owner = scope.clone();
            builder.start_paused(true).on_thread_unpark(move || owner.follow_tokio());
        }
        if let Some(workers) = options.worker_threads {
            builder.worker_threads(workers);
        }
        if let Some(name) = options.runtime_name {
            builder.name(name);
        }
        Ok(match options.flavor {
            Flavor::MultiThread => Self::Pool(builder.build()?),
            Flavor::Local => Self::Driven(Driven::Local(builder.build_local(LocalOptions::default())?)),
            _ => Self::Driven(Driven::Sendable(builder.build()?)),
        })
    }

    pub fn handle(&self) -> &Handle {
        match self {
            Self::Driven(Driven::Sendable(runtime)) | Self::Pool(runtime) => runtime.handle(),
            Self::Driven(Driven::Local(runtime)) => runtime.handle(),
            Self::Shared => background::runtime(),
        }
    }
}

impl Driven {
    pub fn block_on(&self, future: Pin<&mut dyn Future<Output = ()>>) {
        match self {
            Self::Sendable(runtime) => runtime.block_on(future),
            Self::Local(runtime) => runtime.block_on(future),
        }
    }

    pub fn shut_down(self, limit: Duration) {
        match self {
            Self::Sendable(runtime) => runtime.shutdown_timeout(limit),
            Self::Local(runtime) => runtime.shutdown_timeout(limit),
        }
    }
}

/// How the thread on shift runs a future. In each case it has entered a runtime.
#[derive(Clone, Copy)]
pub(super) enum Executor<'a> {
    /// By driving the runtime meanwhile.
    Driving(&'a Driven),
    /// Inside a runtime that has threads of its own.
    Within(&'a Handle),
    /// Beside a runtime that another thread drives. Here blocking clients work.
    Beside,
}

impl Executor<'_> {
    pub fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        let mut output = None;
        // Erased, so that tokio's `block_on` is compiled once.
        self.block_on_erased(pin!(async { output = Some(future.await) }));
        output.expect("block_on returns only when the future has finished")
    }

    fn block_on_erased(self, future: Pin<&mut dyn Future<Output = ()>>) {
        match self {
            Self::Driving(runtime) => runtime.block_on(future),
            Self::Within(handle) => handle.block_on(future),
            Self::Beside => wakers::block_on(future),
        }
    }

    /// Makes the first poll outside the runtime's `block_on`. A sync close needs no other, so it
    /// is free to use a blocking client.
    pub fn run_step<T>(self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => self.block_on(future),
        }
    }
}
