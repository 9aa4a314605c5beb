//! Checks that a close which has succeeded has really closed its session.
//!
//! The close is recorded first, and taken back if `exists` still finds the session. That finding
//! counts only if no other create has been given the id meanwhile.
//!
//! The question is best put at once, before the id can go to somebody whom the ledger does not see. But
//! the caller cannot always wait for the answer: it may be sync, or hold the manager's lock, or give
//! up. And by default a session has a grace in which to go. So what is not settled at once is a step
//! of teardown.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::account::Account;
use super::hooks::Hooks;
use super::id::Id;
use super::ledger::SessionKey;
use super::method::{Invocation, Method};
use crate::process::alarm::{self, Backoff};
use crate::process::announce::announce;
use crate::process::settings;
use crate::report::{Failure, Fate};
use crate::scope::{Privilege, Undo};
use crate::supervisor::Step;
use crate::util::error::Error;
use crate::util::{panic, real_time};

/// How many of a test's sessions on one manager may outlast their grace before the others get none.
const MOST_GRACES: u32 = 3;

/// A close that has yet to be verified. Dropping it leaves that to teardown.
pub(super) struct Unverified(Option<Box<Verification>>);

pub(super) struct Verification {
    account: Arc<Account>,
    id: Id,
    key: SessionKey,
    view: usize,
    /// `None` for teardown's own close.
    call: Option<Invocation>,
    /// Set by `verify`. There is no grace then, and `exists` must be there and give an answer.
    is_strict: bool,
}

#[derive(PartialEq, Eq)]
enum Progress {
    Done,
    /// There is no `exists` that this caller could ask.
    CannotAsk,
    /// The test itself is creating, and that create may be waiting for this very close.
    NotNow,
}

impl Unverified {
    /// Returns `None` if the close is not strict, and there is no `exists` to ask.
    #[inline]
    pub fn new(
        account: &Arc<Account>,
        id: Id,
        key: SessionKey,
        call: Invocation,
        is_strict: bool,
    ) -> Option<Self> {
        if !is_strict && account.lacks_exists.load(Ordering::Relaxed) {
            return None;
        }
        let verification = Verification {
            call: Some(call),
            is_strict,
            ..Verification::of_cleanup(account, id, key)
        };
        if is_strict || verification.can_ask() {
            Some(Self(Some(Box::new(verification))))
        } else {
            None
        }
    }

    pub fn is_strict(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|verification| verification.is_strict)
    }

    pub async fn verify(mut self) {
        let Some(verification) = &self.0 else { return };
        let is_settled = if verification.is_strict {
            verification.run(Hooks::exists_sendable).await == Progress::Done
        } else {
            let hooks = verification.hooks();
            let answer = verification.ask(&hooks, Hooks::exists_sendable);
            // The caller may hold a lock that `exists` needs.
            alarm::within(Some(settings::grace()), answer).await == Some(Some(Ok(false)))
        };
        if is_settled {
            self.0 = None;
        }
    }
}

impl Drop for Unverified {
    fn drop(&mut self) {
        if let Some(verification) = self.0.take() {
            verification.leave_to_teardown();
        }
    }
}

impl Verification {
    pub fn of_cleanup(account: &Arc<Account>, id: Id, key: SessionKey) -> Self {
        Self {
            account: Arc::clone(account),
            id,
            key,
            view: account.lock().ledger.session(key).view,
            call: None,
            is_strict: false,
        }
    }

    pub fn leave_to_teardown(self) {
        let account = Arc::clone(&self.account);
        // No verdict is left that it could change.
        if !self.is_strict && account.has_ended() {
            return;
        }
        let group = account.group(self.view);
        let call = self.call;
        let step = Step::with_timer(
            move || format!("verifying {}", name_of(call)),
            async move |timer| {
                timer.while_waiting(self.run_in_teardown()).await;
                Ok(())
            },
        );
        let cleanups = &account.scope.parts.cleanups;
        cleanups.push_in(Some(group), Undo::Step(step));
    }

    fn hooks(&self) -> Hooks {
        let creator = || -> &'static Method {
            self.account
                .lock()
                .ledger
                .session(self.key)
                .created_by
                .method
        };
        let method = self.call.map_or_else(creator, |call| call.method);
        Hooks::find(&self.account, method, self.view)
    }

    fn can_ask(&self) -> bool {
        if !self.account.is_held() {
            return false;
        }
        let can_ask = self.hooks().exists(&self.id).is_some();
        self.account.lacks_exists.store(!can_ask, Ordering::Relaxed);
        can_ask
    }

    /// Returns `None` if there is no `exists` that this caller could ask.
    async fn ask<Q>(
        &self,
        hooks: &Hooks,
        ask: fn(&Hooks, &Id) -> Option<Q>,
    ) -> Option<Result<bool, String>>
    where
        Q: Future<Output = Result<bool, String>>,
    {
        // The question is the harness's, so it meets none of the test's injected faults.
        let scope = self.account.scope.clone();
        let answer = scope.bind_with(Privilege::Cleanup, ask(hooks, &self.id)?);
        if self.is_strict {
            return Some(answer.await);
        }
        Some(panic::catch_async(answer).await.unwrap_or_else(|caught| {
            self.account
                .scope
                .parts
                .diagnostics
                .remove_panic(&caught.panic);
            Err(format!("it {}", caught.panic))
        }))
    }

    async fn run_in_teardown(&self) {
        let account = &self.account;
        if !self.is_strict && !self.outlasts_grace().await {
            return;
        }
        let mut progress = self.run(Hooks::exists).await;
        if progress == Progress::NotNow {
            let has_ended = alarm::poll_until(|| !account.has_creates_in_flight());
            alarm::within(account.step_limit(), has_ended).await;
            progress = self.run(Hooks::exists).await;
        }
        match (progress, self.call) {
            (Progress::CannotAsk, Some(call)) if self.is_strict && account.is_held() => {
                account.record_failure(Failure::CannotVerify {
                    proxy: account.name(),
                    call: call.site(),
                });
            }
            (Progress::NotNow, _) => self.announce_not_verified("a late"),
            (Progress::Done | Progress::CannotAsk, _) => {}
        }
    }

    /// Returns false as soon as the session is gone, or nothing can be known of it.
    async fn outlasts_grace(&self) -> bool {
        let account = &self.account;
        let hooks = self.hooks();
        let started = real_time::now();
        let mut backoff = Backoff::POLLING;
        while account.lock().ledger.latest(&self.id) == Some(self.key)
            && !account.is_shut_down(self.view)
        {
            let answer = alarm::within(account.step_limit(), self.ask(&hooks, Hooks::exists)).await;
            match answer.unwrap_or_else(|| Some(Err("it did not answer in time".to_owned()))) {
                Some(Ok(true)) => {}
                Some(Ok(false)) | None => break,
                Some(Err(cause)) => {
                    let close = name_of(self.call);
                    let note = format!("{close} was not verified, as `exists` failed: {cause}");
                    account.scope.parts.diagnostics.note(note);
                    break;
                }
            }
            if real_time::since(started) >= settings::grace()
                || account.remarks.lock().graces_outlasted >= MOST_GRACES
            {
                account.remarks.lock().graces_outlasted += 1;
                return true;
            }
            alarm::sleep(backoff.next_pause()).await;
        }
        false
    }

    async fn run<Q>(&self, ask: fn(&Hooks, &Id) -> Option<Q>) -> Progress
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

    async fn ask_past_rivals<Q>(&self, ask: fn(&Hooks, &Id) -> Option<Q>) -> Result<Progress, Error>
    where
        Q: Future<Output = Result<bool, String>>,
    {
        let account = &self.account;
        let hooks = self.hooks();
        while !account.is_shut_down(self.view) {
            let failed_creates = account.lock().ledger.failed_creates;
            let Some(answer) = self.ask(&hooks, ask).await else {
                return Ok(Progress::CannotAsk);
            };
            if answer == Ok(false) || (answer.is_err() && !self.is_strict) {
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
            name_of(self.call),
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
            close: name_of(self.call),
            session: account.session_name(&self.id),
            cause,
        });
        match self.call {
            Some(_) => account.push_cleanup(&pages.ledger, self.key),
            None => pages.ledger.session_mut(self.key).fate = Fate::CleanupFailed,
        }
        pages.add_to_journal(&self.id)
    }
}

fn name_of(call: Option<Invocation>) -> String {
    match call {
        Some(call) => call.site().to_string(),
        None => "teardown's close".to_owned(),
    }
}
