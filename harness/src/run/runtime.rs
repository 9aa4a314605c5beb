//! A test's tokio runtime, and the ways to run a future on or beside it.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, LocalOptions, LocalRuntime};

use super::spec::{Flavor, Options};
use crate::scope::Scope;
use crate::wakers::Wakers;
use crate::{background, wakers};

/// A runtime that makes progress only while a thread drives it.
pub(super) enum Driven {
    /// Shared, so that another thread can drive it in place of one that is blocked.
    Sendable(Arc<tokio::runtime::Runtime>),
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
        builder
            .enable_all()
            .on_thread_start(move || owner.adopt_thread());
        if options.start_paused {
            let owner = scope.clone();
            builder
                .start_paused(true)
                .on_thread_unpark(move || owner.follow_tokio());
        }
        if let Some(workers) = options.worker_threads {
            builder.worker_threads(workers);
        }
        if let Some(name) = options.runtime_name {
            builder.name(name);
        }
        Ok(match options.flavor {
            Flavor::MultiThread => Self::Pool(builder.build()?),
            Flavor::Local => {
                Self::Driven(Driven::Local(builder.build_local(LocalOptions::default())?))
            }
            _ => Self::Driven(Driven::Sendable(Arc::new(builder.build()?))),
        })
    }

    pub fn handle(&self) -> &Handle {
        match self {
            Self::Pool(runtime) => runtime.handle(),
            Self::Driven(Driven::Sendable(runtime)) => runtime.handle(),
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
            Self::Sendable(runtime) => Arc::into_inner(runtime)
                .into_iter()
                .for_each(|last| last.shutdown_timeout(limit)),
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

    /// Polls outside the runtime's `block_on`, and drives the runtime only in between. So a step
    /// may use a blocking client, and one that blocks for good does not take the runtime with it.
    pub fn run_step<T>(self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        let bell = Arc::new(Bell::default());
        let waker = Waker::from(Arc::clone(&bell));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            self.block_on(async {
                // Tasks get a turn even if the step has woken itself.
                tokio::task::yield_now().await;
                bell.listeners.until(|| bell.rung.swap(false, SeqCst)).await;
            });
        }
    }
}

/// A waker that can be waited for.
#[derive(Default)]
struct Bell {
    rung: AtomicBool,
    listeners: Wakers,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.rung.store(true, SeqCst);
        self.listeners.wake_all();
    }
}
