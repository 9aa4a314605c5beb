//! Runs steps that are no part of a test's teardown.
//!
//! They get a life of their own, which starts at [`Phase::Cleanup`]. The calling thread is its
//! watchdog, and blocks until the steps are done.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::executor::Executor;
use super::life::{Driver, Duty, Incident};
use super::phase::{Limits, Phase};
use super::steps::{Step, StepTimer, Steps, report_incident, run_steps};
use super::watchdog::{Lease, Supervised, Watchdog};
use crate::process::interpose::overlay;
use crate::process::{background, settings};
use crate::report::{StepError, StepFailure};
use crate::util::future::Job;

/// Sets up the threads on which steps run.
pub(crate) trait StepHost: Send + Sync + 'static {
    fn thread_name(&self) -> &str;

    /// Runs first on each thread, and returns the runtime that the thread is to enter.
    fn prepare_thread(&self) -> Option<Handle>;
}

/// The host of steps that belong to no running test.
struct SharedRuntime;

impl StepHost for SharedRuntime {
    fn thread_name(&self) -> &str {
        "session-test-step"
    }

    /// Without a runtime, the steps that need none can still succeed.
    fn prepare_thread(&self) -> Option<Handle> {
        overlay::leave();
        background::runtime().ok().cloned()
    }
}

struct Standalone<H> {
    host: H,
    steps: Arc<dyn Steps>,
}

impl<H: StepHost> Supervised for Standalone<H> {
    fn thread_name(&self) -> &str {
        self.host.thread_name()
    }

    fn run_thread(self: Arc<Self>, lease: &Lease) {
        let runtime = self.host.prepare_thread();
        let _entered = runtime.as_ref().map(Handle::enter);
        let mut duty = lease.duty();
        while let Duty::Work(phase) = duty {
            if phase == Phase::Cleanup {
                let _ = run_steps(&*self.steps, lease, Executor::Beside);
            }
            duty = lease.advance();
        }
    }

    fn report(&self, incident: Incident) {
        report_incident(&*self.steps, incident);
    }
}

/// Runs the steps on the host's threads, each within `limit`.
pub(crate) fn run_on(host: impl StepHost, steps: Arc<dyn Steps>, limit: Option<Duration>) {
    let limits = Limits {
        body: None,
        step: limit,
        grace: settings::grace(),
    };
    let standalone: Arc<dyn Supervised> = Arc::new(Standalone { host, steps });
    Watchdog::new(Phase::Cleanup, limits, Driver::Elsewhere).supervise(&standalone);
}

/// Runs the steps that `take_next` returns, beside the shared runtime.
///
/// The failures come back as values, because what these threads print may be captured by a test
/// that has long finished.
pub(crate) fn run_unowned(
    take_next: impl Fn() -> Option<Step> + Send + Sync + 'static,
    limit: Option<Duration>,
) -> Vec<StepFailure> {
    struct Collecting<F> {
        take_next: F,
        failures: Mutex<Vec<StepFailure>>,
    }

    impl<F: Fn() -> Option<Step> + Send + Sync + 'static> Steps for Collecting<F> {
        fn take_next(&self) -> Option<Step> {
            (self.take_next)()
        }

        fn record_failure(&self, failure: StepFailure) {
            self.failures.lock().push(failure);
        }
    }

    let steps = Arc::new(Collecting {
        take_next,
        failures: Mutex::default(),
    });
    run_on(SharedRuntime, steps.clone(), limit);
    mem::take(&mut *steps.failures.lock())
}

/// Runs one job as a step, and returns its value.
pub(crate) fn run_alone<T: Send + 'static>(
    limit: Option<Duration>,
    job: impl FnOnce(StepTimer) -> Job<'static, T> + Send + 'static,
) -> Result<T, StepError> {
    let (sender, mut receiver) = oneshot::channel();
    let step = Step::with_timer(String::new, async move |timer| {
        let _ = sender.send(job(timer).await?);
        Ok(())
    });
    let step = Mutex::new(Some(step));
    match run_unowned(move || step.lock().take(), limit)
        .into_iter()
        .next()
    {
        Some(failure) => Err(failure.error),
        None => Ok(receiver
            .try_recv()
            .expect("a step that did not fail has sent its value")),
    }
}
