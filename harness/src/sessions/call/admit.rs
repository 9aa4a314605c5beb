//! The first stage of a test's call: all that must happen before the manager sees it.

use std::future::{self, Ready};
use std::thread;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either};

use super::close::{self, Close};
use super::create::Create;
use super::for_test::{TestCall, Way};
use super::late::{self, Ruling};
use super::refusal::{self, Stopped};
use super::repeat::Repeat;
use crate::process::background;
use crate::process::origin::Origin;
use crate::report::{Failure, Refusal};
use crate::scope::{Privilege, Timing};
use crate::sessions::block::Question;
use crate::sessions::enclosing::{self, EnclosingCall, Frame};
use crate::sessions::hooks::Hooks;
use crate::sessions::id::Id;
use crate::sessions::injection::Effects;
use crate::sessions::ledger::Closer;
use crate::sessions::method::{CloseKind, Creates, Ids, Role};
use crate::util::future::block_on;

pub(super) type Admitted = Result<(), Stopped>;

/// What is left of admission once all that need not wait is done.
pub(super) enum Rest {
    Nothing,
    /// A claim waits for `exists`.
    Answer(Question<'static>),
    /// A late create pauses, and is then entered with these.
    Late(Box<Ids>),
    /// The call is not to reach the manager, as it is a late create or is to fail.
    Stop,
}

impl TestCall {
    pub fn admit(&mut self, ids: Ids) -> Either<Ready<Admitted>, BoxFuture<'_, Admitted>> {
        // The rare ways that can wait are boxed, so that they do not make every future larger.
        let rest = match self.begin_admission() {
            Ok(None) => self.enter(ids, true),
            Ok(Some(effects)) => return Either::Right(self.admit_after(effects, ids).boxed()),
            Err(stopped) => Err(stopped),
        };
        match rest {
            Ok(Rest::Nothing) => Either::Left(future::ready(Ok(()))),
            Ok(rest) => Either::Right(self.complete(rest).boxed()),
            Err(stopped) => Either::Left(future::ready(Err(stopped))),
        }
    }

    pub fn admit_blocking(&mut self, ids: Ids) -> Admitted {
        if let Some(effects) = self.begin_admission()? {
            effects.apply_blocking().map_err(Stopped::Injected)?;
        }
        match self.enter(ids, false)? {
            Rest::Nothing => Ok(()),
            Rest::Stop => late::stop_caller(),
            rest => {
                // This thread may be the one that drives the test's runtime, so the timers and sockets
                // of an async `exists` have to be another's.
                let _entered = background::runtime().map(|runtime| runtime.enter());
                block_on(self.complete(rest))
            }
        }
    }

    async fn admit_after(&mut self, effects: Effects, ids: Ids) -> Admitted {
        effects.apply().await.map_err(Stopped::Injected)?;
        let rest = self.enter(ids, true)?;
        self.complete(rest).await
    }

    pub async fn complete(&mut self, mut rest: Rest) -> Admitted {
        loop {
            rest = match rest {
                Rest::Nothing => return Ok(()),
                Rest::Answer(question) => {
                    let exists = question.await;
                    return self.answer_claim(exists);
                }
                Rest::Late(ids) => {
                    late::pause(&self.account.scope).await;
                    self.has_paused = true;
                    self.enter(*ids, false)?
                }
                Rest::Stop => {
                    late::pause(&self.account.scope).await;
                    late::stop_caller()
                }
            };
        }
    }

    /// Checks exclusivity. Returns what the test has injected into this call, if anything.
    pub fn begin_admission(&mut self) -> Result<Option<Effects>, Stopped> {
        let account = &self.account;
        if self.method.has(Role::Exclusive) && !self.may_affect_every_session() {
            return Err(self.refuse(Failure::NotExclusive {
                manager: self.manager_name(),
                has_proxy: account.has_view(|_| true),
                call: self.call.site(),
            }));
        }
        if self.method.has(Role::Exclusive) {
            self.note_sessions_that_may_vanish();
        }
        if !account.injections.is_armed() || account.scope.privilege() == Privilege::Cleanup {
            return Ok(None);
        }
        // A call of the same name around this one has met the faults for that name.
        if self
            .enclosing
            .is_some_and(|outer| outer.call.method.name == self.method.name)
            && self.tracked_caller().is_some()
        {
            return Ok(None);
        }
        let mut effects = account.injections.fire(self.method.name, &account.scope);
        self.hold_after = effects.hold_after.take();
        Ok(Some(effects))
    }

    #[cold]
    fn note_sessions_that_may_vanish(&self) {
        let account = &self.account;
        let pages = account.lock();
        let oldest = pages.ledger.record(account.owner).owned().next();
        let Some(id) = oldest.map(|session| session.id.clone()) else {
            return;
        };
        drop(pages);
        if !Hooks::find(account, self.method, self.view).can_ask(&id) {
            account.scope.parts.diagnostics.note(format!(
                "{} was called while this test had sessions; if it ends them, declare `exists`, \
                 by which teardown can tell",
                self.call.site()
            ));
        }
    }

    fn may_affect_every_session(&self) -> bool {
        let account = &self.account;
        let granted = &account.scope.parts.config.needs;
        let views = account.views();
        if granted.runs_alone
            || views
                .iter()
                .any(|view| granted.covers(&(view.exclusive_need)()))
        {
            return true;
        }
        // The manager is the test's own.
        views.is_empty() && !account.instance.is_shared() && !account.has_busy_neighbour()
    }

    /// Enters the call as a create and as a close in flight, as far as it is one.
    pub fn enter(&mut self, ids: Ids, may_pause: bool) -> Result<Rest, Stopped> {
        if let Some(kind) = self.method.creates(&ids) {
            match self.begin_create(kind, may_pause) {
                Ruling::Admit => {}
                Ruling::PauseAndAdmit => return Ok(Rest::Late(Box::new(ids))),
                Ruling::Stop => {
                    late::note_stop(&self.account.scope, self.call.site());
                    return Ok(Rest::Stop);
                }
            }
        }
        if self.method.has(Role::Lists) {
            self.earlier_failed_creates = self.account.lock().ledger.failed_creates;
        }
        if !ids.used.is_empty() && !enclosing::has_seen_all() {
            for id in ids.used.iter().flatten() {
                let checked = self.account.lock().ledger.check(self.account.owner, id);
                checked.map_err(|refusal| self.refuse_to_touch(id, refusal))?;
            }
        }
        if let Some(id) = ids.closed
            && let Some(kind) = self.method.closes()
        {
            self.begin_close(id, kind, ids.has_stand_in)?;
        }
        self.fill_frame();
        match ids.claimed {
            Some(id) => self.claim(id, ids.exists_already),
            None => Ok(Rest::Nothing),
        }
    }

    /// The create is in flight only if this returns [`Ruling::Admit`].
    fn begin_create(&mut self, mut kind: Creates, may_pause: bool) -> Ruling {
        let account = &*self.account;
        let scope = &account.scope;
        if let Way::Proxy(view) = &self.way
            && view.is_shut_down()
            && !scope.is_late()
        {
            scope.fail(Failure::ProxyTornDown {
                proxy: view.name,
                call: self.call.site(),
            });
        }

        let enclosing = self.enclosing.and_then(|outer| outer.create);
        let part_of = enclosing.filter(|outer| outer.owner == Some(account.owner));
        let sessions = &scope.parts.sessions;
        let timing =
            sessions.begin_create(|| part_of.map_or_else(|| scope.timing(), |outer| outer.timing));
        let mut call = self.call;
        if let Some(outer) = part_of {
            // The outer create has been admitted, and answers for a drop in flight.
            call = outer.call;
            kind.is_cancel_safe = true;
        } else if timing != Timing::InBody && scope.is_late() && !self.has_paused {
            // The ruling may unwind, so the create is not counted meanwhile.
            sessions.end_create(timing);
            match self.rule_on_late_create() {
                Ruling::PauseAndAdmit if !may_pause => {}
                Ruling::Admit => {}
                ruling => return ruling,
            }
            sessions.begin_create(|| timing);
        }
        self.create = Some(Create::begin(account, call, kind, timing, enclosing));
        Ruling::Admit
    }

    #[cold]
    fn rule_on_late_create(&self) -> Ruling {
        let scope = &self.account.scope;
        match &self.way {
            Way::Proxy(view) => late::on_proxy(scope, view.name, self.call.site()),
            Way::Tracked(caller) => {
                late::on_tracked(scope, caller.serves_other_tests, caller.is_spared)
            }
        }
    }

    fn begin_close(&mut self, id: Id, mut kind: CloseKind, has_stand_in: bool) -> Admitted {
        let account = &self.account;
        // A proxy's cleanup may hand the close to a task. The application's own close may come while
        // teardown closes the session too.
        let mut closer = Closer::Teardown;
        if self.tracked_caller().is_some() {
            kind = close::kind_for(account, self.method.name, kind);
            if account.scope.privilege() != Privilege::Cleanup {
                closer = Closer::Owner;
            }
        }
        let repeat = Repeat {
            origin: Origin::of_test(account.scope.parts.config.test.id),
            id: &id,
            method: self.method,
            would_harm_caller: !has_stand_in && (self.spares_caller() || thread::panicking()),
        };
        if account.scope.parts.seal.is_set() && repeat.is_kept_back(&account.books) {
            return Err(refusal::keep_back(Some(&account.scope)));
        }
        let mut pages = account.lock();
        match pages.ledger.check(account.owner, &id) {
            Ok(session) => {
                if closer == Closer::Teardown
                    && session.is_some_and(|key| pages.ledger.session(key).is_in_cleanup)
                {
                    pages.torn_down.add_method(self.method);
                }
                let enclosing = self.enclosing.as_ref();
                self.close = Close::begin(&mut pages.ledger, id, session, kind, closer, enclosing);
                Ok(())
            }
            Err(_)
                if closer == Closer::Teardown && pages.ledger.is_cleaning(account.owner, &id) =>
            {
                Err(refusal::keep_back(Some(&account.scope)))
            }
            Err(refusal) => {
                drop(pages);
                if enclosing::has_seen_all() {
                    account.scope.parts.diagnostics.note(
                        "the manager's own methods see every test's sessions in a listing; \
                         add `sees_own(method)` to `track` for one that is to see only this test's",
                    );
                }
                Err(self.refuse_to_touch(&id, refusal))
            }
        }
    }

    /// Says, for the calls inside this one, what it is doing.
    fn fill_frame(&mut self) {
        let manager = self.tracked_caller().map_or("", |caller| caller.manager);
        self.frame = Frame::of_method(self.method, manager, self.create.is_some());
        self.frame.call = Some(EnclosingCall {
            books: self.account.books.address(),
            call: self.call,
            view: Some((self.account.owner, self.view)),
            spares_caller: self.spares_caller(),
            create: self
                .create
                .as_ref()
                .map(|create| create.as_enclosing(&self.account)),
            close: self.close.as_ref().and_then(Close::as_enclosing),
        });
    }

    /// Whether a tracked create has to ask its block's `exists` itself, as the harness cannot.
    pub fn must_ask_exists(&self, id: &Id) -> bool {
        let account = &self.account;
        let is_nobodys = matches!(account.lock().ledger.check(account.owner, id), Ok(None));
        is_nobodys && (self.is_locked() || !account.is_held())
    }

    /// `exists_already` is set if the method has asked `exists` itself.
    fn claim(
        &mut self,
        id: Id,
        exists_already: Option<Result<bool, String>>,
    ) -> Result<Rest, Stopped> {
        let account = &self.account;
        let pages = account.lock();
        let checked = pages.ledger.check(account.owner, &id);
        let is_unowned = pages.ledger.is_unowned(&id);
        drop(pages);
        let own = checked.map_err(|refusal| self.refuse_to_touch(&id, refusal))?;
        let mut question = None;
        if own.is_none() && exists_already.is_none() && !self.is_locked() {
            question = Hooks::find(account, self.method, self.view).exists_sendable(&id);
        }
        if let Some(create) = &mut self.create {
            create.claimed = Some(id);
        }
        let Some(question) = question else {
            self.answer_claim(exists_already.unwrap_or(Ok(is_unowned)))?;
            return Ok(Rest::Nothing);
        };
        let question = account.scope.clone().bind_with(Privilege::Create, question);
        Ok(Rest::Answer(question.boxed()))
    }

    pub fn answer_claim(&self, exists: Result<bool, String>) -> Admitted {
        let Some(
            create @ Create {
                claimed: Some(id), ..
            },
        ) = &self.create
        else {
            return Ok(());
        };
        let exists_already = exists.map_err(|cause| {
            self.refuse(Failure::ClaimUndecided {
                call: self.call.site(),
                id: format!("{id:?}"),
                cause,
            })
        })?;
        // It is checked again, as another test may have created it in the meantime.
        let claimed = create.claim(&self.account, id, exists_already);
        claimed.map_err(|refusal| self.refuse_to_touch(id, refusal))
    }

    fn refuse_to_touch(&self, id: &Id, refusal: Refusal) -> Stopped {
        self.refuse(self.account.interference(self.call.site(), id, refusal))
    }

    fn refuse(&self, failure: Failure) -> Stopped {
        refusal::refuse(&self.account, failure, self.spares_caller())
    }
}
