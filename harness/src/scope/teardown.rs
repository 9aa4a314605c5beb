//! A scope as a source of cleanup steps.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::current::Privilege;
use super::handle::Scope;
use crate::report::{Failure, StepFailure};
use crate::supervisor::{Step, Steps};

/// All that a test has to undo.
pub(crate) struct Teardown(pub Scope);

impl Steps for Teardown {
    /// Fixtures are dropped last, because any step may still ask for one.
    fn take_next(&self) -> Option<Step> {
        let parts = &*self.0.parts;
        let on_endless = || parts.diagnostics.record(Failure::EndlessTeardown);
        let step = parts
            .cleanups
            .take_newest(on_endless)
            .or_else(|| parts.fixtures.take_newest())?;
        parts.tasks.excuse_threads();
        // Steps that keep creating are ended by refusing their creates.
        let privilege = if parts.cleanups.is_endless() {
            Privilege::None
        } else {
            Privilege::Cleanup
        };
        Some(bind_step(&self.0, privilege, step))
    }

    fn record_failure(&self, failure: StepFailure) {
        self.0.parts.diagnostics.record(Failure::Step(failure));
    }

    fn creates_in_flight(&self) -> Option<LocalBoxFuture<'_, ()>> {
        let cleanups = &self.0.parts.cleanups;
        if cleanups.is_creating() {
            Some(cleanups.creates_ended().boxed_local())
        } else {
            None
        }
    }

    fn give_up_creates(&self) {
        self.0.parts.cleanups.give_up_creates();
    }
}

/// Makes `scope` current while the step runs.
pub(super) fn bind_step(scope: &Scope, privilege: Privilege, step: Step) -> Step {
    let scope = scope.clone();
    let Step { label, start } = step;
    Step {
        label,
        start: Box::new(move |timer| scope.bind_with(privilege, start(timer)).boxed_local()),
    }
}
