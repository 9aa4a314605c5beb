//! Takes the place of a test, in order to close sessions that none owns: strays, and those of a dead run.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::account::Account;
use super::books::Books;
use super::cleanup::Cleanup;
use super::id::Id;
use super::instance::Instance;
use super::ledger::NewSession;
use super::method::Invocation;
use crate::report::{Fate, StepFailure};
use crate::scope::{Privilege, Scope, ScopeConfig, Teardown, Timing};
use crate::supervisor::{self, Steps};
use crate::util::{panic_hook, real_time};

/// How many closes may hang before the rest are left. A test, or the end of the run, is waiting.
const MOST_HANGS: u32 = 2;

pub(crate) struct StandIn {
    pub account: Arc<Account>,
    /// How long the closes have taken that did not succeed.
    time_wasted: Duration,
}

impl StandIn {
    /// A cleanup calls the user's code, which may use `Scope::current()` as it does in a test.
    pub fn new(
        name: &str,
        instance: &Arc<Instance>,
        books: &Arc<Books>,
        limit: Option<Duration>,
    ) -> Self {
        let scope = Scope::new(ScopeConfig::new(name, limit));
        let account = Account::open(&scope, instance, books);
        // So it keeps no test from any id.
        account.lock().ledger.record_mut(account.owner).has_ended = true;
        Self {
            account,
            time_wasted: Duration::ZERO,
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        let limit = self.account.step_limit();
        limit.is_some_and(|limit| self.time_wasted >= limit * MOST_HANGS)
    }

    /// Cleans the session up as its owner would, and returns its fate. `call` has created it.
    pub fn close(&mut self, id: Id, call: Invocation) -> Result<Fate, String> {
        let account = &self.account;
        let scope = account.scope.clone();
        let new = NewSession {
            created_by: call,
            timing: Timing::InBody,
            order: 0,
            view: 0,
            stamp: scope.parts.time.stamp(),
            trace: None,
        };
        let Some(key) = account.lock().ledger.take_over(account.owner, id, new) else {
            return Ok(Fate::Superseded { by: None });
        };
        let cleanup = Cleanup::new(account, key).ok_or("nothing is declared that closes it")?;

        let limit = account.step_limit();
        let started = real_time::now();
        let closed = supervisor::run_alone(limit, |timer| {
            // A panic may quote a secret, and is passed on as the error.
            panic_hook::silence_this_thread();
            let run = async move { cleanup.run(&timer).await };
            scope.bind_with(Privilege::Cleanup, run).boxed_local()
        });
        if matches!(closed, Err(_) | Ok(Fate::Postponed)) {
            // The grace for a thread that has blocked does not count.
            self.time_wasted += real_time::since(started).min(limit.unwrap_or_default());
        }
        closed.map_err(|error| error.to_string())
    }

    /// Undoes what the closes have left to the scope.
    pub fn end(self) -> Vec<StepFailure> {
        let scope = &self.account.scope;
        let teardown = Teardown(scope.clone());
        let failures =
            supervisor::run_unowned(move || teardown.take_next(), self.account.step_limit());
        scope.end(None);
        failures
    }
}
