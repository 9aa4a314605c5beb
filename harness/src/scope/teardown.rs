//! A scope as a source of cleanup steps.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::cleanups::Group;
use super::current::Privilege;
use super::handle::Scope;
use crate::report::{Failure, StepFailure};
use crate::supervisor::{self, Step, Steps};

/// All that a test has to undo.
pub(crate) struct Teardown(pub Scope);

impl Teardown {
    /// Runs the steps that have waited for the end of the test's runtime, beside the shared one.
    pub fn finish_without_runtime(&self) {
        let scope = &self.0;
        let parts = &*scope.parts;
        if parts.cleanups.holds_steps_back() {
            parts.tasks.mark_runtime_ended();
            let steps = Arc::new(Self(scope.clone()));
            supervisor::run_on(scope.clone(), steps, parts.cleanups.step_limit);
        }
    }
}

impl Steps for Teardown {
    fn take_next(&self) -> Option<Step> {
        let scope = &self.0;
        let step = take_step(scope, None).or_else(|| wind_down(scope))?;
        scope.parts.tasks.excuse_threads();
        Some(step)
    }

    fn record_failure(&self, failure: StepFailure) {
        self.0.parts.diagnostics.record(Failure::Step(failure));
    }

    fn creates_in_flight(&self) -> Option<LocalBoxFuture<'_, ()>> {
        let sessions = &self.0.parts.sessions;
        if sessions.is_creating() {
            Some(sessions.creates_ended().boxed_local())
        } else {
            None
        }
    }

    fn give_up_creates(&self) {
        self.0.parts.sessions.give_up_creates();
    }
}

/// Returns the next step once nothing is left to close. The managers that the test has given to the
/// harness are dropped then, and last come the steps that have waited for all that.
fn wind_down(scope: &Scope) -> Option<Step> {
    let parts = &*scope.parts;
    parts.sessions.set_winding_down(true);
    if parts.sessions.is_creating() {
        // The wait for creates follows each step, so this one has nothing to do.
        return Some(Step::new(|| "a late create".into(), async || Ok(())));
    }
    // A create may have ended since the stack was found empty.
    if let Some(step) = take_step(scope, None) {
        return Some(step);
    }
    if let Some(step) = parts.fixtures.take_newest() {
        return Some(bind_cleanup(scope, step));
    }
    if !parts.cleanups.holds_steps_back() || parts.tasks.may_outlast_cleanups() {
        return None;
    }
    parts.cleanups.release_held_back();
    take_step(scope, None)
}

/// Takes the scope's newest cleanup, or the newest of the group.
pub(super) fn take_step(scope: &Scope, group: Option<Group>) -> Option<Step> {
    let parts = &*scope.parts;
    let step = parts.cleanups.take_newest(group)?;
    if let Some(failure) = parts.cleanups.take_endless_failure() {
        parts.diagnostics.record(failure);
    }
    Some(bind_cleanup(scope, step))
}

/// Makes `scope` current while the step runs.
pub(super) fn bind_cleanup(scope: &Scope, step: Step) -> Step {
    let scope = scope.clone();
    let Step { label, start } = step;
    Step {
        label,
        start: Box::new(move |timer| {
            scope
                .bind_with(Privilege::Cleanup, start(timer))
                .boxed_local()
        }),
    }
}
