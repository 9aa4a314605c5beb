//! Sets up a test's fixtures and runs its body. Generated code calls into this.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::{future, vec};

use futures_util::future::select;
use parking_lot::Mutex;

use super::isolate::OwnProcess;
use super::spec::{Argument, Options, Spec};
use super::verdict::Ending;
use crate::report::Failure;
use crate::scope::Scope;
use crate::supervisor::{Executor, Lease, Work};
use crate::util::panic::{self, Caught};
use crate::util::text::short_type_name;

/// A test that this process is to run.
pub(crate) struct Plan {
    pub spec: Spec,
    /// The spec's, with the flavor that its fixtures need.
    pub options: Options,
    /// Set in the process that the test is isolated in.
    pub own_process: Option<&'static OwnProcess>,
    pub body: fn(&Body<'_>),
}

/// What a test's generated closure is given.
pub struct Body<'a> {
    pub(super) scope: &'a Scope,
    pub(super) plan: &'a Plan,
    lease: &'a Lease,
    executor: Executor<'a>,
    ending: &'a Mutex<Option<Ending>>,
    arguments: RefCell<vec::IntoIter<Argument>>,
}

/// A local that follows one of the body's own, and so is dropped before it.
pub struct Marker<'a>(&'a Scope);

impl Drop for Marker<'_> {
    fn drop(&mut self) {
        self.0.parts.diagnostics.mark_drop_of_locals();
    }
}

#[derive(Clone, Copy)]
enum Part {
    SetUp,
    Body,
}

/// Runs set-up and body, and stores in `ending` how they ended.
pub(super) fn run(
    scope: &Scope,
    plan: &Plan,
    lease: &Lease,
    executor: Executor<'_>,
    ending: &Mutex<Option<Ending>>,
) {
    let body = Body {
        scope,
        plan,
        lease,
        executor,
        ending,
        arguments: RefCell::default(),
    };
    // This catches what `drive` cannot: a sync body, and the drop of a future that timed out.
    if let Err(caught) = panic::catch(|| body.set_up_and_run()) {
        body.end(Ending::Panicked(caught));
    }
}

impl Body<'_> {
    /// Returns the next parameter's fixture.
    ///
    /// # Panics
    ///
    /// If that parameter has another type, which generated code rules out.
    pub fn argument<T: 'static>(&self) -> T {
        let argument = self.arguments.borrow_mut().next();
        *argument
            .and_then(|argument| argument.downcast().ok())
            .expect("arguments match parameters")
    }

    /// Returns the future's output, or `None` if it panics or its time runs out.
    pub fn block_on<T>(&self, future: Pin<&mut dyn Future<Output = T>>) -> Option<T> {
        let mut output = None;
        self.drive(Part::Body, pin!(async { output = Some(future.await) }));
        output
    }

    /// Runs a sync body that returns something. Its frame tells a report where the body's frames end.
    pub fn call<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        Some(body())
    }

    #[must_use]
    pub fn marker(&self) -> Marker<'_> {
        Marker(self.scope)
    }

    /// Takes what the body returned. `error` is its text, if it was a `Result`.
    pub(crate) fn returned(&self, code: ExitCode, error: Option<String>) {
        if code != ExitCode::SUCCESS {
            self.end(Ending::Failed(Failure::Returned(error)));
        }
    }

    fn set_up_and_run(&self) {
        let mut arguments = None;
        self.drive(
            Part::SetUp,
            pin!(async { arguments = Some(self.set_up().await) }),
        );
        match arguments {
            Some(Ok(arguments)) => {
                self.arguments.replace(arguments.into_iter());
                (self.plan.body)(self);
                self.end(Ending::Returned);
            }
            Some(Err(failure)) => self.end(Ending::Failed(*failure)),
            None => {}
        }
    }

    /// The box keeps the frames below a set-up small. Each further page of stack costs a new thread a fault.
    async fn set_up(&self) -> Result<Vec<Argument>, Box<Failure>> {
        let mut arguments = Vec::with_capacity(self.plan.spec.parameters.len());
        for parameter in self.plan.spec.parameters {
            match panic::catch_async((parameter.set_up)(self.scope)).await {
                Ok(Ok(argument)) => arguments.push(argument),
                Ok(Err(error)) => return Err(Box::new(Failure::SetUpFailed(error))),
                // It is a failure, so that it cannot pass for the panic that a test expects.
                Err(Caught { panic, .. }) => {
                    let fixture = short_type_name((parameter.type_name)());
                    return Err(Box::new(Failure::SetUpPanicked { fixture, panic }));
                }
            }
        }
        Ok(arguments)
    }

    /// Polls the future until it finishes, panics or runs out of time. Its type is erased, so that
    /// this is compiled once.
    fn drive(&self, part: Part, mut future: Pin<&mut dyn Future<Output = ()>>) {
        let mut work = pin!(panic::catch_async(future::poll_fn(|cx| {
            self.scope.parts.time.follow_tokio();
            future.as_mut().poll(cx)
        })));
        let limited = self.lease.within_deadline(&mut work);
        let outcome = match part {
            // Most set-ups never wait, and so need not pay for entering the scheduler.
            Part::SetUp => self.executor.poll_outside_runtime(limited),
            Part::Body => self.executor.block_on(limited),
        };
        match outcome {
            Some(Ok(())) => {}
            Some(Err(caught)) => self.end(Ending::Panicked(caught)),
            None => self.finish_creates(work),
        }
    }

    /// Work that is dropped in the middle of a create could leak a session. So work whose time is
    /// up goes on for as long as a create is in flight.
    fn finish_creates(&self, work: Pin<&mut impl Future>) {
        let sessions = &self.scope.parts.sessions;
        if sessions.is_creating() && self.lease.begin(Work::Creates).is_ok() {
            sessions.set_winding_down(true);
            let creates_ended = pin!(sessions.creates_ended());
            self.executor
                .block_on(self.lease.within_deadline(select(creates_ended, work)));
            sessions.set_winding_down(false);
        }
    }

    /// The first ending stands. One after the seal is an effect of the timeout, and is not kept.
    fn end(&self, ending: Ending) {
        self.lease
            .exit_if_forked(!matches!(ending, Ending::Returned));
        let mut first = self.ending.lock();
        if first.is_some() || self.scope.parts.seal.is_set() {
            return;
        }
        let diagnostics = &self.scope.parts.diagnostics;
        diagnostics.event(match &ending {
            Ending::Returned | Ending::Failed(Failure::Returned(_)) => "the body returned",
            Ending::Failed(_) => "set-up failed",
            Ending::Panicked(_) => "the test panicked",
        });
        if let Ending::Panicked(Caught { panic, .. })
        | Ending::Failed(Failure::SetUpPanicked { panic, .. }) = &ending
        {
            diagnostics.remove_panic(panic);
        }
        *first = Some(ending);
    }
}
