//! What a test wants to show if it fails, gathered before teardown has destroyed it.

use std::fmt::Display;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::handle::Scope;
use super::teardown::bind_cleanup;
use crate::report::{Excerpt, Failure, StepFailure};
use crate::supervisor::{Step, Steps};

/// Enough for a terminal's screen.
const MOST_LINES: usize = 60;

/// The steps that have yet to run, oldest first.
#[derive(Default)]
struct Pending(Mutex<Vec<Step>>);

/// Those steps, for a test that has failed.
pub(crate) struct OnFailure(pub Scope);

impl Scope {
    /// If the test fails, runs `future` before teardown, and puts its text in the report under
    /// `name`. The test's sessions, tasks and children are all still there.
    ///
    /// It runs as a teardown step does: on real time, and within the teardown limit. The report keeps
    /// the last 60 lines. A failure that only teardown finds comes too late for it.
    ///
    /// ```test_harness
    /// use session_test::prelude::*;
    ///
    /// #[session_test]
    /// async fn shows_its_log_if_it_fails(scope: Scope, project: ProjectDir) {
    ///     project.write("app.log", "started");
    ///     scope.on_failure("the log", async move { project.read("app.log") });
    /// }
    /// ```
    pub fn on_failure<F>(&self, name: impl Into<String>, future: F)
    where
        F: Future<Output: Display> + Send + 'static,
    {
        let future = future.map(|output| output.to_string());
        self.add_on_failure(name.into(), Box::pin(future));
    }

    fn add_on_failure(&self, name: String, text: BoxFuture<'static, String>) {
        let label = format!("`on_failure({name:?})`");
        let diagnostics = self.parts.diagnostics.clone();
        let step = Step::new(
            move || label.clone(),
            async move || {
                diagnostics.add_excerpt(Excerpt::last_lines(&name, &text.await, MOST_LINES));
                Ok(())
            },
        );
        let pending = self.parts.extensions.get::<Pending>();
        pending.0.lock().push(step);
        // A future that has not run may own a session's handle, and so is dropped in its turn.
        // Cleanups run newest first, so this pops the step above, or nothing if the steps have run.
        self.parts.cleanups.push(Step::new(
            || "dropping a future for `on_failure`".into(),
            async move || {
                let unused = pending.0.lock().pop();
                drop(unused);
                Ok(())
            },
        ));
    }
}

impl OnFailure {
    pub fn is_empty(&self) -> bool {
        let pending = self.0.parts.extensions.find::<Pending>();
        pending.is_none_or(|pending| pending.0.lock().is_empty())
    }
}

impl Steps for OnFailure {
    fn take_next(&self) -> Option<Step> {
        let pending = self.0.parts.extensions.get::<Pending>();
        let mut steps = pending.0.lock();
        if steps.is_empty() {
            return None;
        }
        Some(bind_cleanup(&self.0, steps.remove(0)))
    }

    fn record_failure(&self, failure: StepFailure) {
        self.0.parts.diagnostics.record(Failure::Step(failure));
    }
}
