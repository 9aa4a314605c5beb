//! A call whose future may not borrow its arguments, so that the manager must be called at once.
//!
//! Such a manager may act before it returns its future. So all of admission that need not wait
//! comes before the manager is called. If an injected hold or delay has to come first too, the call
//! keeps its arguments and waits for that, provided that their types let it.

use std::borrow::Cow;
use std::panic::Location;
use std::sync::Arc;
use std::{future, mem};

use futures_util::FutureExt;

use super::create::TooLate;
use super::protocol::Call;
use crate::proxy::injection::{Effects, Injected};
use crate::proxy::ledger::SessionId;
use crate::proxy::method::{Ids, Method};
use crate::proxy::state::{ExistsFuture, ProxyState};

/// A call on which the manager has not been called yet.
pub struct EagerCall<Id: SessionId> {
    call: Call<'static, Id>,
    ids: Ids<Id>,
    effects: Effects,
}

/// An eager call that is ready to be polled. `F` is the manager's future.
pub struct BuiltCall<Id: SessionId, F> {
    work: Work<Id, F>,
    call: Call<'static, Id>,
    effects: Effects,
}

pub(crate) enum Entry {
    /// The call is to fail, or has come too late.
    Stopped,
    Entered {
        unanswered: Option<ExistsFuture>,
    },
}

enum Work<Id, F> {
    /// The call has been stopped.
    None,
    Begun {
        future: F,
        unanswered: Option<ExistsFuture>,
    },
    Later {
        ids: Ids<Id>,
        call_manager: Box<dyn FnOnce() -> F + Send>,
    },
}

impl<Id: SessionId> EagerCall<Id> {
    pub fn new(
        proxy: &Arc<ProxyState<Id>>,
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
        ids: Ids<Id>,
    ) -> Self {
        Self::of(Call::on(Cow::Owned(Arc::clone(proxy)), method, caller), ids)
    }

    pub(crate) fn of(mut call: Call<'static, Id>, ids: Ids<Id>) -> Self {
        call.check_exclusive();
        let effects = call.fire_injections().unwrap_or_default();
        Self { call, ids, effects }
    }

    /// Whether an injected hold or delay is to come before the manager.
    pub fn must_wait(&self) -> bool {
        self.effects.has_pause()
    }

    /// Calls the manager, unless the call is refused.
    pub fn call_now<F>(mut self, call_manager: impl FnOnce() -> F) -> BuiltCall<Id, F> {
        let entry = self.enter();
        self.call_entered(entry, call_manager)
    }

    /// Does all of admission that need not wait.
    pub(crate) fn enter(&mut self) -> Entry {
        if self.effects.has_failure() {
            return Entry::Stopped;
        }
        let ids = mem::replace(&mut self.ids, Ids::NONE);
        let mut unanswered = match self.call.enter_in_ledger(ids, false) {
            Ok(question) => question,
            Err(TooLate) => return Entry::Stopped,
        };
        // A sync `#[exists]` answers here. An async one at least begins before the manager acts.
        if let Some(question) = &mut unanswered
            && let Some(exists) = question.now_or_never()
        {
            self.call.answer_claim(exists);
            unanswered = None;
        }
        Entry::Entered { unanswered }
    }

    pub(crate) fn call_entered<F>(
        self,
        entry: Entry,
        call_manager: impl FnOnce() -> F,
    ) -> BuiltCall<Id, F> {
        let Self {
            mut call, effects, ..
        } = self;
        let Entry::Entered { unanswered } = entry else {
            return BuiltCall {
                work: Work::None,
                call,
                effects,
            };
        };
        if effects.has_pause() {
            call.proxy.scope.parts.diagnostics.note(format!(
                "{} was held or delayed only after the manager had returned its future, \
                 as its arguments cannot be kept",
                call.site
            ));
        }
        let future = call.run_blocking(call_manager);
        call.is_under_way = true;
        BuiltCall {
            work: Work::Begun { future, unanswered },
            call,
            effects,
        }
    }

    pub(crate) fn call_later<F>(
        self,
        call_manager: impl FnOnce() -> F + Send + 'static,
    ) -> BuiltCall<Id, F> {
        let work = Work::Later {
            ids: self.ids,
            call_manager: Box::new(call_manager),
        };
        BuiltCall {
            work,
            call: self.call,
            effects: self.effects,
        }
    }
}

impl<Id: SessionId, F> BuiltCall<Id, F> {
    /// Does the rest of admission, and returns the call with the future that it is to run.
    pub async fn admit(self) -> Result<(Call<'static, Id>, F), Injected> {
        let Self {
            work,
            mut call,
            effects,
        } = self;
        effects.apply().await?;
        match work {
            Work::None => future::pending().await,
            Work::Begun { future, unanswered } => {
                call.complete_entry(Ok(unanswered)).await;
                Ok((call, future))
            }
            Work::Later { ids, call_manager } => {
                let entered = call.enter_in_ledger(ids, false);
                call.complete_entry(entered).await;
                let future = call.run_blocking(call_manager);
                Ok((call, future))
            }
        }
    }
}
