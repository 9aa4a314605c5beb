//! What happened in a test, what it is waiting on, and what went wrong.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{panic as std_panic, thread};

use parking_lot::Mutex;

use super::Scope;
use crate::background;
use crate::panic::{self, Panic};
use crate::report::{self, Bounded, Fault, Report};

/// The latest panics of tasks on the shared runtime, which belong to no test, and their count.
static SHARED_PANICS: Mutex<VecDeque<Panic>> = Mutex::new(VecDeque::new());
static SHARED_PANIC_COUNT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Timeline {
    events: VecDeque<(Duration, Cow<'static, str>)>,
    earlier_events: usize,
    later_events: usize,
    doing: BTreeMap<u64, String>,
    waiting_on: Vec<String>,
    notes: Vec<String>,
    faults: Bounded<Fault>,
    /// Panics of the test's own tasks and threads, and those on the shared runtime during its calls.
    panics: Bounded<Panic>,
    shared_panics: Bounded<Panic>,
    /// By the key of the task or thread, with what kind it is.
    unjoined: BTreeMap<u64, (&'static str, Panic)>,
    sealed: Option<Instant>,
}

/// The payload with which a sync create unwinds when its test has ended. It is no failure.
pub(crate) struct Late;

/// Names something that the test waits on, until it is dropped.
#[derive(Debug)]
pub(crate) struct Doing(Scope, u64);

/// Has panics noted by the test that they happen in.
pub(crate) fn observe_panics() {
    panic::observe(|panic| match Scope::current() {
        Some(scope) => scope.0.timeline.lock().panics.push(panic.clone()),
        None if background::is_runtime_thread() => {
            let mut panics = SHARED_PANICS.lock();
            if panics.len() == 16 {
                panics.pop_front();
            }
            panics.push_back(panic.clone());
            SHARED_PANIC_COUNT.fetch_add(1, Ordering::Release);
        }
        None => {}
    });
}

#[inline]
pub(crate) fn shared_runtime_panics() -> u64 {
    SHARED_PANIC_COUNT.load(Ordering::Acquire)
}

impl Timeline {
    pub fn seal(&mut self) {
        self.sealed = Some(Instant::now());
    }

    pub fn is_late(&self, panic: &Panic) -> bool {
        self.sealed.is_some_and(|sealed| sealed < panic.at)
    }

    pub fn unjoined(&mut self) -> &mut BTreeMap<u64, (&'static str, Panic)> {
        &mut self.unjoined
    }
}

impl Scope {
    pub(crate) fn event(&self, event: impl Into<Cow<'static, str>>) {
        let mut timeline = self.0.timeline.lock();
        if timeline.sealed.is_some() {
            // Teardown's events must not push out those that led to the failure.
            if timeline.events.len() == 2 * report::EVENTS {
                timeline.later_events += 1;
                return;
            }
        } else if timeline.events.len() == report::EVENTS {
            timeline.events.pop_front();
            timeline.earlier_events += 1;
        }
        timeline
            .events
            .push_back((self.0.started.elapsed(), event.into()));
    }

    /// Something worth knowing if the test fails, which does not fail it.
    pub(crate) fn note(&self, note: impl Into<String>) {
        let (note, notes) = (note.into(), &mut self.0.timeline.lock().notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn doing(&self, what: String) -> Doing {
        let key = self.next_order();
        self.0.timeline.lock().doing.insert(key, what);
        Doing(self.clone(), key)
    }

    /// Keeps what the test is waiting on at this moment for its report.
    pub(crate) fn note_waits(&self) {
        let calls: Vec<_> = self
            .accounts()
            .iter()
            .flat_map(|account| account.calls())
            .collect();
        if !calls.is_empty() || !self.0.timeline.lock().doing.is_empty() {
            // A call that waits for a task that has died never returns to notice the panic.
            self.note_shared_panics(0);
        }
        let set_ups = self
            .unfinished_fixtures()
            .into_iter()
            .map(|name| format!("the set-up of the fixture {name}"));
        let timeline = &mut *self.0.timeline.lock();
        timeline.waiting_on = set_ups
            .chain(timeline.doing.values().cloned())
            .chain(calls)
            .collect();
        if timeline.waiting_on.is_empty() {
            timeline
                .waiting_on
                .push("the test's own code, and no wait, gate or declared call".into());
        }
    }

    /// Notes the panics on the shared runtime since there had been `before` of them.
    #[cold]
    pub(crate) fn note_shared_panics(&self, before: u64) {
        let latest = SHARED_PANICS.lock();
        let since = latest
            .len()
            .saturating_sub((shared_runtime_panics() - before) as usize);
        let noted = &mut self.0.timeline.lock().shared_panics;
        for panic in latest
            .range(since..)
            .filter(|panic| panic.at > self.0.started)
        {
            if noted.items.iter().all(|known| known.serial != panic.serial) {
                noted.push(panic.clone());
            }
        }
    }

    /// Takes a panic off the list of other panics, as it is reported in its own right.
    pub(crate) fn claim_panic(&self, claimed: &Panic) {
        self.0
            .timeline
            .lock()
            .panics
            .items
            .retain(|panic| panic.serial != claimed.serial);
    }

    pub(crate) fn fault(&self, fault: Fault) {
        self.0.timeline.lock().faults.push(fault);
    }

    /// Records the fault, and then stops the caller.
    pub(crate) fn fail(&self, fault: Fault) -> ! {
        let message = fault.to_string();
        self.fault(fault);
        if thread::panicking() {
            // Unwinding out of a destructor would abort every test.
            self.0
                .terms
                .stop
                .iter()
                .for_each(std::task::Waker::wake_by_ref);
            panic::park_forever();
        }
        // The report will say it, unless there is no longer going to be one.
        assert!(!self.has_ended(), "{message}");
        std_panic::resume_unwind(Box::new(message))
    }

    /// Turns the panics that must fail the test into faults. Call it once, after teardown.
    pub(crate) fn judge_panics(&self, deny_task_panics: bool) {
        let mut timeline = self.0.timeline.lock();
        for (spawner, panic) in std::mem::take(&mut timeline.unjoined).into_values() {
            timeline
                .panics
                .items
                .retain(|other| other.serial != panic.serial);
            timeline.faults.push(Fault::Unjoined { spawner, panic });
        }
        if deny_task_panics {
            let (late, denied) = std::mem::take(&mut timeline.panics.items)
                .into_iter()
                .partition(|panic| timeline.is_late(panic));
            timeline.panics.items = late;
            Vec::into_iter(denied).for_each(|panic| timeline.faults.push(Fault::TaskPanic(panic)));
        }
    }

    pub(crate) fn faults(&self) -> Bounded<Fault> {
        self.0.timeline.lock().faults.clone()
    }

    pub(crate) fn new_report(&self) -> Report {
        let body_ended =
            self.0.timeline.lock().sealed.unwrap_or_else(Instant::now) - self.0.started;
        Report {
            test: self.test_name().to_owned(),
            body_ended,
            ..Report::default()
        }
    }

    /// Adds all but the faults, whose place in the report depends on the body's own verdict.
    pub(crate) fn describe(&self, report: &mut Report) {
        let timeline = self.0.timeline.lock();
        for panic in &timeline.panics.items {
            let when = if timeline.is_late(panic) {
                "during teardown, "
            } else {
                ""
            };
            report
                .panics
                .push(format!("{when}a task or thread {panic}"));
        }
        for panic in &timeline.shared_panics.items {
            report.panics.push(format!(
                "during a call, a task on the shared runtime {panic}"
            ));
        }
        report.panics.omitted += timeline.panics.omitted + timeline.shared_panics.omitted;
        report.waiting_on.clone_from(&timeline.waiting_on);
        report.notes.extend_from_slice(&timeline.notes);
        report.add_events(timeline.events.iter().cloned(), Cow::into_owned);
        report.later_events += timeline.later_events;
        report.timeline.omitted += timeline.earlier_events;
    }
}

impl Drop for Doing {
    fn drop(&mut self) {
        self.0.0.timeline.lock().doing.remove(&self.1);
    }
}
