//! [`Scope`] itself, and the moments at which several of its parts change together.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use tokio::runtime::Handle;

use super::cleanups::Cleanups;
use super::diagnostics::Diagnostics;
use super::extensions::Extensions;
use super::fixture_set::FixtureSet;
use super::needs::Needs;
use super::outcome::Outcome;
use super::panic_log::TaskPanics;
use super::seal::Seal;
use super::sessions::Sessions;
use super::tasks::Tasks;
use super::time::TestTime;
use crate::process::background;
use crate::process::interpose::overlay::Overlay;
use crate::process::running::{AnyScope, StopBody};
use crate::report::{Failure, Report};
use crate::util::error::Error;
use crate::util::panic::{self, RecordedFailure};
use crate::util::real_time;
use crate::util::test::Test;

/// Everything that one test owns. When the test ends, however it ends, all of it is undone, newest
/// first.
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
pub struct Scope {
    pub(crate) parts: Arc<Parts>,
    /// Set on a handle from [`for_name`](Self::for_name). The code that runs under it serves other
    /// tests too, and so must not be stopped for this one's sake.
    pub(super) serves_other_tests: bool,
}

pub(crate) struct Parts {
    pub config: ScopeConfig,
    pub seal: Seal,
    pub cleanups: Arc<Cleanups>,
    pub sessions: Sessions,
    pub fixtures: FixtureSet,
    pub tasks: Tasks,
    pub diagnostics: Arc<Diagnostics>,
    pub time: TestTime,
    pub extensions: Extensions,
    #[cfg(feature = "tracing")]
    pub logs: super::log_capture::LogCapture,
}

/// What is settled before a test starts.
pub(crate) struct ScopeConfig {
    pub test: Test,
    /// What the test has been granted.
    pub needs: Needs,
    pub step_limit: Option<Duration>,
    pub overlay: Option<Overlay>,
    /// Whether this process runs no other test.
    pub is_isolated: bool,
    /// In an isolated test's process, the project dir that its parent made.
    pub inherited_dir: Option<Arc<Path>>,
    pub task_panics: TaskPanics,
    pub stop_body: StopBody,
    pub on_fixture: OnFixture,
}

/// A hook for each fixture that has been set up. It gets the name of the type, and a way to a clone
/// in a `Mutex`.
pub(crate) type OnFixture = fn(&Scope, &'static str, &dyn Fn() -> Arc<dyn Any + Send + Sync>);

impl ScopeConfig {
    /// Returns the configuration of a test that has been granted nothing, and cannot be stopped.
    pub fn new(name: &str, step_limit: Option<Duration>) -> Self {
        Self {
            test: Test::new(name),
            needs: Needs::default(),
            step_limit,
            overlay: None,
            is_isolated: false,
            inherited_dir: None,
            task_panics: TaskPanics::Allowed,
            stop_body: Arc::new(|| {}),
            on_fixture: |_, _, _| {},
        }
    }
}

impl Scope {
    /// The test's name, as libtest lists it.
    #[must_use]
    pub fn test_name(&self) -> &str {
        &self.parts.config.test.name
    }

    /// Runs `future` at teardown, before whatever was created earlier is undone.
    ///
    /// It runs on real time, within the teardown limit. If it returns an `Err`, panics or hangs,
    /// the test fails and teardown goes on. This is also the way to close a session through its
    /// handle.
    #[track_caller]
    pub fn defer<F>(&self, future: F)
    where
        F: Future<Output: Outcome> + Send + 'static,
    {
        self.parts.cleanups.defer(future);
    }

    pub(crate) fn new(config: ScopeConfig) -> Self {
        let started = real_time::now();
        let parts = Parts {
            seal: Seal::default(),
            cleanups: Cleanups::new(Arc::clone(&config.test.name), config.step_limit),
            sessions: Sessions::default(),
            fixtures: FixtureSet::default(),
            tasks: Tasks::default(),
            diagnostics: Arc::new(Diagnostics::new(config.test.clone(), started)),
            time: TestTime::new(started),
            extensions: Extensions::default(),
            #[cfg(feature = "tracing")]
            logs: super::log_capture::LogCapture::new(config.needs.captures_logs),
            config,
        };
        Self {
            parts: Arc::new(parts),
            serves_other_tests: false,
        }
    }

    /// Whether both stand for the same test.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.parts, &other.parts)
    }

    /// Returns a handle for code that works for this test alone.
    pub(crate) fn for_itself(&self) -> Self {
        Self {
            parts: Arc::clone(&self.parts),
            serves_other_tests: false,
        }
    }

    /// Returns the scope as the list of running tests keeps it.
    pub(crate) fn erased(&self) -> AnyScope {
        self.parts.clone()
    }

    /// Returns a scope from that list. Whoever looks there works for other tests too.
    pub(crate) fn of_listed(scope: AnyScope) -> Option<Self> {
        Some(Self {
            parts: scope.downcast().ok()?,
            serves_other_tests: true,
        })
    }

    pub(crate) fn attach_runtime(&self, runtime: &Handle, starts_paused: bool) {
        self.parts.tasks.set_runtime(Some(runtime.clone()));
        self.parts.time.attach(runtime, starts_paused);
    }

    pub(crate) fn has_runtime(&self) -> bool {
        self.parts.tasks.runtime().is_some()
    }

    /// Returns the test's runtime while it has one, and the shared runtime otherwise.
    pub(crate) fn runtime(&self) -> Result<Handle, Error> {
        match self.parts.tasks.runtime() {
            Some(own) => Ok(own),
            None => background::runtime().cloned(),
        }
    }

    /// Records the failure, and then stops the caller.
    #[cold]
    pub(crate) fn fail(&self, failure: Failure) -> ! {
        let message = failure.to_string();
        self.parts.diagnostics.record(failure);
        self.stop_caller(message)
    }

    /// Stops the caller for a failure that has been recorded.
    pub(crate) fn stop_caller(&self, message: String) -> ! {
        if thread::panicking() {
            // Unwinding out of a destructor would abort every test.
            (self.parts.config.stop_body)();
            panic::park_forever();
        }
        if self.parts.cleanups.has_ended() {
            // There will be no report, so the panic hook has to print it.
            panic!("{message}");
        }
        let test = self.parts.config.test.id;
        std::panic::resume_unwind(Box::new(RecordedFailure { test, message }))
    }

    /// Keeps, for the report, what the test is waiting on at this moment.
    pub(crate) fn keep_awaited(&self) {
        let fixtures = self.parts.fixtures.being_set_up();
        let calls = self.parts.sessions.calls_in_flight();
        self.parts.diagnostics.keep_awaited(fixtures, calls);
    }

    /// Marks the end of the body, which opens the gates.
    pub(crate) fn seal(&self) {
        if self.parts.seal.is_set() {
            return;
        }
        self.parts.diagnostics.mark_body_ended();
        self.parts.seal.set();
    }

    /// Runs the finalizers and lets go of everything, so that a clone that outlives the test is
    /// inert.
    pub(crate) fn end(&self, report: Option<&mut Report>) {
        let parts = &*self.parts;
        let mut fixtures_left = Vec::new();
        while let Some(step) = parts.fixtures.take_newest() {
            fixtures_left.push(step);
        }
        for account in parts.sessions.end() {
            account.release();
        }
        for failure in parts.cleanups.end(fixtures_left, report) {
            parts.diagnostics.record(failure);
        }
        if let Some(overlay) = parts.config.overlay {
            overlay.end();
        }
        parts.diagnostics.mark_test_ended();
        parts.tasks.set_runtime(None);
        parts.time.detach();
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("test", &self.test_name())
            .finish_non_exhaustive()
    }
}
