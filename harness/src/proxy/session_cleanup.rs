//! The cleanup of one session, which must never close a newer session that has the same id.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;

use super::enclosing::seeing_everything;
use super::ledger::{Ledger, OwnerRecord, SessionId, SessionIndex};
use super::rivals::Rivals;
use super::state::{Hooks, ProxyState};
use crate::process::alarm::{self, poll_until};
use crate::process::announce::announce;
use crate::process::shortage;
use crate::report::{self, Fate};
use crate::supervisor::{Step, StepTimer};
use crate::util::error::Error;
use crate::util::future::{Job, until};
use crate::util::panic;
use crate::util::real_time;

/// How long a cleanup leaves a session to a close that is already in flight.
const CLOSE_WAIT: Duration = Duration::from_secs(1);

pub(super) struct SessionCleanup<Id> {
    proxy: Arc<ProxyState<Id>>,
    hooks: Arc<dyn Hooks<Id>>,
    id: Id,
    standing: Standing,
}

/// How the ledger knows the session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Recorded(SessionIndex),
    /// Its test has ended, and has put the cleanup off.
    PutOff,
    /// It is a dead run's, or its create came too late.
    Unrecorded,
}

/// What a cleanup finds under the session's id.
enum Found {
    Nothing,
    /// A session, which the ledger has on record by now if it is another test's.
    Something,
    /// The session has been closed or superseded meanwhile.
    NotOurs,
    Undecided,
}

impl<Id: SessionId> SessionCleanup<Id> {
    /// Returns `None` if the manager has been dropped.
    pub fn new(proxy: &Arc<ProxyState<Id>>, id: Id, standing: Standing) -> Option<Self> {
        Some(Self {
            proxy: Arc::clone(proxy),
            hooks: proxy.hooks.upgrade()?,
            id,
            standing,
        })
    }

    pub fn into_step(self) -> Step {
        let name = self.proxy.name;
        let id = self.id.clone();
        Step::with_timer(
            move || format!("closing {}", report::session_name(name, &id)),
            async move |timer| {
                if self.run(&timer).await? == Fate::PutOff {
                    self.put_off();
                }
                Ok(())
            },
        )
    }

    /// If the close hangs, the fate stays `Cleaning`. Teardown does not try again, and a journal's
    /// entry stays for a sweep.
    pub async fn run(&self, timer: &StepTimer) -> Result<Fate, String> {
        let closed = self.close_if_ours(timer).await;
        let stamp = self.proxy.scope.parts.time.stamp();

        let mut manager_state = self.proxy.lock();
        let is_still_ours = self.is_ours_in(&manager_state.ledger);
        match self.standing {
            Standing::Recorded(index) => {
                if is_still_ours && closed == Ok(Fate::PutOff) {
                    manager_state.ledger.put_off(self.id.clone());
                }
                let fate = closed.clone().unwrap_or(Fate::CleanupFailed);
                manager_state
                    .ledger
                    .end_cleanup(self.proxy.owner, index, fate, stamp);
            }
            Standing::PutOff => manager_state.ledger.end_put_off(&self.id),
            Standing::Unrecorded => {}
        }
        let fate = closed?;
        if fate != Fate::PutOff {
            manager_state
                .erase_from_journal(&self.id)
                .map_err(|error| error.to_string())?;
        }
        Ok(fate)
    }

    fn put_off(self) {
        let proxy = Arc::clone(&self.proxy);
        if let Standing::Recorded(_) = self.standing {
            let later = Self {
                standing: Standing::PutOff,
                ..self
            };
            proxy.put_off.lock().steps.push(later.into_step());
        } else {
            announce(format_args!(
                "leaving {} to the next run, as another run's create is still in flight and may \
                 have been given its id",
                proxy.session_name(&self.id)
            ));
        }
    }

    async fn close_if_ours(&self, timer: &StepTimer) -> Result<Fate, String> {
        // The rare waits are boxed. Unoptimised, they would otherwise deepen every test's stack by
        // pages, and each page is a fault on a new thread.
        if self.has_close_in_flight() {
            self.await_close_in_flight().await;
        }
        if self.may_have_vanished() {
            match self.look(timer).await? {
                Found::Nothing => return Ok(Fate::Vanished),
                Found::Undecided => return Ok(Fate::PutOff),
                Found::Something | Found::NotOurs => {}
            }
        }
        let is_taken = || self.proxy.lock().is_taken_by_another_run(&self.id);
        if self.outlast_shortage(timer, is_taken).await? {
            return Ok(Fate::TakenByAnotherRun);
        }
        if self.is_still_ours()
            && let Err(error) = self.clean_up().await
        {
            // A handler may close the session at the same moment, as when its socket is dropped.
            if self.has_close_in_flight() {
                self.await_close_in_flight().await;
            }
            if !self.was_closed_by_another_call() {
                return Err(error);
            }
        }
        Ok(Fate::CleanedUp)
    }

    fn was_closed_by_another_call(&self) -> bool {
        self.ask_record(|record, index| record.session(index).fate.was_closed_by_a_call())
    }

    /// Returns false if the session is not on record.
    fn ask_record(&self, question: fn(&OwnerRecord<Id>, SessionIndex) -> bool) -> bool {
        let ledger = &self.proxy.lock().ledger;
        match (self.standing, ledger.record_of(self.proxy.owner)) {
            (Standing::Recorded(index), Some(record)) => question(record, index),
            _ => false,
        }
    }

    fn clean_up(&self) -> Job<'static> {
        let job = Arc::clone(&self.hooks).clean_up(&self.proxy, &self.id);
        match self.standing {
            Standing::Recorded(_) => job,
            // A listing that is cut would not show this session.
            Standing::PutOff | Standing::Unrecorded => Box::pin(seeing_everything(job)),
        }
    }

    /// Returns the question whether the session is there, if that can be asked.
    fn exists(&self) -> Option<Job<'_, bool>> {
        if let Some(exists) = self.proxy.exists(&self.id) {
            return Some(exists);
        }
        // A manager need not list what it has put aside.
        if !self.proxy.owns_all || self.ask_record(OwnerRecord::was_suspended_last) {
            return None;
        }
        let listing = Arc::clone(&self.hooks).list_own(&self.proxy)?;
        Some(Box::pin(async { Ok(listing.await?.contains(&self.id)) }))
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
            let limit = self.proxy.scope.parts.cleanups.step_limit;
            Box::pin(timer.wait_for_others(limit, has_passed)).await;
        }
        result.map_err(|error| error.to_string())
    }

    /// Without `#[exists]`, a session is taken to stay until it is closed, unless one has not.
    fn may_have_vanished(&self) -> bool {
        let is_recorded = matches!(self.standing, Standing::Recorded(_));
        let can_ask = self.hooks.has_exists() || self.proxy.owns_all;
        can_ask || !is_recorded || self.proxy.lock().ledger.do_sessions_vanish
    }

    fn look<'a>(&'a self, timer: &'a StepTimer) -> Job<'a, Found> {
        Box::pin(async {
            let found = self.look_past_rivals(timer).await;
            // A sync `#[exists]` may have blocked past the limit, and tests have gone on since.
            timer.stop_if_overdue().await;
            found
        })
    }

    /// The id may be in use only because another test's create has just been given it. So this
    /// waits for such creates, within the limit for a step.
    ///
    /// It finds `Something` only once every create that could have had the id has ended, with the
    /// id still there and not recorded for another test.
    async fn look_past_rivals(&self, timer: &StepTimer) -> Result<Found, String> {
        let started = real_time::now();
        let mut is_decided = false;
        while self.is_still_ours() {
            let fruitless_creates = self.proxy.lock().ledger.fruitless_creates;
            // If `#[exists]` fails or panics, closing is the way that leaks nothing.
            if let Some(exists) = self.exists()
                && let Ok(Ok(false)) = panic::catch_async(exists).await
            {
                return Ok(Found::Nothing);
            }
            if is_decided {
                break;
            }

            let find_rivals = || Rivals::of(&self.id, self.proxy.owner, &mut self.proxy.lock());
            let rivals = self.outlast_shortage(timer, find_rivals).await?;
            let had_to_wait = !rivals.have_ended(&self.proxy.lock());
            if had_to_wait && !self.await_rivals(rivals, timer, started).await {
                return Ok(if self.is_still_ours() {
                    Found::Undecided
                } else {
                    Found::NotOurs
                });
            }
            // A create that has failed may have held the id, and freed it for yet another.
            is_decided = self.proxy.lock().ledger.fruitless_creates == fruitless_creates;
            if is_decided && !had_to_wait {
                break;
            }
        }
        Ok(Found::Something)
    }

    /// Returns false if they take too long.
    async fn await_rivals(&self, rivals: Rivals, timer: &StepTimer, started: Instant) -> bool {
        let proxy = &*self.proxy;
        let mut limit = proxy.scope.parts.cleanups.step_limit;
        if let Standing::Recorded(_) = self.standing {
            let overdue = proxy.put_off.lock().overdue.clone();
            if !overdue.have_ended(&proxy.lock()) {
                return false;
            }
            limit = limit.map(|limit| limit.saturating_sub(real_time::since(started)));
        } else {
            // No test waits for this cleanup, and those creates end with their tests at the latest.
            let have_ended_here = || rivals.have_ended_here(&proxy.lock());
            while !timer
                .wait_for_others(limit, poll_until(have_ended_here))
                .await
            {}
        }

        let is_over = || !self.is_still_ours() || rivals.have_ended(&proxy.lock());
        let have_ended = timer.wait_for_others(limit, poll_until(is_over)).await;
        if !have_ended {
            proxy.put_off.lock().overdue = rivals;
        }
        have_ended
    }

    fn await_close_in_flight(&self) -> LocalBoxFuture<'_, Option<()>> {
        self.proxy.watch_calls();
        let cleanups = &self.proxy.scope.parts.cleanups;
        let wait = cleanups
            .step_limit
            .map_or(CLOSE_WAIT, |limit| CLOSE_WAIT.min(limit / 2));
        let has_ended = until(&cleanups.call_ended, || !self.has_close_in_flight());
        Box::pin(alarm::within(Some(wait), has_ended))
    }

    fn has_close_in_flight(&self) -> bool {
        self.ask_record(|record, index| record.session(index).closes_in_flight > 0)
    }

    /// Whether nobody has closed the session, or been given its id, since the cleanup began.
    fn is_still_ours(&self) -> bool {
        self.is_ours_in(&self.proxy.lock().ledger)
    }

    fn is_ours_in(&self, ledger: &Ledger<Id>) -> bool {
        match (self.standing, ledger.record_of(self.proxy.owner)) {
            (Standing::Recorded(index), Some(record)) => {
                record.session(index).fate == Fate::Cleaning
            }
            (Standing::PutOff, _) => ledger.is_put_off(&self.id),
            _ => !ledger.is_owned(&self.id),
        }
    }
}
