//! Sets up a test's fixtures and runs its body. Generated code calls into this.

use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::future;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::process::{ExitCode, Termination};
use std::task::Poll;

use parking_lot::Mutex;

use super::runtime::Executor;
use super::spec::{Argument, Options, Parameter, Spec};
use super::watchdog::{Shift, Stage, Work};
use crate::panic::{self, Caught};
use crate::scope::Scope;
use crate::text::short_type_name;

/// How set-up and body ended, if they ended by themselves.
#[derive(Default)]
pub(super) enum Ending {
    #[default]
    Unfinished,
    Returned,
    SetupFailed(String),
    /// It returned a failure, described here.
    Failed(String),
    Panicked(Caught),
}

/// What this process does for a test: what its `spec` says, or else supervise it in another.
pub(super) struct Plan {
    pub spec: Spec,
    pub options: Options,
    pub parameters: &'static [Parameter],
    pub body: fn(&Body<'_>),
}

/// What a test's generated closure is given.
pub struct Body<'a> {
    pub(super) scope: &'a Scope,
    pub(super) plan: &'a Plan,
    shift: &'a Shift,
    executor: Executor<'a>,
    ending: &'a Mutex<Ending>,
    arguments: RefCell<std::vec::IntoIter<Argument>>,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        scope: &'a Scope,
        plan: &'a Plan,
        shift: &'a Shift,
        executor: Executor<'a>,
        ending: &'a Mutex<Ending>,
    ) -> Self {
        Self {
            scope,
            plan,
            shift,
            executor,
            ending,
            arguments: RefCell::default(),
        }
    }

    pub(super) fn run(self) {
        let (scope, parameters) = (self.scope, self.plan.parameters);
        let arguments = async {
            let mut arguments = Vec::with_capacity(parameters.len());
            for parameter in parameters {
                arguments.push(set_up(parameter, scope).await?);
            }
            Ok(arguments)
        };
        // This also catches what `block_on` cannot: a sync body, and the drop of a future that timed out.
        let ran = panic::catch(|| match self.complete(pin!(arguments), true) {
            Some(Ok(arguments)) => {
                self.arguments.replace(arguments.into_iter());
                (self.plan.body)(&self);
                self.end(Ending::Returned);
            }
            Some(Err(error)) => self.end(Ending::SetupFailed(error)),
            None => {}
        });
        if let Err(caught) = ran {
            self.end(Ending::Panicked(caught));
        }
    }

    /// The next parameter's fixture.
    ///
    /// # Panics
    ///
    /// If that parameter has another type, which generated code rules out.
    pub fn argument<T: 'static>(&self) -> T {
        *self
            .arguments
            .borrow_mut()
            .next()
            .and_then(|argument| argument.downcast().ok())
            .expect("arguments match parameters")
    }

    /// The future's output, unless it panics or its time runs out.
    pub fn block_on<T>(&self, future: Pin<&mut dyn Future<Output = T>>) -> Option<T> {
        self.complete(future, false)
    }

    fn complete<T>(
        &self,
        mut future: Pin<&mut dyn Future<Output = T>>,
        is_set_up: bool,
    ) -> Option<T> {
        let mut output = None;
        self.drive(is_set_up, &mut |cx| {
            future.as_mut().poll(cx).map(|value| output = Some(value))
        });
        output
    }

    fn drive(
        &self,
        is_set_up: bool,
        poll: &mut dyn FnMut(&mut std::task::Context<'_>) -> Poll<()>,
    ) {
        let mut work = pin!(panic::catch_async(future::poll_fn(|cx| {
            self.scope.follow_tokio();
            poll(cx)
        })));
        let limited = self.shift.limit(&mut work);
        // Most set-ups never wait, and so need not pay for entering the scheduler.
        match if is_set_up {
            self.executor.run_step(limited)
        } else {
            self.executor.block_on(limited)
        } {
            Some(Ok(())) => {}
            Some(Err(caught)) => self.end(Ending::Panicked(caught)),
            // Dropped in the middle of a create, it could leak a session; so it gets to finish that.
            None if self.scope.is_creating() => {
                let limit = self.scope.terms().teardown_limit;
                if self
                    .shift
                    .begin(Work {
                        stage: Stage::Creates,
                        label: None,
                        limit,
                    })
                    .is_ok()
                {
                    self.executor
                        .block_on(self.shift.limit(future::poll_fn(|cx| {
                            let settled = self
                                .scope
                                .settled()
                                .poll_until(cx, || !self.scope.is_creating());
                            if settled.is_ready() {
                                settled
                            } else {
                                work.as_mut().poll(cx).map(drop)
                            }
                        })));
                }
            }
            None => {}
        }
    }

    /// The first ending stands. One after the seal is an effect of the timeout, and is not kept.
    pub(super) fn end(&self, ending: Ending) {
        let mut first = self.ending.lock();
        if self.scope.is_sealed() || !matches!(*first, Ending::Unfinished) {
            return;
        }
        self.scope.event(match &ending {
            Ending::Panicked(caught) => {
                self.scope.claim_panic(&caught.panic);
                "the test panicked"
            }
            Ending::SetupFailed(_) => "set-up failed",
            _ => "the body returned",
        });
        *first = ending;
    }

    fn judge(&self, value: Option<impl Termination>, error: Option<String>) {
        // As under `#[test]`, this is what prints an error in full.
        if value.is_some_and(|value| value.report() != ExitCode::SUCCESS) {
            self.end(Ending::Failed(error.unwrap_or_else(|| "a failure".into())));
        }
    }
}

/// A fixture's panic is a failed set-up, so that it cannot pass for the one that a test expects.
async fn set_up(parameter: &Parameter, scope: &Scope) -> Result<Argument, String> {
    panic::catch_async((parameter.set_up)(scope))
        .await
        .unwrap_or_else(|caught| {
            scope.claim_panic(&caught.panic);
            Err(format!(
                "setting up the fixture {} {}",
                short_type_name((parameter.type_name)()),
                caught.panic
            ))
        })
}

impl Debug for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body")
            .field("scope", self.scope)
            .finish_non_exhaustive()
    }
}

/// What a body returned. Method resolution picks `judge` here for a `Result`, whose error can be
/// quoted, and through `Deref` for any other `Termination`.
#[derive(Debug)]
pub struct Returned<T>(AnyReturned<T>);

#[derive(Debug)]
pub struct AnyReturned<T>(Mutex<Option<T>>);

impl<T> Returned<T> {
    pub fn new(value: Option<T>) -> Self {
        Self(AnyReturned(Mutex::new(value)))
    }
}

impl<T: Termination, E: Debug> Returned<Result<T, E>> {
    pub fn judge(&self, body: &Body<'_>) {
        let value = self.0.0.lock().take();
        let error = value
            .as_ref()
            .and_then(|result| Some(format!("an error: {:?}", result.as_ref().err()?)));
        body.judge(value, error);
    }
}

impl<T> AnyReturned<T> {
    pub fn judge(&self, body: &Body<'_>)
    where
        T: Termination,
    {
        body.judge(self.0.lock().take(), None);
    }
}

impl<T> Deref for Returned<T> {
    type Target = AnyReturned<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
