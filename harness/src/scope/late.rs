//! Cleanup steps that come after their test has been reported.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::process::background;
use crate::process::exit::{self, HookOrder};
use crate::supervisor::{self, Step};

/// Runs the steps in order, in the background. The process waits for them at exit, and a failure
/// fails the run.
pub(super) fn run_after_test(test: &Arc<str>, steps: Vec<Step>, limit: Option<Duration>) {
    // Whoever asks for the failures first runs the steps, and the other waits for that. So if no
    // thread can be started now, the steps run at exit.
    let failures = Arc::new(LazyLock::new(move || supervisor::run_list(steps, limit)));

    let test = Arc::clone(test);
    let failures_at_exit = Arc::clone(&failures);
    exit::at_exit(HookOrder::LateSteps, move || {
        let failures: Vec<_> = failures_at_exit.iter().map(ToString::to_string).collect();
        if failures.is_empty() {
            return Ok(());
        }
        Err(format!(
            "teardown failed after `{test}` had ended: {}",
            failures.join("; ")
        ))
    });

    let _ = background::spawn("late-steps", move || {
        LazyLock::force(&failures);
    });
}
