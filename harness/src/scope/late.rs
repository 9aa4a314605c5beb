//! Cleanup steps that come after their test has been reported.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::process::background;
use crate::process::exit::{self, HookOrder};
use crate::report::{StepError, StepFailure};
use crate::supervisor::{self, Step};

struct LateSteps {
    steps: Arc<Mutex<VecDeque<Step>>>,
    limit: Option<Duration>,
    /// It is locked while steps run, so the end of the process waits for them.
    failures: Mutex<Vec<StepFailure>>,
}

/// Runs the steps in order, in the background. What cannot run now, for lack of a thread, runs at
/// exit. A failure fails the run.
pub(super) fn run_after_test(test: &Arc<str>, steps: Vec<Step>, limit: Option<Duration>) {
    let late = Arc::new(LateSteps {
        steps: Arc::new(Mutex::new(steps.into())),
        limit,
        failures: Mutex::default(),
    });

    let test = Arc::clone(test);
    let at_exit = Arc::clone(&late);
    exit::at_exit(HookOrder::LateSteps, move || {
        let failures = at_exit.run_the_rest();
        if failures.is_empty() {
            return Ok(());
        }
        Err(format!(
            "teardown failed after `{test}` had ended: {}",
            failures.join("; ")
        ))
    });
    let _ = background::spawn_uncaptured("late-steps", move || drop(late.run_the_rest()));
}

impl LateSteps {
    /// Returns all failures so far.
    fn run_the_rest(&self) -> Vec<String> {
        let mut failures = self.failures.lock();
        failures.retain(|failure| !matches!(failure.error, StepError::NotRun(_)));
        if !self.steps.lock().is_empty() {
            let steps = Arc::clone(&self.steps);
            failures.extend(supervisor::run_unowned(
                move || steps.lock().pop_front(),
                self.limit,
            ));
        }
        failures.iter().map(ToString::to_string).collect()
    }
}
