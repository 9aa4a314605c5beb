//! The teardown stack, and the scope's way from open through sealed to ended.

use std::fmt::Debug;
use std::panic::Location;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::Scope;
use crate::background::{self, Job};
use crate::exit::{self, Phase};
use crate::panic::Caught;
use crate::report::{Fault, Report};
use crate::wakers::Wakers;

/// How long a chain of steps, each added by the one before, may get before it is taken for a loop.
const MOST_GENERATIONS: usize = 1_000;

/// What a deferred future may give: `()`, or a `Result` whose error fails the test.
#[diagnostic::on_unimplemented(
    message = "a deferred future must give `()` or a `Result`, not `{Self}`"
)]
pub trait Outcome {
    #[doc(hidden)]
    fn into_result(self, _: Sealed) -> Result<(), String>;
}

/// Other crates cannot name this, and so cannot implement `Outcome`.
#[derive(Debug)]
pub struct Sealed;

impl Outcome for () {
    fn into_result(self, _: Sealed) -> Result<(), String> {
        Ok(())
    }
}

/// The output of `async { panic!() }`. Stable Rust can name `!` only as what a function returns.
impl Outcome for <fn() -> ! as Function>::Output {
    fn into_result(self, _: Sealed) -> Result<(), String> {
        self
    }
}

pub trait Function {
    type Output;
}

impl<T> Function for fn() -> T {
    type Output = T;
}

impl<T, E: Debug> Outcome for Result<T, E> {
    fn into_result(self, _: Sealed) -> Result<(), String> {
        self.map(drop).map_err(|error| format!("{error:?}"))
    }
}

/// Names a piece of work. It is called only if that work goes wrong.
pub(crate) type Label = Arc<dyn Fn() -> String + Send + Sync>;

/// One thing to undo. It may be sent to another thread until it starts.
pub(crate) struct Step {
    pub label: Label,
    pub start: Box<dyn FnOnce() -> Job<'static> + Send>,
}

impl Step {
    pub fn new(
        label: impl Fn() -> String + Send + Sync + 'static,
        work: impl AsyncFnOnce() -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self {
            label: Arc::new(label),
            start: Box::new(|| Box::pin(async { work().await })),
        }
    }

    /// Runs the step where no test's teardown can.
    pub fn run_in_background(self, limit: Option<Duration>) -> Result<(), String> {
        background::run(limit, self.start).map_err(|cause| format!("{}: {cause}", (self.label)()))
    }
}

/// A resource that comes in numbers, and so keeps its own steps: a proxy's sessions.
pub(crate) trait Account: Send + Sync {
    fn is_creating(&self) -> bool;
    /// Records a fault for each create in flight that may leak, and stops counting them.
    fn give_up_creates(&self);
    /// The calls that are in flight, for a timeout's report.
    fn calls(&self) -> Vec<String>;
    /// The [order](Scope::next_order) of its newest step.
    fn newest(&self) -> Option<u64>;
    fn take_newest(self: Arc<Self>) -> Option<Step>;
    fn describe(&self, report: &mut Report);
    fn close(&self);
}

/// Runs last, after the runtime has stopped. It gets the report if the test has failed.
type Finalizer = Box<dyn FnOnce(Option<&mut Report>) + Send>;

#[derive(Default)]
pub(super) struct Stack {
    steps: Vec<(u64, Step)>,
    accounts: Vec<Arc<dyn Account>>,
    at_seal: Vec<Box<dyn FnOnce() + Send>>,
    finalizers: Vec<Finalizer>,
    /// When the latest step began, and each step that led to it by adding the next.
    lineage: Vec<u64>,
    looping: bool,
    ended: bool,
}

impl Scope {
    /// Runs `future` at teardown, before whatever was created earlier is undone.
    ///
    /// It runs on real time, within the teardown limit. If it gives an `Err`, panics or hangs,
    /// the test fails and teardown goes on. This is also the way to close a session through its
    /// handle.
    #[track_caller]
    pub fn defer<F>(&self, future: F)
    where
        F: Future<Output: Outcome> + Send + 'static,
    {
        if self.0.undo.lock().looping {
            return;
        }
        let caller = Location::caller();
        self.push_step(Step::new(
            move || format!("the step deferred at {caller}"),
            async || future.await.into_result(Sealed),
        ));
    }

    #[inline]
    pub(crate) fn next_order(&self) -> u64 {
        self.0.order.fetch_add(1, Relaxed)
    }

    pub(crate) fn push_step(&self, step: Step) {
        let mut stack = self.0.undo.lock();
        if stack.ended {
            drop(stack);
            return straggle(self, step);
        }
        stack.steps.push((self.next_order(), step));
    }

    pub(crate) fn open_account(&self, account: Arc<dyn Account>) {
        let mut stack = self.0.undo.lock();
        if stack.ended {
            drop(stack);
            return account.close();
        }
        stack.accounts.push(account);
    }

    /// Runs `hook` when the body has ended, or now if it has.
    pub(crate) fn at_seal(&self, hook: impl FnOnce() + Send + 'static) {
        let mut stack = self.0.undo.lock();
        if self.is_sealed() {
            drop(stack);
            return hook();
        }
        stack.at_seal.push(Box::new(hook));
    }

    pub(crate) fn finally(&self, finalizer: impl FnOnce(Option<&mut Report>) + Send + 'static) {
        let mut stack = self.0.undo.lock();
        if stack.ended {
            drop(stack);
            return finalizer(None);
        }
        stack.finalizers.push(Box::new(finalizer));
    }

    #[inline]
    pub(crate) fn is_sealed(&self) -> bool {
        self.0.sealed.load(SeqCst)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.undo.lock().ended
    }

    /// Whether the running code is too late to create anything.
    #[inline]
    pub(crate) fn is_late(&self) -> bool {
        self.is_sealed() && !self.is_privileged()
    }

    /// Marks the end of the body, and opens the gates.
    pub(crate) fn seal(&self) {
        if !self.0.sealed.swap(true, SeqCst) {
            self.0.timeline.lock().seal();
            let hooks = std::mem::take(&mut self.0.undo.lock().at_seal);
            hooks.into_iter().for_each(|hook| hook());
        }
    }

    /// To be woken by whoever ends something that teardown waits for.
    pub(crate) fn settled(&self) -> &Wakers {
        &self.0.settled
    }

    pub(crate) fn is_creating(&self) -> bool {
        self.0
            .undo
            .lock()
            .accounts
            .iter()
            .any(|account| account.is_creating())
    }

    pub(crate) fn give_up_creates(&self) {
        self.accounts()
            .iter()
            .for_each(|account| account.give_up_creates());
    }

    pub(super) fn accounts(&self) -> Vec<Arc<dyn Account>> {
        self.0.undo.lock().accounts.clone()
    }

    /// The newest thing to undo, and whether it may create more. Fixtures are dropped last, since
    /// any step may still ask for one.
    pub(crate) fn next_step(&self) -> Option<(Step, bool)> {
        let mut stack = self.0.undo.lock();
        loop {
            let own = stack.steps.last().map(|(order, _)| (*order, None));
            let accounts = stack
                .accounts
                .iter()
                .filter_map(|account| Some((account.newest()?, Some(account))));
            let Some((order, account)) = accounts.chain(own).max_by_key(|(order, _)| *order) else {
                break;
            };
            let step = match account {
                Some(account) => Arc::clone(account).take_newest(),
                None => stack.steps.pop().map(|(_, step)| step),
            };
            while stack.lineage.pop_if(|began| *began > order).is_some() {}
            stack.lineage.push(self.next_order());
            if stack.lineage.len() > MOST_GENERATIONS
                && !std::mem::replace(&mut stack.looping, true)
            {
                self.fault(Fault::EndlessTeardown);
            }
            if let Some(step) = step {
                return Some((step, !stack.looping));
            }
        }
        drop(stack);
        self.drop_newest_fixture().map(|step| (step, true))
    }

    pub(crate) fn step_ended(&self, label: &Label, outcome: Result<Result<(), String>, Caught>) {
        let result = outcome.unwrap_or_else(|caught| {
            self.claim_panic(&caught.panic);
            Err(format!("it {}", caught.panic))
        });
        if let Err(cause) = result {
            self.fault(Fault::StepFailed {
                step: label(),
                cause,
            });
        }
    }

    /// Runs the finalizers and lets go of everything, so that a clone that outlives the test is inert.
    pub(crate) fn end(&self, mut report: Option<&mut Report>) {
        self.0.undo.lock().ended = true;
        while let Some((step, _)) = self.next_step() {
            straggle(self, step);
        }
        let stack = std::mem::replace(
            &mut *self.0.undo.lock(),
            Stack {
                ended: true,
                ..Stack::default()
            },
        );
        for account in stack.accounts {
            report
                .iter_mut()
                .for_each(|report| account.describe(report));
            account.close();
        }
        for finalizer in stack.finalizers.into_iter().rev() {
            finalizer(report.as_deref_mut());
        }
        if let Some(overlay) = self.0.terms.overlay {
            overlay.end();
        }
        let _dropped_after_the_locks = (
            self.0.runtime.lock().take(),
            std::mem::take(&mut *self.0.locals.lock()),
        );
    }
}

/// Runs a step that came too late for its test's teardown. The process waits for it at exit.
pub(crate) fn straggle(scope: &Scope, step: Step) {
    let (test, limit) = (
        Arc::clone(&scope.0.terms.test),
        scope.0.terms.teardown_limit,
    );
    let (sender, receiver) = mpsc::channel();
    exit::at_exit(Phase::Stragglers, move || match receiver.recv() {
        Ok(Err(failure)) => Err(format!(
            "teardown failed after `{test}` had ended: {failure}"
        )),
        _ => Ok(()),
    });
    background::spawn("straggler", move || {
        drop(sender.send(step.run_in_background(limit)))
    });
}
