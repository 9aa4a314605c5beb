//! Cleans up after one proxy in the middle of a test, for `Proxy::finish`.
//!
//! The caller is inside the runtime, where a blocking client would panic and a close that blocks
//! would stall the test. So the steps run on other threads, under a watchdog of their own, while
//! the caller waits and its runtime keeps running.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::runtime::Handle;
use tokio::sync::SetOnce;

use super::cleanups::Group;
use super::handle::Scope;
use super::sessions::OwnedSessions;
use super::teardown::take_step;
use crate::process::{alarm, background};
use crate::report::{Failure, StepFailure};
use crate::supervisor::{self, Step, StepHost, Steps};
use crate::util::future::until;

struct EarlyCleanup {
    scope: Scope,
    sessions: Arc<dyn OwnedSessions>,
    group: Group,
    /// The caller has dropped its future, so the steps that have not begun are left to teardown.
    is_abandoned: AtomicBool,
    done: SetOnce<()>,
}

/// Runs the steps of the group, which is that of `sessions`.
pub(crate) async fn clean_up_early(scope: Scope, sessions: Arc<dyn OwnedSessions>, group: Group) {
    let cleanup = Arc::new(EarlyCleanup {
        scope,
        sessions,
        group,
        is_abandoned: AtomicBool::new(false),
        done: SetOnce::new(),
    });
    let parts = &cleanup.scope.parts;

    // As at teardown, creates in flight finish on the test's own time, paused or not.
    if alarm::within(parts.cleanups.step_limit, cleanup.creates_ended())
        .await
        .is_none()
    {
        cleanup.give_up_creates();
    }
    // This comes before the caller first waits, or a paused clock would jump to its next timer.
    parts.time.begin_real_time();

    let supervised = Arc::clone(&cleanup);
    if let Err(error) = background::spawn("finish", || supervised.supervise()) {
        parts.time.end_real_time();
        parts.diagnostics.record(Failure::Harness(error));
        return;
    }
    let _guard = AbandonOnDrop(&cleanup);
    // The caller always waits here, so that it does not depend on how fast the other threads are.
    tokio::task::yield_now().await;
    cleanup.done.wait().await;
}

impl EarlyCleanup {
    fn supervise(self: Arc<Self>) {
        let limit = self.scope.parts.cleanups.step_limit;
        supervisor::run_on(self.scope.clone(), self.clone(), limit);
        self.scope.parts.time.end_real_time();
        let _ = self.done.set(());
    }

    async fn creates_ended(&self) {
        let all = &self.scope.parts.sessions;
        all.watch_calls();
        until(&all.call_ended, || !self.sessions.is_creating()).await;
    }
}

impl Steps for EarlyCleanup {
    fn take_next(&self) -> Option<Step> {
        if self.is_abandoned.load(Ordering::SeqCst) {
            return None;
        }
        take_step(&self.scope, Some(self.group))
    }

    fn record_failure(&self, failure: StepFailure) {
        self.scope.parts.diagnostics.record(Failure::Step(failure));
    }

    fn creates_in_flight(&self) -> Option<LocalBoxFuture<'_, ()>> {
        if self.sessions.is_creating() {
            Some(self.creates_ended().boxed_local())
        } else {
            None
        }
    }

    fn give_up_creates(&self) {
        self.sessions.give_up_creates();
    }
}

impl StepHost for Scope {
    fn thread_name(&self) -> &str {
        self.test_name()
    }

    fn prepare_thread(&self) -> Option<Handle> {
        self.adopt_thread();
        self.runtime().ok()
    }
}

/// If the caller gives up, the step that is running still finishes, and teardown waits for it.
struct AbandonOnDrop<'a>(&'a Arc<EarlyCleanup>);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        if self.0.done.initialized() {
            return;
        }
        self.0.is_abandoned.store(true, Ordering::SeqCst);
        let cleanup = Arc::clone(self.0);
        self.0.scope.parts.cleanups.push(Step::new(
            || "waiting for a `Proxy::finish` that was dropped".into(),
            async move || {
                cleanup.done.wait().await;
                Ok(())
            },
        ));
    }
}
