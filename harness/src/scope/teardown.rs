//! A scope as a source of cleanup steps.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::cleanups::Group;
use super::current::Privilege;
use super::handle::Scope;
use crate::report::{Failure, StepFailure};
use crate::supervisor::{Step, Steps};

/// All that a test has to undo.
pub(crate) struct Teardown(pub Scope);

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

/// Returns the next step once nothing is left to close. Fixtures are dropped last, because any other
/// step may still ask for one.
fn wind_down(scope: &Scope) -> Option<Step> {
    let parts = &*scope.parts;
    parts.sessions.set_winding_down(true);
    if parts.sessions.is_creating() {
        // The wait for creates follows each step, so this one has nothing to do.
        return Some(Step::new(|| "a late create".into(), async || Ok(())));
    }
    // A create may have ended since the stack was found empty.
    take_step(scope, None).or_else(|| Some(bind_cleanup(scope, parts.fixtures.take_newest()?)))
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
