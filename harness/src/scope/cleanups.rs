//! What must be undone for a test or a shared thing, and the one loop that hands it out.
//!
//! It is a stack. Teardown, `Proxy::finish` and the end of a shared thing all take their steps from
//! [`Cleanups::take_newest`]. So does a background thread, for whatever is left or pushed after the
//! owner has ended.

use std::mem;
use std::panic::Location;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::late::run_after_test;
use super::outcome::{Outcome, Private};
use super::sessions::{OwnedSessions, Timing};
use crate::report::{Failure, Report};
use crate::supervisor::Step;

/// How long a chain of steps, each added during the one before, may get before it counts as a loop.
const LONGEST_CHAIN: usize = 1_000;
/// The same for late sessions. A pool's task may open one for each that is closed, which is no fault.
/// So the last of such a chain is postponed until the test's tasks are gone.
const LONGEST_LATE_CHAIN: usize = 10;

/// Runs after every step, when the runtime has stopped. It gets the report if the test has failed.
type Finalizer = Box<dyn FnOnce(Option<&mut Report>) -> Option<Failure> + Send>;

/// Marks the entries that `Proxy::finish` takes together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Group {
    /// The address of the sessions' account.
    pub account: usize,
    pub view: usize,
}

pub(crate) struct Cleanups {
    /// The name of the test or the shared thing.
    pub owner: Arc<str>,
    pub step_limit: Option<Duration>,
    this: Weak<Self>,
    stack: Mutex<Stack>,
}

/// One thing to undo.
pub(crate) enum Undo {
    Step(Step),
    /// The stop of a child. It waits behind the closes that are held back, as they may need the child.
    Child(Step),
    /// The end of a manager. It waits behind those of its own sessions, unless it would miss the runtime.
    Shutdown {
        step: Step,
        needs_runtime: bool,
    },
    /// There may be very many sessions, and the test closes most of them itself. So one becomes a
    /// step only in its turn.
    Session {
        sessions: Arc<dyn OwnedSessions>,
        index: usize,
        timing: Timing,
    },
}

struct Entry {
    undo: Undo,
    group: Option<Group>,
    /// How many steps had been handed out when it was added.
    added_after: u64,
}

/// The steps that wait until the test's fixtures and tasks are gone.
#[derive(Default)]
struct HeldBack {
    /// In the order in which they are to run.
    steps: Vec<Step>,
    /// The address of each account that has a close among them.
    accounts: Vec<usize>,
    /// Whether they run only after the end of the test's runtime.
    outlast_runtime: bool,
}

#[derive(Default)]
struct Stack {
    /// Oldest first.
    entries: Vec<Entry>,
    /// Steps that wait until the owner has ended, in the order in which they are to run.
    postponed: Vec<Step>,
    held_back: HeldBack,
    finalizers: Vec<Finalizer>,
    steps_so_far: u64,
    /// The number of the latest step, and before it that of each step which led to it.
    chain: Vec<u64>,
    is_endless: bool,
    /// The failure for that, until it is reported.
    endless: Option<Failure>,
    has_ended: bool,
    has_background_thread: bool,
}

impl Cleanups {
    pub fn new(owner: Arc<str>, step_limit: Option<Duration>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            owner,
            step_limit,
            this: this.clone(),
            stack: Mutex::default(),
        })
    }

    pub fn push(&self, step: Step) {
        self.push_in(None, Undo::Step(step));
    }

    /// Adds an entry. If the owner has ended already, it is undone in the background.
    pub fn push_in(&self, group: Option<Group>, undo: Undo) {
        let mut stack = self.stack.lock();
        stack.push(group, undo);
        let has_ended = stack.has_ended;
        drop(stack);
        if has_ended {
            self.drain_in_background();
        }
    }

    /// Adds a step of the user's, unless such steps have been adding each other without end.
    #[track_caller]
    pub fn defer(&self, future: impl Future<Output: Outcome> + Send + 'static) {
        if self.is_endless() {
            return;
        }
        let caller = Location::caller();
        self.push(Step::new(
            move || format!("the step deferred at {caller}"),
            async || future.await.into_result(Private),
        ));
    }

    /// Has a step run in the background once the owner has ended.
    pub fn postpone(&self, step: Step) {
        self.stack.lock().postponed.push(step);
    }

    /// Keeps a session's close until [`release_held_back`](Self::release_held_back).
    pub fn hold_back(&self, close: Step, group: Group, outlasts_runtime: bool) {
        let held_back = &mut self.stack.lock().held_back;
        held_back.steps.push(close);
        held_back.outlast_runtime |= outlasts_runtime;
        if !held_back.accounts.contains(&group.account) {
            held_back.accounts.push(group.account);
        }
    }

    pub(super) fn holds_steps_back(&self) -> bool {
        !self.stack.lock().held_back.steps.is_empty()
    }

    pub(super) fn release_held_back(&self) {
        self.stack.lock().release_held_back();
    }

    /// Adds what must wait for the verdict, such as the removal of a directory.
    pub fn add_finalizer(
        &self,
        finalizer: impl FnOnce(Option<&mut Report>) -> Option<Failure> + Send + 'static,
    ) {
        let mut stack = self.stack.lock();
        if stack.has_ended {
            drop(stack);
            finalizer(None);
        } else {
            stack.finalizers.push(Box::new(finalizer));
        }
    }

    /// Takes the newest step, or the newest of the group.
    ///
    /// Steps may add steps, so a chain of them has a limit. Past it the owner fails, and a session
    /// that a step creates from then on is left open.
    pub fn take_newest(&self, group: Option<Group>) -> Option<Step> {
        loop {
            let mut stack = self.stack.lock();
            let entry = stack.pop(group)?;
            let must_wait = stack.held_back.must_come_before(&entry);
            drop(stack);
            let mut is_late = false;
            let step = match entry.undo {
                Undo::Child(step) | Undo::Shutdown { step, .. } if must_wait => {
                    self.stack.lock().held_back.steps.push(step);
                    continue;
                }
                Undo::Step(step) | Undo::Child(step) | Undo::Shutdown { step, .. } => step,
                Undo::Session {
                    sessions,
                    index,
                    timing,
                } => {
                    is_late = timing == Timing::Late;
                    if timing == Timing::InTeardown && self.is_endless() {
                        continue;
                    }
                    let Some(step) = sessions.cleanup_of(index) else {
                        continue;
                    };
                    step
                }
            };

            let mut stack = self.stack.lock();
            let length = stack.extend_chain(entry.added_after);
            if is_late && length > LONGEST_LATE_CHAIN {
                stack.chain.pop();
                if !stack.has_ended {
                    stack.postponed.push(step);
                    continue;
                }
            } else if length > LONGEST_CHAIN && !stack.is_endless {
                stack.is_endless = true;
                let step = (step.label)();
                stack.endless = Some(Failure::EndlessTeardown { step });
            }
            return Some(step);
        }
    }

    pub fn is_endless(&self) -> bool {
        self.stack.lock().is_endless
    }

    /// Returns, once, the failure for steps that keep adding steps.
    pub fn take_endless_failure(&self) -> Option<Failure> {
        self.stack.lock().endless.take()
    }

    pub fn has_ended(&self) -> bool {
        self.stack.lock().has_ended
    }

    /// Runs the finalizers, newest first, and returns their failures. The steps that are left or were
    /// postponed, and after them `last_steps`, run in the background.
    pub fn end(&self, last_steps: Vec<Step>, mut report: Option<&mut Report>) -> Vec<Failure> {
        let mut stack = self.stack.lock();
        stack.has_ended = true;
        stack.release_held_back();
        let postponed = mem::take(&mut stack.postponed);
        stack.put_at_bottom(postponed);
        stack.put_at_bottom(last_steps);
        let has_steps = !stack.entries.is_empty();
        let finalizers = mem::take(&mut stack.finalizers);
        drop(stack);

        if has_steps {
            self.drain_in_background();
        }
        let mut failures = Vec::new();
        for finalizer in finalizers.into_iter().rev() {
            failures.extend(finalizer(report.as_deref_mut()));
        }
        failures
    }

    fn drain_in_background(&self) {
        let has_thread = mem::replace(&mut self.stack.lock().has_background_thread, true);
        if has_thread {
            return;
        }
        let Some(this) = self.this.upgrade() else {
            return;
        };
        let take_next = move || this.take_in_background();
        run_after_test(&self.owner, take_next, self.step_limit);
    }

    fn take_in_background(&self) -> Option<Step> {
        loop {
            if let Some(failure) = self.take_endless_failure() {
                let report = async move || Err(failure.to_string());
                return Some(Step::new(|| "ending its steps".into(), report));
            }
            if let Some(step) = self.take_newest(None) {
                return Some(step);
            }
            // An entry that comes now must either be seen here, or start another thread.
            let mut stack = self.stack.lock();
            if stack.entries.is_empty() {
                stack.has_background_thread = false;
                return None;
            }
        }
    }
}

impl HeldBack {
    fn must_come_before(&self, entry: &Entry) -> bool {
        match entry.undo {
            Undo::Child(_) => !self.steps.is_empty(),
            Undo::Shutdown { needs_runtime, .. } => {
                let has_closes = entry
                    .group
                    .is_some_and(|group| self.accounts.contains(&group.account));
                has_closes && !(needs_runtime && self.outlast_runtime)
            }
            Undo::Step(_) | Undo::Session { .. } => false,
        }
    }
}

impl Stack {
    fn push(&mut self, group: Option<Group>, undo: Undo) {
        self.entries.push(Entry {
            undo,
            group,
            added_after: self.steps_so_far,
        });
    }

    fn release_held_back(&mut self) {
        let mut held_back = mem::take(&mut self.held_back);
        while let Some(step) = held_back.steps.pop() {
            self.push(None, Undo::Step(step));
        }
    }

    /// They run in their order, after all that is there.
    fn put_at_bottom(&mut self, steps: Vec<Step>) {
        if steps.is_empty() {
            return;
        }
        let above = mem::take(&mut self.entries);
        for step in steps.into_iter().rev() {
            self.push(None, Undo::Step(step));
        }
        self.entries.extend(above);
    }

    fn pop(&mut self, group: Option<Group>) -> Option<Entry> {
        if self.entries.is_empty() {
            self.chain.clear();
            return None;
        }
        let is_wanted = |entry: &mut Entry| group.is_none() || entry.group == group;
        if let Some(entry) = self.entries.pop_if(is_wanted) {
            return Some(entry);
        }
        // The whole group goes to the top, so that it is searched for only once.
        let lifted: Vec<_> = self.entries.extract_if(.., is_wanted).collect();
        if lifted.is_empty() {
            self.chain.clear();
            return None;
        }
        self.entries.extend(lifted);
        self.entries.pop()
    }

    /// Notes that the step of an entry begins, and returns the length of the chain that it ends.
    fn extend_chain(&mut self, added_after: u64) -> usize {
        // A step that began after the entry was added is not among its ancestors.
        while self.chain.pop_if(|step| *step > added_after).is_some() {}
        self.steps_so_far += 1;
        self.chain.push(self.steps_so_far);
        self.chain.len()
    }
}
