//! What a test must be granted before it starts.

use std::any::{Any, TypeId};

use crate::process::admission::{Key, Need};
use crate::util::digest;

/// What a test must be granted before it starts: locks, slots, exclusivity, the shared runtime.
///
/// A fixture that asks for others in its set-up passes their needs on in
/// [`Fixture::needs`](crate::Fixture::needs). All needs are merged, and exclusive use wins.
///
/// An undeclared need for exclusivity, a lock, a slot, the shared runtime or a run-wide fixture always
/// fails the test. A plain shared proxy may go undeclared, at a price:
///
/// - The wait for it, and for its manager's start, counts against the timeout.
/// - A test that already holds something may overtake the queue, which may be waiting for that test.
/// - Two tests that each ask late for what the other holds exclusively cannot both go on. In one
///   process the second fails at once. In two, the first timeout ends the wait.
#[derive(Debug, Default)]
pub struct Needs {
    /// The fixtures whose needs are included.
    pub(super) fixtures: Vec<TypeId>,
    /// What the test queues for.
    pub(crate) queued: Vec<Need>,
    /// Whether no other session test of the process runs meanwhile.
    pub(crate) runs_alone: bool,
    /// Each says, once the shared things have started, whether the test has to run alone after all.
    pub(crate) may_run_alone: Vec<fn() -> bool>,
    pub(crate) shared_runtime: bool,
    /// Whether it holds a shared manager or fixture.
    pub(crate) has_shared: bool,
    #[cfg(feature = "tracing")]
    pub(crate) captures_logs: bool,
    /// Each starts a shared manager or fixture, and returns once that has succeeded or failed.
    pub(crate) starts: Vec<fn()>,
    /// Each returns a run-wide fixture. Another process finds it only here.
    pub(crate) run_wide: Vec<fn() -> &'static dyn Any>,
    /// Set in a process that does not run the test, where the user's expressions must not run.
    pub(crate) is_seen_from_outside: bool,
}

impl Needs {
    /// Keeps out other tests that name this lock, in any process of this user, as
    /// `#[session_test(lock = "name")]` does.
    pub fn lock(&mut self, name: &str) {
        self.add(Need {
            key: Key::Machine(digest::digest(&["lock", name])),
            label: format!("the lock {name:?}").into(),
            is_exclusive: true,
            slots: None,
        });
    }

    pub(crate) fn add_with(&mut self, need: impl FnOnce() -> Need) {
        if !self.is_seen_from_outside {
            self.add(need());
        }
    }

    /// Of two needs for one thing, the stronger wins.
    pub(crate) fn add(&mut self, need: Need) {
        let Some(known) = self.queued.iter_mut().find(|known| known.key == need.key) else {
            self.queued.push(need);
            return;
        };
        known.is_exclusive |= need.is_exclusive;
        known.slots = match (known.slots, need.slots) {
            (Some(first), Some(second)) => Some(first.min(second)),
            (first, second) => first.or(second),
        };
    }

    pub(crate) fn has_fixture(&self, fixture: TypeId) -> bool {
        self.fixtures.contains(&fixture)
    }

    pub(crate) fn covers(&self, need: &Need) -> bool {
        self.queued.iter().any(|held| held.covers(need))
    }
}
