//! The panics that happened around a test's body, and which of them fail the test.

use std::collections::BTreeMap;
use std::mem;
use std::time::Instant;

use super::tasks::SpawnId;
use crate::report::{Bounded, Failure, Report, Spawned};
use crate::util::panic::{Panic, PanicId};

#[derive(Default)]
pub(super) struct PanicLog {
    /// Those in the test's own tasks and threads, unless a failure quotes them.
    own: Bounded<Panic>,
    /// Those on the shared runtime during the test's calls.
    shared: Bounded<Panic>,
    /// Those that ended something that the scope spawned, and that nobody has joined.
    unjoined: BTreeMap<SpawnId, (Spawned, Panic)>,
}

/// Whether the panic came after the body had ended, when teardown may have caused it.
pub(super) fn is_after(body_ended: Option<Instant>, panic: &Panic) -> bool {
    body_ended.is_some_and(|body_ended| body_ended < panic.at)
}

impl PanicLog {
    pub fn add_own(&mut self, panic: &Panic) {
        self.own.push(panic.clone());
    }

    /// Takes a panic off the list, because it is reported in its own right.
    pub fn remove_own(&mut self, id: PanicId) {
        self.own.items.retain(|panic| panic.id != id);
    }

    pub fn add_shared(&mut self, panic: Panic) {
        if self.shared.items.iter().all(|known| known.id != panic.id) {
            self.shared.push(panic);
        }
    }

    pub fn add_unjoined(&mut self, id: SpawnId, spawned: Spawned, panic: Panic) {
        self.unjoined.insert(id, (spawned, panic));
    }

    pub fn mark_joined(&mut self, id: SpawnId) {
        self.unjoined.remove(&id);
    }

    /// Takes the panics that fail the test.
    pub fn take_failures(
        &mut self,
        deny_task_panics: bool,
        body_ended: Option<Instant>,
    ) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (spawned, panic) in mem::take(&mut self.unjoined).into_values() {
            self.remove_own(panic.id);
            failures.push(Failure::Unjoined { spawned, panic });
        }
        if deny_task_panics {
            for panic in self
                .own
                .items
                .extract_if(.., |panic| !is_after(body_ended, panic))
            {
                failures.push(Failure::TaskPanic(panic));
            }
        }
        failures
    }

    pub fn describe(&self, body_ended: Option<Instant>, report: &mut Report) {
        for panic in &self.own.items {
            let when = if is_after(body_ended, panic) {
                "during teardown, "
            } else {
                ""
            };
            report
                .panics
                .push(format!("{when}a task or thread {panic}"));
        }
        for panic in &self.shared.items {
            report.panics.push(format!(
                "during a call, a task on the shared runtime {panic}"
            ));
        }
        report.panics.omitted += self.own.omitted + self.shared.omitted;
    }
}
