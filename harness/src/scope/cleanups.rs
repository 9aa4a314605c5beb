//! What must be undone for a test or a shared manager, newest first.

use std::mem;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::late::run_after_test;
use super::outcome::{Outcome, Private};
use crate::report::{Failure, Report};
use crate::supervisor::Step;
use crate::util::future::until;

/// How long a chain of steps, each added by the one before, may get before it counts as a loop.
const LONGEST_CHAIN: usize = 1_000;

/// The sessions that a test owns through one proxy.
///
/// There may be very many, and most are closed by the test. So the proxy keeps them, and makes a
/// step for one only when that is its turn.
pub(crate) trait OwnedSessions: Send + Sync {
    /// If this returns true, [`Cleanups::call_ended`] is notified when a create ends.
    fn is_creating(&self) -> bool;
    /// Records a failure for each create in flight that may leak, and stops counting them all.
    fn give_up_creates(&self);
    /// Describes the calls that are in flight, for the report of a timeout.
    fn calls_in_flight(&self) -> Vec<String>;
    /// Returns the [order](Cleanups::next_order) of the newest thing to undo.
    fn newest_order(&self) -> Option<u64>;
    fn take_newest(self: Arc<Self>) -> Option<Step>;
    /// Takes the sessions that are open now for possible leaks.
    fn note_open_sessions(&self);
    fn has_open_sessions(&self) -> bool;

    /// Records a failure if any of those has leaked. Call it after teardown.
    fn record_leaks(&self);
    fn describe(&self, report: &mut Report);
    /// The test has ended, and owns nothing from now on.
    fn release(self: Arc<Self>);
}

/// Runs after every step, when the runtime has stopped. It gets the report if the test has failed.
type Finalizer = Box<dyn FnOnce(Option<&mut Report>) -> Option<Failure> + Send>;

pub(crate) struct Cleanups {
    /// The name of the test or the shared manager.
    pub owner: Arc<str>,
    pub step_limit: Option<Duration>,
    /// Is notified when a create or close ends that a cleanup waits for.
    pub call_ended: Notify,
    next_order: AtomicU64,
    stack: Mutex<Stack>,
}

#[derive(Default)]
struct Stack {
    /// Each step with its order, oldest first.
    steps: Vec<(u64, Step)>,
    sessions: Vec<Arc<dyn OwnedSessions>>,
    finalizers: Vec<Finalizer>,
    chain: Chain,
    has_ended: bool,
}

/// Notices steps that keep adding steps.
#[derive(Default)]
pub(super) struct Chain {
    /// When the latest step began, and before it each step that led to it by adding the next.
    began: Vec<u64>,
    pub is_endless: bool,
}

impl Chain {
    /// Notes that a step that was added at `order` begins at `now`. Returns true the first time
    /// that the chain is too long.
    pub fn extend(&mut self, order: u64, now: u64) -> bool {
        // A step that began after this one was added is not among its ancestors.
        while self.began.last().is_some_and(|began| *began > order) {
            self.began.pop();
        }
        self.began.push(now);
        if self.is_endless || self.began.len() <= LONGEST_CHAIN {
            return false;
        }
        self.is_endless = true;
        true
    }
}

impl Cleanups {
    pub fn new(owner: Arc<str>, step_limit: Option<Duration>) -> Self {
        Self {
            owner,
            step_limit,
            call_ended: Notify::new(),
            next_order: AtomicU64::new(0),
            stack: Mutex::default(),
        }
    }

    /// Returns a number that places something among all that must be undone.
    #[inline]
    pub fn next_order(&self) -> u64 {
        self.next_order.fetch_add(1, Ordering::Relaxed)
    }

    /// Adds a step. If the owner has ended already, the step runs in the background.
    pub fn push(&self, step: Step) {
        let mut stack = self.stack.lock();
        if stack.has_ended {
            drop(stack);
            self.run_late(vec![step]);
        } else {
            stack.steps.push((self.next_order(), step));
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

    pub fn add_sessions(&self, sessions: Arc<dyn OwnedSessions>) {
        let mut stack = self.stack.lock();
        if !stack.has_ended {
            stack.sessions.push(sessions);
            return;
        }
        drop(stack);
        let mut steps = Vec::new();
        while let Some(step) = Arc::clone(&sessions).take_newest() {
            steps.push(step);
        }
        self.run_late(steps);
        sessions.release();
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

    /// Runs steps that can no longer be part of the owner's teardown.
    pub fn run_late(&self, steps: Vec<Step>) {
        if !steps.is_empty() {
            run_after_test(&self.owner, steps, self.step_limit);
        }
    }

    /// Takes the newest step. `on_endless` is called once, if steps keep adding steps.
    pub fn take_newest(&self, on_endless: impl Fn()) -> Option<Step> {
        let mut stack = self.stack.lock();
        loop {
            let (order, sessions) = stack.newest()?;
            let step = match sessions {
                Some(sessions) => sessions.take_newest(),
                None => stack.steps.pop().map(|(_, step)| step),
            };
            if stack.chain.extend(order, self.next_order()) {
                on_endless();
            }
            // There is no step if the newest session has been closed in the meantime.
            if step.is_some() {
                return step;
            }
        }
    }

    pub fn is_endless(&self) -> bool {
        self.stack.lock().chain.is_endless
    }

    pub fn has_ended(&self) -> bool {
        self.stack.lock().has_ended
    }

    pub fn is_creating(&self) -> bool {
        for sessions in &self.stack.lock().sessions {
            if sessions.is_creating() {
                return true;
            }
        }
        false
    }

    pub async fn creates_ended(&self) {
        until(&self.call_ended, || !self.is_creating()).await;
    }

    pub fn give_up_creates(&self) {
        for sessions in &self.stack.lock().sessions {
            sessions.give_up_creates();
        }
    }

    pub fn note_open_sessions(&self) {
        for sessions in &self.stack.lock().sessions {
            sessions.note_open_sessions();
        }
    }

    pub fn has_open_sessions(&self) -> bool {
        let stack = self.stack.lock();
        stack
            .sessions
            .iter()
            .any(|sessions| sessions.has_open_sessions())
    }

    pub fn record_leaks(&self) {
        for sessions in &self.stack.lock().sessions {
            sessions.record_leaks();
        }
    }

    pub fn calls_in_flight(&self) -> Vec<String> {
        let stack = self.stack.lock();
        stack
            .sessions
            .iter()
            .flat_map(|sessions| sessions.calls_in_flight())
            .collect()
    }

    /// Runs the finalizers, newest first, and returns their failures. Steps that are left, and
    /// after them `last_steps`, run in the background.
    pub fn end(&self, mut last_steps: Vec<Step>, mut report: Option<&mut Report>) -> Vec<Failure> {
        self.stack.lock().has_ended = true;
        let mut steps = Vec::new();
        while let Some(step) = self.take_newest(|| {}) {
            steps.push(step);
        }
        steps.append(&mut last_steps);
        self.run_late(steps);

        let ended = Stack {
            has_ended: true,
            ..Stack::default()
        };
        let stack = mem::replace(&mut *self.stack.lock(), ended);
        for sessions in stack.sessions {
            if let Some(report) = report.as_deref_mut() {
                sessions.describe(report);
            }
            sessions.release();
        }
        let mut failures = Vec::new();
        for finalizer in stack.finalizers.into_iter().rev() {
            if let Some(failure) = finalizer(report.as_deref_mut()) {
                failures.push(failure);
            }
        }
        failures
    }
}

impl Stack {
    /// Returns the order of the newest thing to undo, and its sessions unless it is a plain step.
    fn newest(&self) -> Option<(u64, Option<Arc<dyn OwnedSessions>>)> {
        let mut newest_order = self.steps.last().map(|(order, _)| *order);
        let mut newest_sessions = None;
        for sessions in &self.sessions {
            let order = sessions.newest_order();
            if order > newest_order {
                newest_order = order;
                newest_sessions = Some(sessions);
            }
        }
        Some((newest_order?, newest_sessions.cloned()))
    }
}
