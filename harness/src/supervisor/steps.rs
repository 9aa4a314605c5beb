//! The one routine that runs cleanup steps.
//!
//! A test's teardown, `Proxy::finish`, shared managers, sweeps and late steps all go through
//! [`run_steps`], so a step has the same guarantees in each:
//!
//! - It is polled outside any runtime's `block_on`, so it may use a blocking client.
//! - It has a deadline on real time. When that passes, its future is dropped.
//! - If it blocks its thread, another thread runs the next step once the deadline and a grace period
//!   have passed, and both the timeout and the lost thread are reported (see [`life`](super::life)).
//! - If it fails, panics or times out, that is reported, and the next step runs.
//! - What it has begun to create finishes before the next step is chosen.

use std::future;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::executor::Executor;
use super::life::{Incident, Replaced};
use super::phase::{Label, Work};
use super::watchdog::Lease;
use crate::process::alarm;
use crate::report::{StepError, StepFailure};
use crate::util::future::Job;
use crate::util::panic;

/// One thing to undo. It may be sent to another thread until it starts.
pub(crate) struct Step {
    pub label: Label,
    pub start: Box<dyn FnOnce(StepTimer) -> Job<'static> + Send>,
}

impl Step {
    pub fn new(
        label: impl Fn() -> String + Send + Sync + 'static,
        work: impl AsyncFnOnce() -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self::with_timer(label, async |_timer| work().await)
    }

    pub fn with_timer(
        label: impl Fn() -> String + Send + Sync + 'static,
        work: impl AsyncFnOnce(StepTimer) -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self {
            label: Arc::new(label),
            start: Box::new(|timer| async { work(timer).await }.boxed_local()),
        }
    }
}

/// A running step's access to its own deadline.
pub(crate) struct StepTimer {
    lease: Lease,
    label: Label,
}

impl StepTimer {
    /// Never returns if the step's time is up. A step that has blocked for too long cannot have been
    /// dropped, and must not act on what it found out before.
    pub async fn stop_if_overdue(&self) {
        if !self.lease.is_in_time() {
            future::pending().await
        }
    }

    /// Waits at most `limit` for something that other tests must do, and returns whether they have.
    /// The step then has its whole time again.
    pub async fn wait_for_others(&self, limit: Option<Duration>, done: impl Future) -> bool {
        let done = self.while_waiting(alarm::within(limit, done)).await;
        done.is_some()
    }

    /// Does the same for a wait that keeps the step's limit itself.
    pub async fn while_waiting<T>(&self, wait: impl Future<Output = T>) -> T {
        self.restart(Work::StepWaiting).await;
        let output = wait.await;
        self.restart(Work::Step).await;
        output
    }

    async fn restart(&self, work: fn(Label) -> Work) {
        self.stop_if_overdue().await;
        let _ = self.lease.begin(work(Arc::clone(&self.label)));
    }
}

/// Where steps come from, and where their failures go.
///
/// All progress is kept here, and none on a thread's stack, so any thread can carry on.
pub(crate) trait Steps: Send + Sync + 'static {
    /// Removes the step that is to run next, and returns it.
    fn take_next(&self) -> Option<Step>;

    fn record_failure(&self, failure: StepFailure);

    /// If creates are in flight, returns a future that waits for them.
    fn creates_in_flight(&self) -> Option<LocalBoxFuture<'_, ()>> {
        None
    }

    /// Stops counting those creates as in flight, since that wait has timed out.
    fn give_up_creates(&self) {}
}

/// Runs steps until none is left, or this thread has been replaced.
pub(crate) fn run_steps(
    steps: &dyn Steps,
    lease: &Lease,
    executor: Executor<'_>,
) -> Result<(), Replaced> {
    // A thread that has been replaced must not take a step.
    lease.begin(Work::Bookkeeping)?;
    while let Some(Step { label, start }) = steps.take_next() {
        lease.begin(Work::Step(Arc::clone(&label)))?;
        let timer = StepTimer {
            lease: lease.clone(),
            label: Arc::clone(&label),
        };
        let error = run_step(|| start(timer), lease, executor);
        lease.exit_if_forked(error.is_some());
        let was_in_time = lease.end_work()?;
        if was_in_time && let Some(error) = error {
            steps.record_failure(StepFailure {
                step: label(),
                error,
            });
        }
        await_creates(steps, lease, executor)?;
    }
    Ok(())
}

/// Returns what went wrong, except for a timeout, which the watchdog reports.
fn run_step(
    start: impl FnOnce() -> Job<'static>,
    lease: &Lease,
    executor: Executor<'_>,
) -> Option<StepError> {
    let step = lease.within_deadline(async { start().await });
    match panic::catch(|| executor.poll_outside_runtime(step)) {
        Ok(Some(Ok(())) | None) => None,
        Ok(Some(Err(error))) => Some(StepError::Failed(error)),
        Err(caught) => Some(StepError::Panicked(caught.panic)),
    }
}

pub(crate) fn await_creates(
    steps: &dyn Steps,
    lease: &Lease,
    executor: Executor<'_>,
) -> Result<(), Replaced> {
    if let Some(creates) = steps.creates_in_flight() {
        lease.begin(Work::Creates)?;
        executor.block_on(lease.within_deadline(creates));
        lease.end_work()?;
    }
    Ok(())
}

/// Reports an incident that happened outside a test's body.
pub(crate) fn report_incident(steps: &dyn Steps, incident: Incident) {
    let failure = match incident {
        Incident::TimedOut {
            work: Work::Creates,
            ..
        } => return steps.give_up_creates(),
        Incident::TimedOut {
            work: Work::Step(label) | Work::StepWaiting(label),
            limit,
        } => StepFailure {
            step: label(),
            error: StepError::TimedOut(limit),
        },
        Incident::WorkerLost { work, loss, .. } => {
            let step = match work {
                Work::Step(label) | Work::StepWaiting(label) => label(),
                Work::Creates => "a create".into(),
                // The harness's own work blocks only while it drives the runtime.
                _ => "a task".into(),
            };
            StepFailure {
                step,
                error: StepError::Lost(loss),
            }
        }
        Incident::NoWorker(error) => StepFailure {
            step: "running the next step".into(),
            error: StepError::NotRun(error),
        },
        Incident::TimedOut { .. } | Incident::Stopped | Incident::ShutdownStuck => return,
    };
    steps.record_failure(failure);
}
