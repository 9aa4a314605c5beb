//! What went wrong in a test, what happened before, and what the test is waiting on.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, mem};

use parking_lot::{Condvar, Mutex};

use super::panic_log::{self, PanicLog, Source, TaskPanics, When};
use super::tasks::SpawnId;
use crate::process::origin::Origin;
use crate::process::shared_panics;
use crate::report::{self, Bounded, Excerpt, Failure, Report, Site, Spawned, Timeline};
use crate::util::panic::{Panic, PanicId};
use crate::util::real_time;
use crate::util::test::Test;
use std::collections::BTreeMap;

const MOST_NOTES: usize = 64;

/// Its lock is the innermost of all, so these methods may be called under any other.
pub(crate) struct Diagnostics {
    test: Test,
    started: Instant,
    state: Mutex<State>,
    /// It is notified when the body ends, and when a suspect is convicted.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Set once the body has run its last statement.
    is_dropping_locals: bool,
    body_ended: Option<Instant>,
    /// From then on, nothing that is recorded will be read.
    has_test_ended: bool,
    failures: Bounded<Failure>,
    notes: Vec<String>,
    excerpts: Vec<Excerpt>,
    panics: PanicLog,
    events: EventLog,
    /// What the test is waiting on now, oldest first.
    awaited: BTreeMap<u64, Awaited>,
    next_awaited: u64,
    /// What it was waiting on when its time ran out.
    awaited_at_timeout: Vec<String>,
}

/// The last events before the body ended, and the first after that.
#[derive(Default)]
struct EventLog {
    kept: VecDeque<(Duration, Cow<'static, str>)>,
    omitted_earlier: usize,
    omitted_later: usize,
}

/// Something that a test waits on.
#[derive(Debug)]
pub(crate) enum Awaited {
    /// This is not text yet, because a test may make very many calls.
    Call {
        manager: &'static str,
        site: Site,
    },
    Other(String),
}

/// Keeps an [`Awaited`] listed until it is dropped.
pub(crate) struct AwaitedGuard {
    diagnostics: Arc<Diagnostics>,
    key: u64,
}

impl Diagnostics {
    pub(super) fn new(test: Test, started: Instant) -> Self {
        Self {
            test,
            started,
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Fails the test, and lets the caller go on.
    pub fn record(&self, failure: Failure) {
        if failure.is_repeat_for(self.test.id) {
            return;
        }
        let mut state = self.state.lock();
        if let Some(panic) = failure.panic() {
            state.panics.remove_own(panic.id);
        }
        state.failures.push(failure);
    }

    pub fn has_failures(&self) -> bool {
        !self.state.lock().failures.is_empty()
    }

    pub fn failures(&self) -> Vec<Failure> {
        self.state.lock().failures.items.clone()
    }

    /// Adds something that is worth knowing if the test fails, and that does not fail it.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        let notes = &mut self.state.lock().notes;
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(super) fn add_excerpt(&self, excerpt: Excerpt) {
        self.state.lock().excerpts.push(excerpt);
    }

    /// Adds an event to the timeline.
    pub fn event(&self, event: impl Into<Cow<'static, str>>) {
        let mut state = self.state.lock();
        let has_body_ended = state.body_ended.is_some();
        state
            .events
            .push(real_time::since(self.started), event.into(), has_body_ended);
    }

    pub(super) fn mark_body_ended(&self) {
        self.state
            .lock()
            .body_ended
            .get_or_insert_with(real_time::now);
        self.changed.notify_all();
    }

    pub fn mark_drop_of_locals(&self) {
        self.state.lock().is_dropping_locals = true;
    }

    pub(super) fn is_dropping_locals(&self) -> bool {
        self.state.lock().is_dropping_locals
    }

    /// If the body is dropping its locals, waits at most `limit` for it to end, and returns true.
    pub(super) fn await_drop_of_locals(&self, limit: Duration) -> bool {
        let is_at_it = |state: &mut State| state.is_dropping_locals && state.body_ended.is_none();
        let mut state = self.state.lock();
        if !is_at_it(&mut state) {
            return false;
        }
        self.changed.wait_while_for(&mut state, is_at_it, limit);
        true
    }

    pub fn waiting_on(self: &Arc<Self>, awaited: Awaited) -> AwaitedGuard {
        let mut state = self.state.lock();
        let key = state.next_awaited;
        state.next_awaited += 1;
        state.awaited.insert(key, awaited);
        AwaitedGuard {
            diagnostics: Arc::clone(self),
            key,
        }
    }

    /// Keeps, for the report, all that the test is waiting on at this moment.
    pub(super) fn keep_awaited(&self, fixtures: Vec<String>, calls: Vec<String>) {
        let awaited: Vec<_> = self
            .state
            .lock()
            .awaited
            .values()
            .map(ToString::to_string)
            .collect();
        if !calls.is_empty() || !awaited.is_empty() {
            // A call that waits for a task that has died never returns to notice the panic.
            self.add_shared_panics_since(0);
        }
        let set_ups = fixtures
            .iter()
            .map(|name| format!("the set-up of the fixture {name}"));
        let mut all: Vec<_> = set_ups.chain(awaited).chain(calls).collect();
        if all.is_empty() {
            all.push("the test's own code, and no wait, gate or declared call".into());
        }
        self.state.lock().awaited_at_timeout = all;
    }

    pub(super) fn mark_test_ended(&self) {
        self.state.lock().has_test_ended = true;
    }

    /// Lists a panic. Returns false if the test has ended, so that nobody will see it here.
    pub(super) fn add_panic(&self, panic: &Panic, source: Source) -> bool {
        let mut state = self.state.lock();
        state.panics.add_own(panic, source);
        !state.has_test_ended
    }

    /// Takes the body's own panic off that list.
    pub fn remove_panic(&self, panic: &Panic) {
        self.state.lock().panics.remove_own(panic.id);
    }

    /// Lists the panics on the shared runtime since [`shared_panics::count`] was `earlier_count`.
    #[cold]
    pub fn add_shared_panics_since(&self, earlier_count: u64) {
        for shared in shared_panics::since(earlier_count) {
            if shared.origin == Origin::SharedRuntime && shared.panic.at > self.started {
                self.state
                    .lock()
                    .panics
                    .add_shared(When::DuringCall, shared);
            }
        }
    }

    /// Lists all panics so far of the shared tasks or threads that descend from `origin`.
    pub fn add_shared_panics_of(&self, origin: Origin) {
        for shared in shared_panics::since(0) {
            if shared.origin == origin {
                let when = if shared.panic.at > self.started {
                    When::DuringTest
                } else {
                    When::BeforeTest
                };
                self.state.lock().panics.add_shared(when, shared);
            }
        }
    }

    pub fn is_after_body(&self, panic: &Panic) -> bool {
        panic_log::is_after(self.state.lock().body_ended, panic)
    }

    /// The panic fails the test, unless [`mark_joined`](Self::mark_joined) follows.
    pub(super) fn add_unjoined(&self, id: SpawnId, spawned: Spawned, panic: Panic) {
        self.state.lock().panics.add_unjoined(id, spawned, panic);
    }

    pub(super) fn mark_joined(&self, id: SpawnId) {
        self.state.lock().panics.take_unjoined(id);
    }

    /// Nobody can join it any more. Returns true if that fails the test.
    pub(super) fn give_up_join(&self, id: SpawnId) -> bool {
        let Some(failure) = self.state.lock().panics.take_unjoined(id) else {
            return false;
        };
        self.record(failure);
        true
    }

    pub(super) fn add_suspect(&self, panic: &Panic) {
        self.state.lock().panics.suspects.push(panic.clone());
    }

    /// Fails the test for that panic. Returns false if it is no suspect's any more.
    pub(super) fn convict_suspect(&self, id: PanicId) -> bool {
        let state = &mut *self.state.lock();
        let suspects = &mut state.panics.suspects.items;
        let Some(position) = suspects.iter().position(|panic| panic.id == id) else {
            return false;
        };
        let panic = suspects.remove(position);
        let spawned = Spawned::Thread;
        state.panics.remove_own(id);
        state.failures.push(Failure::LostPanic { spawned, panic });
        self.changed.notify_all();
        true
    }

    /// Takes the panics of the suspects that are not convicted within `limit`.
    pub(super) fn take_suspects_after(&self, limit: Duration) -> Vec<Panic> {
        let has_suspects = |state: &mut State| !state.panics.suspects.is_empty();
        let mut state = self.state.lock();
        if has_suspects(&mut state) {
            self.changed.wait_while_for(&mut state, has_suspects, limit);
        }
        mem::take(&mut state.panics.suspects.items)
    }

    /// Whether [`judge_panics`](Self::judge_panics) would fail the test if it were called now.
    pub fn has_fatal_panics(&self, rule: TaskPanics) -> bool {
        let state = self.state.lock();
        let failures = state.panics.clone().take_failures(rule, state.body_ended);
        !failures.is_empty()
    }

    /// Records a failure for each panic so far that must fail the test.
    pub fn judge_panics(&self, rule: TaskPanics) {
        let mut state = self.state.lock();
        let body_ended = state.body_ended;
        let failures = state.panics.take_failures(rule, body_ended);
        drop(state);
        for failure in failures {
            self.record(failure);
        }
    }

    /// Returns an empty report, whose timeline is centred on the end of the body.
    pub fn new_report(&self) -> Report {
        let body_ended = self.state.lock().body_ended.unwrap_or_else(real_time::now);
        Report {
            test: self.test.name.to_string(),
            timeline: Timeline::around(body_ended - self.started),
            ..Report::default()
        }
    }

    pub fn describe(&self, report: &mut Report) {
        let state = self.state.lock();
        report.failures = state.failures.clone();
        report.waiting_on = state.awaited_at_timeout.clone();
        report.notes.extend_from_slice(&state.notes);
        report.on_failure = state.excerpts.clone();
        state.panics.describe(state.body_ended, report);
        state.events.describe(&mut report.timeline);
    }
}

impl EventLog {
    fn push(&mut self, time: Duration, event: Cow<'static, str>, has_body_ended: bool) {
        // Teardown's events must not push out those that led to the failure.
        if has_body_ended && self.kept.len() == 2 * report::EVENTS {
            self.omitted_later += 1;
            return;
        }
        if !has_body_ended && self.kept.len() == report::EVENTS {
            self.kept.pop_front();
            self.omitted_earlier += 1;
        }
        self.kept.push_back((time, event));
    }

    fn describe(&self, timeline: &mut Timeline) {
        timeline.add(self.kept.iter().cloned(), Cow::into_owned);
        timeline.omitted_earlier += self.omitted_earlier;
        timeline.omitted_later += self.omitted_later;
    }
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { manager, site } => write!(f, "a call on {manager}: {site}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Drop for AwaitedGuard {
    fn drop(&mut self) {
        self.diagnostics.state.lock().awaited.remove(&self.key);
    }
}
