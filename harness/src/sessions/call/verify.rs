//! Checks that a close which has succeeded has really closed its session.
//!
//! The close is recorded first, and taken back if `exists` still finds the session. That finding
//! counts only if no other create has been given the id meanwhile.
//!
//! The caller cannot always wait for the answer: it may be sync, or hold the manager's lock, or give
//! up. Then the question is put at teardown, before the session would have been cleaned up.

use std::sync::Arc;

use crate::process::alarm;
use crate::process::announce::announce;
use crate::report::Failure;
use crate::scope::{Privilege, Undo};
use crate::sessions::account::Account;
use crate::sessions::hooks::Hooks;
use crate::sessions::ledger::SessionKey;
use crate::sessions::method::{Invocation, SessionId};
use crate::supervisor::Step;
use crate::util::error::Error;

/// A close that has yet to be verified. Dropping it leaves that to teardown.
pub(super) struct Unverified<Id: SessionId>(Option<Box<Verification<Id>>>);

struct Verification<Id: SessionId> {
    account: Arc<Account<Id>>,
    id: Id,
    key: SessionKey,
    view: usize,
    call: Invocation,
}

#[derive(PartialEq, Eq)]
enum Progress {
    Done,
    /// There is no `exists` that this caller could ask.
    CannotAsk,
    /// The test itself is creating, and that create may be waiting for this very close.
    NotNow,
}

impl<Id: SessionId> Unverified<Id> {
    pub fn new(account: &Arc<Account<Id>>, id: Id, key: SessionKey, call: Invocation) -> Self {
        Self(Some(Box::new(Verification {
            account: Arc::clone(account),
            id,
            key,
            view: account.lock().ledger.session(key).view,
            call,
        })))
    }

    pub async fn verify(mut self) {
        if let Some(verification) = &self.0
            && verification.run(Hooks::exists_sendable).await == Progress::Done
        {
            self.0 = None;
        }
    }
}

impl<Id: SessionId> Drop for Unverified<Id> {
    fn drop(&mut self) {
        let Some(verification) = self.0.take() else {
            return;
        };
        let account = Arc::clone(&verification.account);
        let call = verification.call.site();
        let view = verification.view;
        let step = Step::with_timer(
            move || format!("verifying {call}"),
            async move |timer| {
                timer.while_waiting(verification.run_in_teardown()).await;
                Ok(())
            },
        );
        let cleanups = &account.scope.parts.cleanups;
        cleanups.push_in(Some(account.group(view)), Undo::Step(step));
    }
}

impl<Id: SessionId> Verification<Id> {
    async fn run_in_teardown(&self) {
        let account = &self.account;
        let mut progress = self.run(Hooks::exists).await;
        if progress == Progress::NotNow {
            let has_ended = alarm::poll_until(|| !account.has_creates_in_flight());
            alarm::within(account.step_limit(), has_ended).await;
            progress = self.run(Hooks::exists).await;
        }
        match progress {
            Progress::CannotAsk if account.is_held() => {
                account.record_failure(Failure::CannotVerify {
                    proxy: account.name(),
                    call: self.call.site(),
                });
            }
            Progress::NotNow => self.announce_not_verified("a late"),
            Progress::Done | Progress::CannotAsk => {}
        }
    }

    async fn run<Q>(&self, ask: fn(&Hooks<Id>, &Id) -> Option<Q>) -> Progress
    where
        Q: Future<Output = Result<bool, String>>,
    {
        match self.ask_past_rivals(ask).await {
            Ok(progress) => progress,
            Err(error) => {
                self.account.record_failure(Failure::Harness(error));
                Progress::Done
            }
        }
    }

    async fn ask_past_rivals<Q>(
        &self,
        ask: fn(&Hooks<Id>, &Id) -> Option<Q>,
    ) -> Result<Progress, Error>
    where
        Q: Future<Output = Result<bool, String>>,
    {
        let account = &self.account;
        let hooks = Hooks::find(account, self.call.method, self.view);
        while !account.is_shut_down(self.view) {
            let failed_creates = account.lock().ledger.failed_creates;
            let Some(exists) = ask(&hooks, &self.id) else {
                return Ok(Progress::CannotAsk);
            };
            // The question is the harness's, so it meets none of the test's injected faults.
            let answer = account.scope.clone().bind_with(Privilege::Cleanup, exists);
            let answer = answer.await;
            if answer == Ok(false) {
                break;
            }
            if account.has_creates_in_flight() {
                return Ok(Progress::NotNow);
            }
            if !self.await_rivals().await? {
                break;
            }
            // A create that has failed may have held the id for a while.
            if account.lock().ledger.failed_creates == failed_creates {
                self.reopen_unless_reused(answer.err())?;
                break;
            }
        }
        Ok(Progress::Done)
    }

    /// Returns false if they take too long, which is no evidence against the close.
    async fn await_rivals(&self) -> Result<bool, Error> {
        let account = &*self.account;
        let rivals = account.rivals(|id| *id == self.id)?;
        if rivals.wait(&account.books, account.step_limit()).await {
            return Ok(true);
        }
        self.announce_not_verified("another test's");
        Ok(false)
    }

    fn announce_not_verified(&self, whose: &str) {
        announce(format_args!(
            "`{}`: {} was not verified, as {whose} create is still in flight, and may \
             have been given the id of {}",
            self.account.scope.test_name(),
            self.call.site(),
            self.account.session_name(&self.id)
        ));
    }

    /// `cause` is the error of `exists`, if it has failed.
    fn reopen_unless_reused(&self, cause: Option<String>) -> Result<(), Error> {
        let account = &self.account;
        let mut pages = account.lock();
        if pages.is_taken_by_another_run(&self.id)? || !pages.ledger.reopen(self.key) {
            return Ok(());
        }
        account.record_failure(Failure::SurvivedClose {
            call: self.call.site(),
            session: account.session_name(&self.id),
            cause,
        });
        account.push_cleanup(&pages.ledger, self.key);
        pages.add_to_journal(&self.id)
    }
}
