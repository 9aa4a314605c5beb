//! The cleanup of one session, which must never close a newer session that has the same id.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::account::Account;
use super::hooks::Hooks;
use super::id::Id;
use super::ledger::{Session, SessionKey};
use super::rivals::Rivals;
use super::verify::Verification;
use crate::process::alarm::{self, poll_until};
use crate::process::announce::announce;
use crate::process::{running, shortage};
use crate::report::{self, Fate, StepError};
use crate::scope::Timing;
use crate::supervisor::{Step, StepTimer};
use crate::util::error::Error;
use crate::util::future::{Job, until};
use crate::util::panic::{self, Panic};
use crate::util::real_time;

/// How long a cleanup leaves a session to a close that is already in flight.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Cleanup {
    account: Arc<Account>,
    hooks: Hooks,
    key: SessionKey,
    id: Id,
}

/// What a cleanup finds under the session's id.
enum Presence {
    Nothing,
    /// A session, which the ledger has on record by now if it is another's.
    Something,
    /// A rival create is still in flight.
    Undecided,
}

/// This still has its cleanup when it is dropped only if that has timed out. A task of the test may hold what the close
/// needs, and only the end of the runtime stops that task.
struct FirstTry<'a>(Option<&'a Cleanup>);

impl Drop for FirstTry<'_> {
    fn drop(&mut self) {
        let Some(Cleanup { account, key, .. }) = self.0 else {
            return;
        };
        let parts = &*account.scope.parts;
        if parts.tasks.has_plain_tasks()
            && let Some(again) = Cleanup::new(account, *key)
        {
            parts.diagnostics.note(
                "a close that timed out was tried again once the test's tasks were gone; if one of those held \
                 it up, start that with `scope.spawn`, which is stopped before anything is closed",
            );
            let stamp = parts.time.stamp();
            account
                .lock()
                .ledger
                .end_cleanup(*key, Fate::CleanupFailed, stamp);
            again.hold_back_second_try(None);
        }
    }
}

impl Cleanup {
    /// Returns `None` if nothing leads to a close for the session.
    pub fn new(account: &Arc<Account>, key: SessionKey) -> Option<Self> {
        let pages = account.lock();
        let session = pages.ledger.session(key);
        let id = session.id.clone();
        let method = session.created_by.method;
        let view = session.view;
        drop(pages);
        let hooks = Hooks::find(account, method, view);
        if !hooks.can_close() {
            return None;
        }
        Some(Self {
            account: Arc::clone(account),
            hooks,
            key,
            id,
        })
    }

    pub fn into_step(self) -> Step {
        Step::with_timer(self.label(), async move |timer| {
            if !self.may_be_obstructed() {
                let fate = self.run(&timer).await?;
                self.follow_up(&fate);
                return Ok(());
            }
            let mut first_try = FirstTry(Some(&self));
            let outcome = panic::catch_async(self.run(&timer)).await;
            first_try.0 = None;
            drop(first_try);
            let error = match outcome {
                Ok(Ok(fate)) => {
                    self.follow_up(&fate);
                    return Ok(());
                }
                Ok(Err(error)) => error,
                // The harness has stopped the close, for a failure that it has recorded.
                Err(caught) if caught.panic.recorded_by.is_some() => resume_unwind(caught.payload),
                Err(caught) => self.note_panic(&caught.panic),
            };
            Box::pin(self.try_again_later(error)).await
        })
    }

    /// Whether a fixture or task of the test is still there, which may be using the session.
    fn may_be_obstructed(&self) -> bool {
        let parts = &*self.account.scope.parts;
        let is_in_teardown = parts.seal.is_set() && !parts.cleanups.has_ended();
        if !is_in_teardown {
            return false;
        }
        // A manager of the test's own is among the fixtures, and is not in its own way.
        let own_manager = usize::from(!self.account.instance.is_shared());
        parts.fixtures.count_values() > own_manager || parts.tasks.may_outlast_cleanups()
    }

    /// Takes a close that has panicked for one that has failed, and returns its error.
    fn note_panic(&self, panic: &Panic) -> String {
        let parts = &*self.account.scope.parts;
        parts.diagnostics.remove_panic(panic);
        let stamp = parts.time.stamp();
        self.account
            .lock()
            .ledger
            .end_cleanup(self.key, Fate::CleanupFailed, stamp);
        StepError::Panicked(panic.clone()).to_string()
    }

    /// Holds a second try back until the test's fixtures and tasks are gone. Returns the error now if the
    /// session is gone, as a second try would then only hide it.
    async fn try_again_later(self, error: String) -> Result<(), String> {
        if self.ask(|session| session.fate != Fate::CleanupFailed) {
            return Err(error);
        }
        if let Some(exists) = self.hooks.exists(&self.id)
            && let Ok(Ok(false)) = panic::catch_async(exists).await
        {
            return Err(error);
        }
        let label = self.label()();
        self.account.scope.parts.diagnostics.note(format!(
            "{label} was tried again once the test's fixtures and tasks were gone, after: {error}"
        ));
        self.hold_back_second_try(Some(error));
        Ok(())
    }

    /// `first_error` is `None` if it has been reported.
    fn hold_back_second_try(self, first_error: Option<String>) {
        let scope = self.account.scope.clone();
        let group = self.account.group(self.ask(|session| session.view));
        let second_try = Step::with_timer(self.label(), async move |timer| {
            self.account.lock().ledger.allow_another_cleanup(self.key);
            // The first error leads, as the second may only say that the test's runtime has ended.
            let with_first = |second| match first_error {
                Some(first) if first != second => {
                    format!("{first}; then, at the second try: {second}")
                }
                _ => second,
            };
            let fate = self.run(&timer).await.map_err(with_first)?;
            self.follow_up(&fate);
            Ok(())
        });
        let outlasts_runtime = scope.parts.tasks.may_outlast_cleanups();
        scope
            .parts
            .cleanups
            .hold_back(second_try, group, outlasts_runtime);
    }

    fn follow_up(self, fate: &Fate) {
        if *fate == Fate::Postponed {
            self.postpone();
        } else if (*fate == Fate::CleanedUp || fate.was_closed_by_a_call())
            && self.hooks.exists(&self.id).is_some()
        {
            Verification::of_cleanup(&self.account, self.id, self.key).leave_to_teardown();
        }
    }

    fn label(&self) -> impl Fn() -> String + use<> {
        let manager = self.account.name();
        let id = self.id.clone();
        let (timing, call) = self.ask(|session| (session.timing, session.created_by.site()));
        move || {
            let session = report::session_name(manager, &id);
            match timing {
                Timing::InTeardown => {
                    format!("closing {session}, which teardown had created by {call}")
                }
                Timing::InBody | Timing::Late => format!("closing {session}"),
            }
        }
    }

    /// Returns the session's fate.
    ///
    /// If the close hangs, that stays `Cleaning`, and a journal's entry stays for a sweep.
    pub async fn run(&self, timer: &StepTimer) -> Result<Fate, String> {
        let account = &self.account;
        if !account.lock().ledger.begin_cleanup(self.key) {
            return Ok(self.ask(|session| session.fate.clone()));
        }
        let closed = self.close_if_ours(timer).await;
        let stamp = account.scope.parts.time.stamp();

        let mut pages = account.lock();
        let fate = closed.clone().unwrap_or(Fate::CleanupFailed);
        pages.ledger.end_cleanup(self.key, fate, stamp);
        closed?;
        let erased = pages.erase_from_journal(&self.id);
        erased.map_err(|error| error.to_string())?;
        Ok(pages.ledger.session(self.key).fate.clone())
    }

    fn postpone(self) {
        let account = Arc::clone(&self.account);
        if account.has_ended() {
            announce(format_args!(
                "leaving {} to the next run, as another run's create is still in flight and may \
                 have been given its id",
                account.session_name(&self.id)
            ));
            return;
        }
        let label = self.label()();
        account.remarks.lock().postponed.push(label);
        account.scope.parts.cleanups.postpone(self.into_step());
    }

    async fn close_if_ours(&self, timer: &StepTimer) -> Result<Fate, String> {
        // The rare waits are boxed. Unoptimised, they would otherwise deepen every test's stack by
        // pages, and each page is a fault on a new thread.
        if self.has_close_in_flight() {
            self.await_close_in_flight().await;
        }
        if self.may_have_vanished() {
            match self.look(timer).await? {
                Presence::Nothing => return Ok(Fate::Vanished),
                Presence::Undecided => return Ok(Fate::Postponed),
                Presence::Something => {}
            }
        }
        let is_another_runs = || self.account.lock().is_taken_by_another_run(&self.id);
        if self.outlast_shortage(timer, is_another_runs).await? {
            return Ok(Fate::TakenByAnotherRun);
        }
        if self.is_still_ours()
            && let Err(error) = self.close().await
        {
            // A handler may close the session at the same moment, as when its socket is dropped.
            if self.has_close_in_flight() {
                self.await_close_in_flight().await;
            }
            if !self.ask(|session| session.fate.was_closed_by_a_call()) {
                if !self.hooks.can_ask(&self.id) {
                    let hint =
                        "if a session may be gone before teardown closes it, declare `exists`";
                    self.account.scope.parts.diagnostics.note(hint);
                }
                return Err(error);
            }
        }
        Ok(Fate::CleanedUp)
    }

    /// If another create is given the id first, the call is refused. The session has gone then, so it
    /// does not matter how the user's code takes that.
    async fn close(&self) -> Result<(), String> {
        let Some(close) = self.hooks.close(&self.id) else {
            return Ok(());
        };
        let test = self.account.scope.parts.config.test.id;
        self.account.lock().torn_down.add(test, self.id.clone());
        let outcome = AssertUnwindSafe(close).catch_unwind().await;
        match outcome {
            Ok(Ok(())) => Ok(()),
            _ if self.ask(|session| matches!(session.fate, Fate::Superseded { .. })) => Ok(()),
            Ok(Err(error)) => Err(error),
            Err(payload) => resume_unwind(payload),
        }
    }

    fn ask<T>(&self, question: impl FnOnce(&Session<Id>) -> T) -> T {
        question(self.account.lock().ledger.session(self.key))
    }

    /// Whether nobody has closed the session, or been given its id, since the cleanup began.
    fn is_still_ours(&self) -> bool {
        self.ask(|session| session.fate == Fate::Cleaning)
    }

    fn has_close_in_flight(&self) -> bool {
        self.ask(|session| session.closes_in_flight > 0)
    }

    fn await_close_in_flight(&self) -> LocalBoxFuture<'_, Option<()>> {
        let sessions = &self.account.scope.parts.sessions;
        sessions.watch_calls();
        let limit = self.account.step_limit();
        let wait = limit.map_or(CLOSE_WAIT, |limit| CLOSE_WAIT.min(limit / 2));
        let has_ended = until(&sessions.call_ended, || !self.has_close_in_flight());
        Box::pin(alarm::within(Some(wait), has_ended))
    }

    /// Repeats a read that fails for lack of descriptors, within the limit for a step.
    async fn outlast_shortage<T>(
        &self,
        timer: &StepTimer,
        read: impl Fn() -> Result<T, Error>,
    ) -> Result<T, String> {
        let mut result = read();
        if result.as_ref().is_err_and(shortage::is_cause_of) {
            let has_passed = poll_until(|| {
                result = read();
                !result.as_ref().is_err_and(shortage::is_cause_of)
            });
            Box::pin(timer.wait_for_others(self.account.step_limit(), has_passed)).await;
        }
        result.map_err(|error| error.to_string())
    }

    /// Whether the id may be free, or another's. Without `exists`, a running test's session is taken to
    /// stay until a close begins, unless some session of this manager has been seen to vanish.
    fn may_have_vanished(&self) -> bool {
        self.hooks.can_ask(&self.id)
            || self.ask(|session| session.has_unfinished_close || session.closes_in_flight > 0)
            || self.account.has_ended()
            || self.account.lock().ledger.do_sessions_vanish
    }

    /// Returns the question whether the session is there, if that can be asked.
    fn exists(&self) -> Option<Job<'_, bool>> {
        if let Some(exists) = self.hooks.exists(&self.id) {
            return Some(exists);
        }
        // A manager need not list what it has put aside.
        if self.ask(|session| session.is_put_aside) {
            return None;
        }
        let listing = self.hooks.list_if_all_are_owned()?;
        Some(Box::pin(async { Ok(listing.await?.contains(&self.id)) }))
    }

    fn look<'a>(&'a self, timer: &'a StepTimer) -> Job<'a, Presence> {
        Box::pin(async {
            let presence = self.look_past_rivals(timer).await;
            // A sync `exists` may have blocked past the limit, and tests have gone on since.
            timer.stop_if_overdue().await;
            presence
        })
    }

    /// The id may be in use only because another create has just been given it. So this waits for
    /// such creates, within the limit for a step.
    ///
    /// It finds `Something` only once every create that could have had the id has ended.
    async fn look_past_rivals(&self, timer: &StepTimer) -> Result<Presence, String> {
        let account = &*self.account;
        let started = real_time::now();
        let mut is_decided = false;
        while self.is_still_ours() {
            let failed_creates = account.lock().ledger.failed_creates;
            // If `exists` fails or panics, closing is the way that leaks nothing.
            if let Some(exists) = self.exists()
                && let Ok(Ok(false)) = panic::catch_async(exists).await
            {
                return Ok(Presence::Nothing);
            }
            if is_decided {
                break;
            }

            let find_rivals = || account.rivals(|id| *id == self.id);
            let rivals = self.outlast_shortage(timer, find_rivals).await?;
            let had_to_wait = !rivals.have_ended(&account.books);
            if had_to_wait && !self.await_rivals(rivals, timer, started).await {
                return Ok(Presence::Undecided);
            }
            // A create that has failed may have held the id, and freed it for yet another.
            is_decided = account.lock().ledger.failed_creates == failed_creates;
            if is_decided && !had_to_wait {
                break;
            }
        }
        Ok(Presence::Something)
    }

    /// Returns false if they take too long.
    async fn await_rivals(&self, rivals: Rivals, timer: &StepTimer, started: Instant) -> bool {
        let account = &*self.account;
        let books = &*account.books;
        let mut limit = account.step_limit();
        if account.has_ended() {
            // No test waits for this cleanup, and a test's creates end with it at the latest.
            let may_go_on = || rivals.have_ended_in_this_run(books) || !running::is_any_under_way();
            while !timer
                .while_waiting(rivals.wait_unless(books, limit, may_go_on))
                .await
            {}
        } else {
            let overdue = account.remarks.lock().overdue.clone();
            if overdue.is_some_and(|overdue| !overdue.have_ended(books)) {
                return false;
            }
            limit = limit.map(|limit| limit.saturating_sub(real_time::since(started)));
        }

        let wait = rivals.wait_unless(books, limit, || !self.is_still_ours());
        let is_over = timer.while_waiting(wait).await;
        if !is_over {
            account.remarks.lock().overdue = Some(rivals);
        }
        is_over
    }
}
