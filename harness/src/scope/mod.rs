//! What one test owns, and how that is undone.
//!
//! The scope knows no resource. Each registers a labelled [`Step`], or an [`Account`] of many.

mod current;
mod fixture;
mod needs;
mod tasks;
mod timeline;
mod undo;

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::runtime::Handle;

pub use self::fixture::Fixture;
pub use self::needs::Needs;
pub use self::tasks::{Task, Thread};
pub(crate) use self::timeline::{Doing, Late, observe_panics, shared_runtime_panics};
pub use self::undo::Outcome;
pub(crate) use self::undo::{Account, Label, Step, straggle};
use crate::interpose::overlay::Overlay;
use crate::ledger::Stamp;
use crate::timebase::{self, Timebase};
use crate::wakers::Wakers;
use crate::{background, digest};

/// Everything that one test owns. When the test ends, however it ends, all of it is undone, newest first.
///
/// Take it as a parameter like any fixture. Clones are cheap and stand for the same test.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn owns_a_task_and_a_cleanup(scope: Scope) {
///     let table = scope.unique("orders");
///     scope.defer(async move { println!("DROP TABLE {table}") });
///     scope.spawn(std::future::pending::<()>());
/// }
/// ```
#[derive(Clone)]
pub struct Scope(Arc<Inner>);

/// What a scope is told of its test.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    pub test: Arc<str>,
    pub needs: Needs,
    pub teardown_limit: Option<Duration>,
    pub overlay: Option<Overlay>,
    /// Ends the body as if its time were up.
    pub stop: Option<Waker>,
}

struct Inner {
    /// Never zero, which stands for no scope.
    id: u64,
    terms: Terms,
    started: Instant,
    started_at: SystemTime,
    sealed: AtomicBool,
    /// Orders all that must be undone.
    order: AtomicU64,
    /// Woken when a call, task or thread that teardown may wait for has ended.
    settled: Wakers,
    runtime: Mutex<Option<Handle>>,
    clock: OnceLock<Arc<Timebase>>,
    /// Where tokio's clock stood at the start, if it started paused.
    paused_at: OnceLock<tokio::time::Instant>,
    locals: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    fixtures: Mutex<Vec<Arc<fixture::Slot>>>,
    undo: Mutex<undo::Stack>,
    tasks: Mutex<tasks::Live>,
    timeline: Mutex<timeline::Timeline>,
}

impl Scope {
    /// A name that starts with `prefix` and that no other test or run has, for a table, queue or
    /// bucket. Only `_`, digits and lower-case letters are added.
    #[must_use]
    pub fn unique(&self, prefix: impl AsRef<str>) -> String {
        static RUN: LazyLock<String> = LazyLock::new(|| digest::random_name(12));
        static NEXT: AtomicU64 = AtomicU64::new(0);
        format!(
            "{}_{}_{}",
            prefix.as_ref(),
            *RUN,
            NEXT.fetch_add(1, Relaxed)
        )
    }

    /// The test's name, as libtest lists it.
    #[must_use]
    pub fn test_name(&self) -> &str {
        &self.0.terms.test
    }

    pub(crate) fn new(terms: Terms) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(Arc::new(Inner {
            id: NEXT.fetch_add(1, Relaxed),
            terms,
            started: Instant::now(),
            started_at: SystemTime::now(),
            sealed: AtomicBool::new(false),
            order: AtomicU64::new(0),
            settled: Wakers::default(),
            runtime: Mutex::default(),
            clock: OnceLock::new(),
            paused_at: OnceLock::new(),
            locals: Mutex::default(),
            fixtures: Mutex::default(),
            undo: Mutex::default(),
            tasks: Mutex::default(),
            timeline: Mutex::default(),
        }))
    }

    pub(crate) fn terms(&self) -> &Terms {
        &self.0.terms
    }

    /// The test's own `T`, for a resource that keeps state for each test.
    pub(crate) fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.0.locals.lock();
        locals
            .iter()
            .find_map(|local| Arc::clone(local).downcast().ok())
            .unwrap_or_else(|| {
                let local = Arc::new(T::default());
                locals.push(Arc::clone(&local) as _);
                local
            })
    }

    pub(crate) fn attach(&self, runtime: &Handle, paused: bool) {
        *self.0.runtime.lock() = Some(runtime.clone());
        if paused {
            let _entered = runtime.enter();
            self.0.paused_at.get_or_init(tokio::time::Instant::now);
            self.timebase();
        }
    }

    /// The test's runtime while it has one, and the process-long runtime otherwise.
    pub(crate) fn runtime(&self) -> Handle {
        let own = self.0.runtime.lock().clone();
        own.unwrap_or_else(|| background::runtime().clone())
    }

    /// The test's clock, which starts when it is first asked for.
    pub(crate) fn timebase(&self) -> &Arc<Timebase> {
        let clock = self.0.clock.get_or_init(|| Arc::new(Timebase::new()));
        self.follow_tokio();
        clock
    }

    /// Moves the clock of a test that started paused as far as tokio's has moved.
    #[inline]
    pub(crate) fn follow_tokio(&self) {
        if let Some(start) = self.0.paused_at.get() {
            self.follow_tokio_from(*start);
        }
    }

    fn follow_tokio_from(&self, start: tokio::time::Instant) {
        if let Some(clock) = self.0.clock.get()
            && let Some(runtime) = &*self.0.runtime.lock()
        {
            let _entered = runtime.enter();
            clock.follow(start.elapsed());
        }
    }

    /// The present, without ticking the clock or starting it.
    #[inline]
    pub(crate) fn stamp(&self) -> Stamp {
        let elapsed = self.0.started.elapsed();
        let time = self
            .0
            .clock
            .get()
            .map(|_| timebase::to_system_time(self.timebase().peek()));
        Stamp {
            elapsed: elapsed.as_nanos() as u64,
            time,
        }
    }

    /// By the test's clock if it had one then, and else by real time.
    pub(crate) fn time_of(&self, stamp: Stamp) -> SystemTime {
        stamp
            .time
            .unwrap_or_else(|| self.0.started_at + Duration::from_nanos(stamp.elapsed))
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("test", &self.test_name())
            .finish_non_exhaustive()
    }
}
