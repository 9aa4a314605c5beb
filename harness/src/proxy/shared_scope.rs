//! What a shared manager owns.

use std::borrow::BorrowMut;
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use crate::child::Child;
use crate::error::Error;
use crate::exit::{self, Phase};
use crate::project::ProjectDir;
use crate::scope::{Outcome, Scope, Terms};

/// As a [`Scope`] is to a test, so this is to a `#[shared]` manager, whose constructor may take it.
///
/// What it owns lasts as long as the process, and is undone after the manager's `#[shutdown]`.
#[derive(Clone, Debug)]
pub struct SharedScope(Scope);

impl SharedScope {
    pub(super) fn new(proxy: &str, teardown_limit: Option<Duration>) -> Self {
        let scope = Scope::new(Terms {
            test: proxy.into(),
            teardown_limit,
            ..Terms::default()
        });
        let ending = scope.clone();
        exit::at_exit(Phase::Managers, move || {
            let steps = std::iter::from_fn(|| ending.next_step());
            let mut failures: Vec<_> = steps
                .filter_map(|(step, _)| step.run_in_background(teardown_limit).err())
                .collect();
            ending.end(None);
            failures.extend(ending.faults().items.iter().map(ToString::to_string));
            if failures.is_empty() {
                Ok(())
            } else {
                Err(format!(
                    "the teardown of {} failed: {}",
                    ending.test_name(),
                    failures.join("; ")
                ))
            }
        });
        Self(scope)
    }

    /// As [`Scope::spawn_child`], for a server that all tests use.
    ///
    /// # Errors
    ///
    /// If the program cannot be started.
    pub fn spawn_child(&self, command: impl BorrowMut<Command>) -> Result<Child, Error> {
        self.0.spawn_child(command)
    }

    /// As [`Scope::listener`].
    ///
    /// # Errors
    ///
    /// If the system has no port or descriptor to spare.
    pub fn listener(&self) -> Result<TcpListener, Error> {
        self.0.listener()
    }

    /// A new, empty directory, which is removed when the process ends.
    ///
    /// # Errors
    ///
    /// If it cannot be created.
    pub fn dir(&self) -> Result<ProjectDir, Error> {
        ProjectDir::create(&self.0)
    }

    /// Runs `future` when the process ends. If it fails, so does the run.
    #[track_caller]
    pub fn defer<F>(&self, future: F)
    where
        F: Future<Output: Outcome> + Send + 'static,
    {
        self.0.defer(future);
    }
}
