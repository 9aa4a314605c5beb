//! Checks that a close which has succeeded has really closed its session.
//!
//! The close is recorded first, and taken back if `#[exists]` still finds the session. That finding
//! counts only if no other create has been given the id meanwhile.
//!
//! The caller cannot always wait for the answer: it may be sync, or hold the manager's lock, or give
//! up. Then the question is put at teardown, before the test's sessions are cleaned up.

use std::sync::Arc;

use crate::process::alarm::{self, poll_until};
use crate::process::announce::announce;
use crate::proxy::ledger::{SessionId, SessionIndex};
use crate::proxy::rivals::Rivals;
use crate::proxy::state::ProxyState;
use crate::report::{Failure, Site};
use crate::scope::Privilege;
use crate::supervisor::Step;
use crate::util::error::Error;

/// A close that has yet to be verified. Dropping it leaves that to teardown.
pub(crate) struct Unverified<Id: SessionId>(Option<Box<Verification<Id>>>);

struct Verification<Id> {
    proxy: Arc<ProxyState<Id>>,
    id: Id,
    index: SessionIndex,
    call: Site,
}

enum Progress {
    Done,
    /// The test itself is creating, and that create may be waiting for this very close.
    NotNow,
}

impl<Id: SessionId> Unverified<Id> {
    pub(super) fn new(
        proxy: &Arc<ProxyState<Id>>,
        id: Id,
        index: SessionIndex,
        call: Site,
    ) -> Self {
        Self(Some(Box::new(Verification {
            proxy: Arc::clone(proxy),
            id,
            index,
            call,
        })))
    }

    pub(super) async fn verify(mut self) {
        if let Some(verification) = &self.0
            && let Progress::Done = verification.run().await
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
        let scope = verification.proxy.scope.clone();
        let call = verification.call;
        scope.parts.cleanups.push(Step::new(
            move || format!("verifying {call}"),
            async move || {
                verification.run().await;
                Ok(())
            },
        ));
    }
}

impl<Id: SessionId> Verification<Id> {
    async fn run(&self) -> Progress {
        match self.ask_past_rivals().await {
            Ok(progress) => progress,
            Err(error) => {
                self.proxy.record_failure(Failure::Harness(error));
                Progress::Done
            }
        }
    }

    async fn ask_past_rivals(&self) -> Result<Progress, Error> {
        let proxy = &self.proxy;
        while !proxy.is_shut_down() {
            let fruitless_creates = proxy.lock().ledger.fruitless_creates;
            let Some(exists) = proxy.exists(&self.id) else {
                proxy.record_failure(Failure::CannotVerify {
                    proxy: proxy.name,
                    call: self.call,
                });
                break;
            };
            // The question is the harness's, so it meets none of the test's injected faults.
            let answer = proxy.scope.clone().bind_with(Privilege::Cleanup, exists);
            let answer = answer.await;
            if answer == Ok(false) {
                break;
            }
            if proxy.has_creates_in_flight() {
                return Ok(Progress::NotNow);
            }
            if !self.await_rivals().await? {
                break;
            }
            // A create that has failed may have held the id for a while.
            if proxy.lock().ledger.fruitless_creates == fruitless_creates {
                self.reopen_unless_reused(answer.err())?;
                break;
            }
        }
        Ok(Progress::Done)
    }

    /// Returns false if they take too long, which is no evidence against the close.
    async fn await_rivals(&self) -> Result<bool, Error> {
        let proxy = &self.proxy;
        let rivals = Rivals::of(&self.id, proxy.owner, &mut proxy.lock())?;
        // As a step of teardown, this has to end within the step's limit.
        let limit = proxy.scope.parts.cleanups.step_limit.map(|limit| limit / 2);
        let have_ended = poll_until(|| rivals.have_ended(&proxy.lock()));
        if alarm::within(limit, have_ended).await.is_some() {
            return Ok(true);
        }
        announce(format_args!(
            "`{}`: {} was not verified, as another test's create is still in flight, and may \
             have been given the id of {}",
            proxy.scope.test_name(),
            self.call,
            proxy.session_name(&self.id)
        ));
        Ok(false)
    }

    /// `cause` is the error of `#[exists]`, if it has failed.
    fn reopen_unless_reused(&self, cause: Option<String>) -> Result<(), Error> {
        let proxy = &self.proxy;
        let mut manager_state = proxy.lock();
        let ledger = &mut manager_state.ledger;
        if ledger.is_owned(&self.id) || !ledger.is_latest(proxy.owner, self.index) {
            return Ok(());
        }
        if manager_state.is_taken_by_another_run(&self.id)? {
            return Ok(());
        }
        manager_state.ledger.reopen(proxy.owner, self.index);
        proxy.record_failure(Failure::SurvivedClose {
            call: self.call,
            session: proxy.session_name(&self.id),
            cause,
        });
        manager_state.add_to_journal(&self.id)
    }
}
