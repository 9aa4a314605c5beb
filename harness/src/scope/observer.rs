//! Decides, inside the panic hook, whose a panic is, and whether it fails that test at once.
//!
//! | The panic is in | It fails the test |
//! |---|---|
//! | The body or a step | If it is not caught, which the catcher reports |
//! | A task or thread that the scope has spawned | If it is neither caught nor joined; see `spawn` |
//! | Other code that works for the test alone | At once. A hook cannot tell whether it will be caught |
//! | A plain thread that descends from the test | Once that thread is known to be the test's own |
//!
//! Descent alone is not enough. A pool that one test has started runs the jobs of all, and mostly survives
//! their panics. So such a thread is only a *suspect*, until it ends before the test does. That is not
//! needed if no other test can be running. A pool's thread that dies of a job cannot be told from the
//! test's own.

use std::cell::RefCell;

use super::current::Caller;
use super::handle::Scope;
use super::panic_log::{Source, TaskPanics};
use super::spawn;
use crate::process::announce::announce;
use crate::process::origin::Origin;
use crate::process::running::{self, StopBody};
use crate::process::{background, exit, selection, settings, shared_panics};
use crate::report::{Failure, Spawned};
use crate::supervisor;
use crate::util::panic::{Panic, PanicId};
use crate::util::test::TestId;
use crate::util::{real_time, text};

thread_local! {
    static SUSPICION: RefCell<Option<Suspicion>> = const { RefCell::new(None) };
}

/// Holds a panic against a test when the thread ends.
struct Suspicion {
    test: TestId,
    panic: PanicId,
}

/// Returns what stops the body of the test that the panic has failed.
pub(crate) fn observe_panic(panic: &mut Panic) -> Option<StopBody> {
    let scope = Scope::current();
    if exit::is_forked_copy() {
        // Its capture is a copy too, which nobody will print.
        let test = scope.as_ref()?.test_name();
        announce(format_args!("a process that `{test}` forked {panic}"));
        return None;
    }
    let Some(scope) = scope else {
        if background::is_runtime_thread() {
            shared_panics::record(panic, Origin::SharedRuntime);
        } else if let Some(origin) = Origin::of_this_shared_thread() {
            shared_panics::record(panic, origin);
        }
        return observe_descendant(panic);
    };

    if supervisor::is_in_body_or_step() {
        scope.parts.diagnostics.add_panic(panic, Source::BodyOrStep);
        return None;
    }
    await_drop_of_locals(&scope, panic);
    let is_during_body = !scope.parts.diagnostics.is_after_body(panic);
    if !scope
        .parts
        .diagnostics
        .add_panic(panic, Source::TaskOrThread)
    {
        let test = scope.test_name();
        announce(format_args!(
            "after `{test}` had ended, one of its threads {panic}"
        ));
    }
    if Caller::current().is_none_or(|caller| caller.serves_other_tests) {
        return observe_descendant(panic);
    }
    if !is_during_body || spawn::has_spawned_this_code() {
        return None;
    }
    let spawned = match tokio::task::try_id() {
        Some(_) => Spawned::Task,
        None => Spawned::Thread,
    };
    fail(&scope, panic.clone(), spawned)
}

fn observe_descendant(panic: &mut Panic) -> Option<StopBody> {
    if supervisor::is_in_body_or_step() {
        return None;
    }
    let starter = Origin::of_this_thread()?.test()?;
    let test = starter.id;
    let Some(scope) = running::scope_of(test).and_then(Scope::of_listed) else {
        announce(doubt(&starter.name, panic));
        return None;
    };
    await_drop_of_locals(&scope, panic);
    let is_during_body = !scope.parts.diagnostics.is_after_body(panic);
    if !is_during_body || scope.parts.config.task_panics == TaskPanics::Allowed {
        scope
            .parts
            .diagnostics
            .add_panic(panic, Source::TaskOrThread);
        return None;
    }
    if selection::runs_one_at_a_time() {
        return fail(&scope, panic.clone(), Spawned::Thread);
    }
    let _ = SUSPICION.try_with(|suspicion| {
        // The thread's first panic stands for all.
        suspicion.borrow_mut().get_or_insert_with(|| {
            scope.parts.diagnostics.add_suspect(panic);
            let panic = panic.id;
            Suspicion { test, panic }
        });
    });
    None
}

/// A body that drops its locals hangs up on its tasks and threads, and those may panic for that at
/// any moment. So such a panic waits here for a grace, and is dated after that. It then counts only if
/// the body has still not ended, as when that is in turn waiting for it.
fn await_drop_of_locals(scope: &Scope, panic: &mut Panic) {
    let diagnostics = &scope.parts.diagnostics;
    if diagnostics.await_drop_of_locals(settings::grace()) {
        panic.at = real_time::now();
    }
}

fn fail(scope: &Scope, panic: Panic, spawned: Spawned) -> Option<StopBody> {
    let config = &scope.parts.config;
    if config.task_panics == TaskPanics::Allowed {
        return None;
    }
    scope
        .parts
        .diagnostics
        .record(Failure::LostPanic { spawned, panic });
    Some(config.stop_body.clone())
}

impl Drop for Suspicion {
    fn drop(&mut self) {
        if let Some(scope) = running::scope_of(self.test).and_then(Scope::of_listed)
            && scope.parts.diagnostics.convict_suspect(self.panic)
        {
            (scope.parts.config.stop_body)();
        }
    }
}

/// Decides on the threads that are still suspects. Call it after the test's teardown.
pub(crate) fn judge_suspects(scope: &Scope) {
    let diagnostics = &scope.parts.diagnostics;
    for panic in diagnostics.take_suspects_after(settings::grace()) {
        if selection::has_one_test() {
            let spawned = Spawned::Thread;
            diagnostics.record(Failure::LostPanic { spawned, panic });
            continue;
        }
        let doubt = doubt(scope.test_name(), &panic);
        announce(&doubt);
        diagnostics.note(doubt);
    }
}

fn doubt(starter: &str, panic: &Panic) -> String {
    let doubt = format!(
        "a thread that `{starter}` started has outlived it, and may be serving other tests; \
         so no test fails, although it {panic}"
    );
    text::line(&doubt, 400)
}
