//! Cleanup steps that come after their test has been reported.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::process::background;
use crate::process::exit::{self, HookOrder};
use crate::report::{StepError, StepFailure};
use crate::supervisor::{self, Step};

struct LateSteps {
    take_next: Arc<dyn Fn() -> Option<Step> + Send + Sync>,
    limit: Option<Duration>,
    /// It is `None` until the steps have run. It is locked meanwhile, so the end of the process waits.
    failures: Mutex<Option<Vec<StepFailure>>>,
}

/// Runs steps in the background until `take_next` has none. What cannot run now, for lack of a thread,
/// runs at exit. A failure fails the run.
pub(super) fn run_after_test(
    test: &Arc<str>,
    take_next: impl Fn() -> Option<Step> + Send + Sync + 'static,
    limit: Option<Duration>,
) {
    let late = Arc::new(LateSteps {
        take_next: Arc::new(take_next),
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
        let lacked_a_thread = |failure: &StepFailure| matches!(failure.error, StepError::NotRun(_));
        let is_done = failures
            .as_ref()
            .is_some_and(|failures| !failures.iter().any(lacked_a_thread));
        let failures = failures.get_or_insert_default();
        if !is_done {
            failures.retain(|failure| !lacked_a_thread(failure));
            let take_next = Arc::clone(&self.take_next);
            failures.extend(supervisor::run_unowned(move || take_next(), self.limit));
        }
        failures.iter().map(ToString::to_string).collect()
    }
}
