//! A test as the attribute describes it.

use std::any::{Any, type_name};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use crate::scope::{Fixture, Needs, Scope, TaskPanics};
use crate::util::error::Error;
use crate::util::panic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    CurrentThread,
    Local,
    MultiThread,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShouldPanic {
    No,
    Yes,
    Containing(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    None,
    /// `isolate = "process"`
    Process,
    /// `isolate`, which also moves the working directory, `HOME` and `TMPDIR`.
    Directories,
}

/// The attribute's options. Generated code names those that differ from `ASYNC` or `SYNC`.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub is_async: bool,
    pub should_panic: ShouldPanic,
    pub flavor: Flavor,
    pub worker_threads: Option<usize>,
    pub start_paused: bool,
    pub runtime_name: Option<&'static str>,
    pub timeout: Option<Duration>,
    pub teardown_timeout: Option<Duration>,
    pub task_panics: TaskPanics,
    pub deny_leaks: bool,
    pub exclusive: bool,
    pub locks: &'static [&'static str],
    pub isolation: Isolation,
    /// `None` removes the variable.
    pub env: &'static [(&'static str, Option<&'static str>)],
}

impl Options {
    pub const ASYNC: &Self = &Self {
        is_async: true,
        should_panic: ShouldPanic::No,
        flavor: Flavor::CurrentThread,
        worker_threads: None,
        start_paused: false,
        runtime_name: None,
        timeout: None,
        teardown_timeout: None,
        task_panics: TaskPanics::Lost,
        deny_leaks: false,
        exclusive: false,
        locks: &[],
        isolation: Isolation::None,
        env: &[],
    };
    pub const SYNC: &Self = &Self {
        is_async: false,
        ..*Self::ASYNC
    };
}

pub(super) type Argument = Box<dyn Any + Send>;

/// A fixture with its type erased. Its code is generated once for each type, not for each test.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub(super) type_name: fn() -> &'static str,
    pub(super) declare: fn(&mut Needs),
    pub(super) set_up: for<'a> fn(&'a Scope) -> LocalBoxFuture<'a, Result<Argument, Error>>,
}

/// Names a fixture's `Parameter` as a constant, which is evaluated once however many tests take it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a fixture",
    label = "a test's parameters must be fixtures, taken by value",
    note = "use `Scope`, `ProjectDir`, `Clock`, a `#[session_proxy]` or `#[session_fixture]` type, or implement `session_test::Fixture`"
)]
pub trait AsParameter {
    const PARAMETER: Parameter;
}

impl<T: Fixture> AsParameter for T {
    const PARAMETER: Parameter = Parameter {
        type_name: type_name::<T>,
        declare: Needs::fixture::<T>,
        set_up: |scope| {
            Box::pin(async {
                let fixture = scope.fixture::<T>().await?;
                Ok(Box::new(fixture) as Argument)
            })
        },
    };
}

/// Where a test is, and its options.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    /// "package flags function", in one literal because that is the least to compile.
    pub origin: &'static str,
    pub options: &'static Options,
    pub parameters: &'static [Parameter],
}

impl Spec {
    /// Returns the test's fixtures, for a process that does not run it.
    pub fn needs_from_outside(&self) -> Needs {
        let mut needs = Needs::default();
        needs.is_seen_from_outside = true;
        for parameter in self.parameters {
            // The process that runs the test meets the same panic, if it is real, and reports it.
            let _ = panic::catch(|| (parameter.declare)(&mut needs));
        }
        needs
    }

    /// Returns the package, the flags of `cargo test` that the compiler knew, and the function.
    ///
    /// The package is empty in a build without cargo. Each flag has a space before it.
    pub fn origin(&self) -> [&'static str; 3] {
        let (build, function) = self.origin.rsplit_once(' ').unwrap_or_default();
        let (package, flags) = build.split_at(build.find(' ').unwrap_or(build.len()));
        [package, flags, function]
    }
}
