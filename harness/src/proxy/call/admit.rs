//! The first stage of a call: all that must happen before the manager sees it.

use std::future::{self, Ready};
use std::panic::resume_unwind;
use std::thread;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either};

use super::close::Close;
use super::create::{Create, TooLate};
use super::protocol::Call;
use crate::process::background;
use crate::proxy::enclosing::View;
use crate::proxy::injection::{Effects, Injected};
use crate::proxy::ledger::{CloseKind, SessionId};
use crate::proxy::method::Ids;
use crate::proxy::state::ExistsFuture;
use crate::report::Failure;
use crate::scope::{LateCreate, Privilege};
use crate::util::future::block_on;

/// An error is an injected failure, which the method must return instead of running.
type Admitted = Result<(), Injected>;

impl<Id: SessionId> Call<'_, Id> {
    /// Admits a call of an async method. For a create that comes too late, it never resolves.
    #[inline]
    pub fn admit(&mut self, ids: Ids<Id>) -> Either<Ready<Admitted>, BoxFuture<'_, Admitted>> {
        self.check_exclusive();
        // The rare ways that can wait are boxed, so that they do not make every future larger.
        if let Some(effects) = self.fire_injections() {
            return Either::Right(self.admit_after(effects, ids).boxed());
        }
        match self.enter_in_ledger(ids, false) {
            Ok(None) => Either::Left(future::ready(Ok(()))),
            entered => Either::Right(self.complete_entry(entered).map(Ok).boxed()),
        }
    }

    /// Admits a call of a sync method. A create that comes too late unwinds without a message.
    #[inline]
    pub fn admit_blocking(&mut self, ids: Ids<Id>) -> Admitted {
        self.check_exclusive();
        if let Some(effects) = self.fire_injections() {
            effects.apply_blocking()?;
        }
        // A destructor that runs during a panic must not unwind again.
        match self.enter_in_ledger(ids, thread::panicking()) {
            Ok(None) => {}
            Ok(Some(question)) => self.await_answer_blocking(question),
            Err(TooLate) => resume_unwind(Box::new(LateCreate)),
        }
        Ok(())
    }

    async fn admit_after(&mut self, effects: Effects, ids: Ids<Id>) -> Admitted {
        effects.apply().await?;
        let entered = self.enter_in_ledger(ids, false);
        self.complete_entry(entered).await;
        Ok(())
    }

    #[inline]
    pub(super) fn check_exclusive(&self) {
        let proxy = &self.proxy;
        if self.method.is_exclusive && !proxy.is_held_exclusively() {
            self.refuse(Failure::NotExclusive {
                proxy: proxy.name,
                call: self.site,
            });
        }
    }

    /// Returns what the test has injected into this call, if anything.
    #[inline]
    pub(super) fn fire_injections(&mut self) -> Option<Effects> {
        let proxy = &self.proxy;
        if !proxy.injections.is_armed() {
            return None;
        }
        if self.context.injections_already_fired || proxy.scope.privilege() == Privilege::Cleanup {
            return None;
        }
        let mut effects = proxy.injections.fire(self.method.name, &proxy.scope);
        self.hold_after = effects.hold_after.take();
        Some(effects)
    }

    /// Enters the call as a close and as a create in flight, as far as it is one. Returns the
    /// question for `#[exists]`, if a claim has to wait for one.
    #[inline]
    pub(super) fn enter_in_ledger(
        &mut self,
        ids: Ids<Id>,
        even_if_late: bool,
    ) -> Result<Option<ExistsFuture>, TooLate> {
        let site = self.site;
        let proxy = &*self.proxy;
        if self.method.is_listing {
            self.earlier_fruitless_creates = proxy.lock().ledger.fruitless_creates;
        }
        if self.method.uses || !self.other_ledgers.is_empty() {
            self.guard(&ids);
        }
        if let Some(id) = ids.closed
            && let Some(mut kind) = self.method.closes
        {
            if self.context.proxy_wants_verify && kind.is_final() {
                kind = CloseKind::Verified;
            }
            let began = proxy.lock().ledger.begin_close(proxy.owner, &id);
            let index =
                began.unwrap_or_else(|refusal| self.refuse(proxy.interference(site, &id, refusal)));
            let is_outside_cleanup =
                self.context.is_tracked && proxy.scope.privilege() != Privilege::Cleanup;
            self.close = Some(Close {
                id,
                index,
                kind,
                is_outside_cleanup,
            });
        }
        let Some(mut creates) = self.method.creates else {
            return Ok(None);
        };

        creates.is_cancel_safe |= self.context.is_part_of_create;
        let create = if even_if_late || self.context.must_not_unwind {
            Create::begin_even_if_late(proxy, site, creates)
        } else {
            Create::begin(proxy, site, creates)?
        };
        let create = self.create.insert(create);
        let Some(id) = ids.claimed else {
            return Ok(None);
        };
        Ok(create.claim(proxy, id, site, self.context))
    }

    fn refuse(&self, failure: Failure) -> ! {
        self.context.refuse(&self.proxy, failure)
    }

    /// Refuses the use of another test's session, and the close or claim of one that another
    /// ledger has.
    fn guard(&self, ids: &Ids<Id>) {
        let proxy = &self.proxy;
        let mut guarded: Vec<_> = ids.closed.iter().chain(&ids.claimed).collect();
        if View::current() == View::Own {
            guarded.extend(ids.used.iter().flatten());
        }
        for id in guarded {
            let checked = proxy.lock().ledger.check(proxy.owner, id);
            let checked = match checked {
                Ok(None) => self.other_ledgers.check(id).map(drop),
                known_here => known_here.map(drop),
            };
            if let Err(refusal) = checked {
                self.refuse(proxy.interference(self.site, id, refusal));
            }
        }
    }

    pub(super) async fn complete_entry(&mut self, entered: Result<Option<ExistsFuture>, TooLate>) {
        match entered {
            Ok(None) => {}
            Ok(Some(question)) => {
                let exists = question.await;
                self.answer_claim(exists);
            }
            Err(TooLate) => future::pending().await,
        }
    }

    fn await_answer_blocking(&mut self, question: ExistsFuture) {
        // This thread may be the one that drives the test's runtime, so the timers and sockets of
        // an async `#[exists]` have to be another's.
        let _entered = background::runtime().map(|runtime| runtime.enter());
        self.answer_claim(block_on(question));
    }

    pub(super) fn answer_claim(&mut self, exists: Result<bool, String>) {
        let site = self.site;
        if let Some(create) = &mut self.create {
            create.answer(&self.proxy, exists, site, self.context);
        }
    }
}
