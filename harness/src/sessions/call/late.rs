//! A create that comes after the body has ended.
//!
//! **A tracked create is the application's, so it is admitted, and its session is closed.** The session
//! goes on the test's stack of cleanups like any other. Teardown takes it from there, or a background
//! thread does if the test has ended. What holds for any create holds here too: teardown needs a way to
//! the manager, and a create that is dropped in flight fails the test.
//!
//! **A create through a proxy is the test's own, so it is stopped.** Its caller unwinds, and lets go
//! of its locks. That is no failure.
//!
//! A cleanup step's create is not late, and is admitted either way. It comes here only once steps have
//! been adding steps without end, for which the test has failed.
//!
//! Two guards go with the first rule:
//!
//! - If teardown is about to drop the caller's task, an `async` create first waits a moment for that,
//!   so that it is not dropped in flight. A method that acts before it returns its future cannot wait.
//! - A caller that creates without end would never let teardown finish. After [`MOST_LATE_CREATES`] it
//!   is stopped as a proxy's is, unless it holds the manager's lock, serves other tests, or is panicking.

use std::panic::resume_unwind;
use std::thread;

use crate::process::{alarm, settings};
use crate::report::{Failure, Site};
use crate::scope::{LateCreate, Scope, is_in_spawned_task};
use crate::sessions::enclosing;

const MOST_LATE_CREATES: usize = 1_000;
/// A caller with more late creates than this is in a loop, in which the end of the runtime will find it.
const LATE_CREATES_OF_A_LOOP: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ruling {
    Admit,
    /// The same, after a [`pause`] if the call can wait.
    PauseAndAdmit,
    Stop,
}

pub(super) fn on_tracked(test: &Scope, serves_other_tests: bool, spares_caller: bool) -> Ruling {
    let parts = &*test.parts;
    let earlier = parts.sessions.count_late_create();
    if earlier >= MOST_LATE_CREATES && !spares_caller {
        return Ruling::Stop;
    }
    if serves_other_tests || parts.cleanups.has_ended() || enclosing::is_in_create_of_test() {
        return Ruling::Admit;
    }
    let is_about_to_be_dropped = is_in_spawned_task()
        || parts.sessions.is_winding_down()
        || earlier >= LATE_CREATES_OF_A_LOOP;
    if is_about_to_be_dropped {
        Ruling::PauseAndAdmit
    } else {
        Ruling::Admit
    }
}

/// If another running test has made the call, on a proxy that has outlived `owner`, that test fails.
pub(super) fn on_proxy(owner: &Scope, proxy: &'static str, call: Site) -> Ruling {
    // A destructor that runs during a panic must not unwind again.
    if thread::panicking() {
        return Ruling::Admit;
    }
    if let Some(caller) = Scope::current()
        && !caller.parts.seal.is_set()
    {
        caller.fail(Failure::StaleProxy {
            proxy,
            call,
            owner: owner.test_name().to_owned(),
        });
    }
    Ruling::Stop
}

pub(super) fn note_stop(test: &Scope, call: Site) {
    test.parts.diagnostics.note(format!(
        "{call} was stopped, as the body had ended; a teardown step creates directly, \
         or through `scope.spawn`, `spawn_thread` or `bind`"
    ));
}

/// Gives teardown time to drop the caller's task. The caller may hold a lock that a close needs, so
/// this ends well within the limit for a step.
pub(super) async fn pause(test: &Scope) {
    let grace = settings::grace();
    let limit = test.parts.cleanups.step_limit;
    alarm::sleep(limit.map_or(grace, |limit| grace.min(limit / 2))).await;
}

/// Unwinds without a message.
pub(super) fn stop_caller() -> ! {
    resume_unwind(Box::new(LateCreate))
}
