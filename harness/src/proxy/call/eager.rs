//! A call whose future may not borrow its arguments, so that the manager must be called at once.
//!
//! Such a manager may act before it returns its future. So all of admission that need not wait
//! comes before the manager is called, and only the waiting is left for the first poll.

use std::borrow::Cow;
use std::future;
use std::panic::Location;
use std::sync::Arc;

use futures_util::FutureExt;

use super::create::TooLate;
use super::protocol::{Call, Ids, Method};
use crate::proxy::injection::{Effects, Injected};
use crate::proxy::ledger::SessionId;
use crate::proxy::state::{ExistsFuture, ProxyState};

pub struct EagerCall<Id: SessionId, F> {
    /// The manager's future. There is none if the call is to fail, or has come too late.
    future: Option<F>,
    call: Call<'static, Id>,
    effects: Effects,
    unanswered: Option<ExistsFuture>,
}

impl<Id: SessionId, F> EagerCall<Id, F> {
    /// Calls `call_manager`, unless the call is refused.
    pub fn new(
        proxy: &Arc<ProxyState<Id>>,
        method: &'static Method,
        caller: Option<&'static Location<'static>>,
        ids: Ids<Id>,
        call_manager: impl FnOnce() -> F,
    ) -> Self {
        let mut call = Call::on(Cow::Owned(Arc::clone(proxy)), method, caller);
        call.check_exclusive();
        let effects = call.fire_injections().unwrap_or_default();
        let mut eager = Self {
            future: None,
            call,
            effects,
            unanswered: None,
        };
        if eager.effects.has_failure() {
            return eager;
        }
        match eager.call.enter_in_ledger(ids, false) {
            Ok(None) => {}
            Ok(Some(question)) => eager.ask(question),
            Err(TooLate) => return eager,
        }
        eager.future = Some(eager.call.run_blocking(call_manager));
        eager.call.is_under_way = true;
        eager
    }

    /// Does the rest of admission, and returns the call with the future that it is to run.
    pub async fn admit(mut self) -> Result<(Call<'static, Id>, F), Injected> {
        self.effects.apply().await?;
        self.call.complete_entry(Ok(self.unanswered)).await;
        match self.future {
            Some(future) => Ok((self.call, future)),
            None => future::pending().await,
        }
    }

    /// A sync `#[exists]` answers here. An async one at least begins before the manager is called.
    fn ask(&mut self, mut question: ExistsFuture) {
        match question.as_mut().now_or_never() {
            Some(exists) => self.call.answer_claim(exists),
            None => self.unanswered = Some(question),
        }
    }
}
