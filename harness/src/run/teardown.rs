//! The stages of teardown. Their progress is kept in the scope, so any thread can carry on.

use std::sync::Arc;
use std::time::Duration;

use super::runtime::Executor;
use super::watchdog::{Replaced, Shift, Stage, Work};
use crate::scope::{Label, Scope};
use crate::{alarm, panic, paused};

pub(super) struct Teardown<'a> {
    pub scope: &'a Scope,
    pub shift: &'a Shift,
    pub executor: Executor<'a>,
    /// How long to wait for what cannot be cancelled.
    pub grace: Duration,
}

impl Teardown<'_> {
    /// Seals the scope and waits for creates in flight. They began on the test's time, paused or
    /// not, and finish on it; all that follows runs on real time.
    pub fn settle(&self) -> Result<(), Replaced> {
        self.scope.seal();
        self.await_creates()?;
        paused::resume();
        Ok(())
    }

    pub fn stop_tasks(&self, wait: bool) -> Result<(), Replaced> {
        let scope = self.scope;
        scope.abort_tasks();
        if let Some(caller) = scope.running_task().filter(|_| wait) {
            let owner = scope.clone();
            let label = move || {
                format!(
                    "stopping the task spawned at {}",
                    owner.running_task().unwrap_or(caller)
                )
            };
            self.begin(Stage::Tasks, Some(Arc::new(label)))?;
            self.executor.block_on(
                self.shift
                    .limit(scope.settled().until(|| scope.running_task().is_none())),
            );
        }
        Ok(())
    }

    /// Undoes everything, newest first. A step that fails, hangs or panics never stops the next.
    pub fn undo(&self) -> Result<(), Replaced> {
        self.await_threads(Stage::Undo)?;
        self.scope.excuse_threads();
        loop {
            // Before a step is taken, so that a thread that has been replaced takes none.
            self.begin(Stage::Undo, None)?;
            let Some((step, may_create)) = self.scope.next_step() else {
                break;
            };
            self.begin(Stage::Undo, Some(Arc::clone(&step.label)))?;
            let work = self
                .scope
                .clone()
                .bind_as(may_create, async { (step.start)().await });
            // The watchdog has recorded a step that timed out.
            if let Some(outcome) =
                panic::catch(|| self.executor.run_step(self.shift.limit(work))).transpose()
            {
                self.scope.step_ended(&step.label, outcome);
            }
            self.await_creates()?;
        }
        self.scope.abort_tasks();
        // Those that were reading from a session have only now been let go.
        self.await_threads(Stage::Shutdown)?;
        if self.scope.has_threads() {
            self.scope
                .note("a thread from `scope.spawn_thread` was still running when the test ended");
        }
        Ok(())
    }

    fn await_creates(&self) -> Result<(), Replaced> {
        if self.scope.is_creating() {
            self.begin(Stage::Creates, None)?;
            self.executor.block_on(
                self.shift
                    .limit(self.scope.settled().until(|| !self.scope.is_creating())),
            );
        }
        Ok(())
    }

    fn await_threads(&self, stage: Stage) -> Result<(), Replaced> {
        if self.scope.has_threads() {
            self.shift.begin(Work {
                stage,
                label: None,
                limit: Some(self.grace * 3),
            })?;
            self.executor.block_on(alarm::within(
                Some(self.grace),
                self.scope.settled().until(|| !self.scope.has_threads()),
            ));
        }
        Ok(())
    }

    fn begin(&self, stage: Stage, label: Option<Label>) -> Result<(), Replaced> {
        self.shift.begin(Work {
            stage,
            label,
            limit: self.scope.terms().teardown_limit,
        })
    }
}
