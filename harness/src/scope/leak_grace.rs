//! The time that a test under `deny_leaks` gives its server to notice that the client has hung up.

use parking_lot::Mutex;

use super::handle::Scope;
use super::teardown::bind_cleanup;
use crate::process::alarm::{self, Backoff};
use crate::process::settings;
use crate::report::{Failure, StepFailure};
use crate::supervisor::{Step, Steps};

/// One step, which ends as soon as no session is open. It is a step because it asks the managers.
pub(crate) struct LeakGrace {
    scope: Scope,
    step: Mutex<Option<Step>>,
}

impl LeakGrace {
    pub fn new(scope: &Scope) -> Self {
        let test = scope.clone();
        let step = Step::with_timer(
            || "looking for leaks".into(),
            async move |timer| {
                timer
                    .wait_for_others(Some(settings::grace()), await_closes(&test))
                    .await;
                Ok(())
            },
        );
        Self {
            scope: scope.clone(),
            step: Mutex::new(Some(bind_cleanup(scope, step))),
        }
    }
}

async fn await_closes(scope: &Scope) {
    for account in scope.parts.sessions.accounts() {
        let mut backoff = Backoff::POLLING;
        while account.clone().ask_if_any_is_open().await {
            alarm::sleep(backoff.next_pause()).await;
        }
    }
}

impl Steps for LeakGrace {
    fn take_next(&self) -> Option<Step> {
        self.step.lock().take()
    }

    fn record_failure(&self, failure: StepFailure) {
        self.scope.parts.diagnostics.record(Failure::Step(failure));
    }
}
