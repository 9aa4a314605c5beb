//! The panics that happened around a test's body, and which of them fail the test.

use std::mem;
use std::time::Instant;

use super::tasks::SpawnId;
use crate::process::origin::Origin;
use crate::process::shared_panics::SharedPanic;
use crate::report::{Bounded, Failure, Report, Spawned};
use crate::util::panic::{Panic, PanicId};

/// Which panics of its tasks and threads fail a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskPanics {
    /// `allow_task_panics`
    Allowed,
    /// Those that are not known to be caught or joined.
    Lost,
    /// `deny_task_panics`
    Denied,
}

/// Where in a test a panic happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    BodyOrStep,
    TaskOrThread,
}

/// When a shared task or thread panicked.
#[derive(Clone, Copy, Debug)]
pub(super) enum When {
    BeforeTest,
    DuringTest,
    DuringCall,
}

#[derive(Clone, Default)]
pub(super) struct PanicLog {
    /// Those in the test's own tasks and threads, unless a failure quotes them.
    own: Bounded<Panic>,
    /// Those in the body or a step, unless a failure quotes them. A property test catches very many.
    in_body: Bounded<Panic>,
    shared: Bounded<(When, SharedPanic)>,
    /// Those that ended something that the scope spawned, and that nobody has joined.
    unjoined: Vec<(SpawnId, Spawned, Panic)>,
    /// Those of plain threads that may be serving other tests.
    pub suspects: Bounded<Panic>,
}

/// Whether the panic came after the body had ended, when teardown may have caused it.
pub(super) fn is_after(body_ended: Option<Instant>, panic: &Panic) -> bool {
    body_ended.is_some_and(|body_ended| body_ended < panic.at)
}

impl PanicLog {
    pub fn add_own(&mut self, panic: &Panic, source: Source) {
        self.remove_own(panic.id);
        match source {
            Source::BodyOrStep => self.in_body.push(panic.clone()),
            Source::TaskOrThread => self.own.push(panic.clone()),
        }
    }

    /// Takes a panic off the list, because it is reported in its own right.
    pub fn remove_own(&mut self, id: PanicId) {
        self.own.items.retain(|panic| panic.id != id);
        self.in_body.items.retain(|panic| panic.id != id);
    }

    pub fn add_shared(&mut self, when: When, shared: SharedPanic) {
        if self
            .shared
            .items
            .iter()
            .all(|(_, known)| known.panic.id != shared.panic.id)
        {
            self.shared.push((when, shared));
        }
    }

    pub fn add_unjoined(&mut self, id: SpawnId, spawned: Spawned, panic: Panic) {
        let position = self.unjoined.partition_point(|(other, ..)| *other < id);
        self.unjoined.insert(position, (id, spawned, panic));
    }

    /// Returns the failure for the panic of a task or thread, if it has had one, and forgets that.
    pub fn take_unjoined(&mut self, id: SpawnId) -> Option<Failure> {
        let position = self.unjoined.iter().position(|(other, ..)| *other == id)?;
        let (_, spawned, panic) = self.unjoined.remove(position);
        Some(Failure::Unjoined { spawned, panic })
    }

    /// Takes the panics that fail the test.
    pub fn take_failures(&mut self, rule: TaskPanics, body_ended: Option<Instant>) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (_, spawned, panic) in mem::take(&mut self.unjoined) {
            self.remove_own(panic.id);
            failures.push(Failure::Unjoined { spawned, panic });
        }
        if rule == TaskPanics::Denied {
            for panic in self
                .own
                .items
                .extract_if(.., |panic| !is_after(body_ended, panic))
            {
                failures.push(Failure::DeniedPanic(panic));
            }
            for panic in self
                .in_body
                .items
                .extract_if(.., |panic| !is_after(body_ended, panic))
            {
                failures.push(Failure::CaughtPanic(panic));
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
        // Those that the body caught itself are its own business.
        for panic in self
            .in_body
            .items
            .iter()
            .filter(|panic| is_after(body_ended, panic))
        {
            report
                .panics
                .push(format!("during teardown, the body or a step {panic}"));
        }
        for (when, SharedPanic { panic, origin }) in &self.shared.items {
            let when = match when {
                When::BeforeTest => "before this test, ",
                When::DuringTest => "",
                When::DuringCall => "during a call, ",
            };
            let who = match origin {
                Origin::SharedRuntime => "a task on the shared runtime",
                Origin::Manager(_) | Origin::Test(_) => "a thread of a shared manager",
            };
            report.panics.push(format!("{when}{who} {panic}"));
        }
        report.panics.omitted += self.own.omitted + self.shared.omitted;
    }
}
