//! A call whose future may not borrow its arguments, so that the manager must be called at once.
//!
//! Such a manager may act before it returns its future. So all of admission that need not wait
//! comes before the manager is called. If an injected hold or delay has to come first too, a proxy's
//! call keeps its arguments and waits for that, provided that their types let it.

use futures_util::FutureExt;

use super::admit::Rest;
use super::for_test::TestCall;
use super::protocol::Call;
use super::refusal::Stopped;
use super::route::Route;
use crate::sessions::injection::Effects;
use crate::sessions::method::Ids;

/// A call on which the manager has not been called yet.
pub struct EagerCall {
    call: Call,
    ids: Ids,
    effects: Effects,
    refusal: Option<Stopped>,
}

/// An eager call that is ready to be polled. `F` is the manager's future.
pub struct BuiltCall<F> {
    work: Stage<F>,
    call: Call,
    effects: Effects,
}

enum Stage<F> {
    Refused(Stopped),
    /// `future` is `None` if the call is to fail, or has come too late.
    Entered {
        future: Option<F>,
        rest: Rest,
    },
    Later {
        ids: Ids,
        call_manager: Box<dyn FnOnce() -> F + Send>,
    },
}

impl EagerCall {
    #[inline]
    #[must_use]
    pub fn new(call: Call, ids: Ids) -> Self {
        let mut eager = Self {
            call,
            ids,
            effects: Effects::default(),
            refusal: None,
        };
        if let Route::ForTest(call) = &mut eager.call.0 {
            match call.begin_admission() {
                Ok(effects) => eager.effects = effects.unwrap_or_default(),
                Err(stopped) => eager.refusal = Some(stopped),
            }
        }
        eager
    }

    /// Whether an injected hold or delay is to come before the manager.
    #[must_use]
    pub fn must_wait(&self) -> bool {
        self.effects.has_pause()
    }

    /// Calls the manager, unless the call is stopped.
    #[inline]
    pub fn call_now<F>(self, call_manager: impl FnOnce() -> F) -> BuiltCall<F> {
        let Self {
            mut call,
            ids,
            effects,
            refusal,
        } = self;
        let entered = match (&mut call.0, refusal) {
            (_, Some(stopped)) => Err(stopped),
            _ if effects.has_failure() => Ok(Rest::Stop),
            (Route::ForTest(call), None) => enter_without_waiting(call, ids, &effects),
            _ => call.admit_blocking(ids).map(|()| Rest::Nothing),
        };
        let work = match entered {
            Err(stopped) => Stage::Refused(stopped),
            Ok(rest @ Rest::Stop) => Stage::Entered { future: None, rest },
            Ok(rest) => {
                let future = Some(call.run_blocking(call_manager));
                if let Route::ForTest(call) = &mut call.0 {
                    call.is_under_way = true;
                }
                Stage::Entered { future, rest }
            }
        };
        BuiltCall {
            work,
            call,
            effects,
        }
    }

    pub(crate) fn call_later<F>(
        self,
        call_manager: impl FnOnce() -> F + Send + 'static,
    ) -> BuiltCall<F> {
        let work = Stage::Later {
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

fn enter_without_waiting(
    call: &mut TestCall,
    ids: Ids,
    effects: &Effects,
) -> Result<Rest, Stopped> {
    let mut rest = call.enter(ids, false)?;
    // A sync `exists` answers here. An async one at least begins before the manager acts.
    if let Rest::Answer(question) = &mut rest
        && let Some(exists) = question.now_or_never()
    {
        call.answer_claim(exists)?;
        rest = Rest::Nothing;
    }
    if effects.has_pause() && !matches!(rest, Rest::Stop) {
        call.account.scope.parts.diagnostics.note(format!(
            "{} was held or delayed only after the manager had returned its future, \
             as its arguments cannot be kept",
            call.call.site()
        ));
    }
    Ok(rest)
}

impl<F> BuiltCall<F> {
    /// Does the rest of admission, and returns the call with the future that it is to run.
    pub async fn admit(self) -> Result<(Call, F), Stopped> {
        let Self {
            work,
            mut call,
            effects,
        } = self;
        effects.apply().await.map_err(Stopped::Injected)?;
        match work {
            Stage::Refused(stopped) => Err(stopped),
            Stage::Entered { future, rest } => {
                if let Route::ForTest(call) = &mut call.0 {
                    call.complete(rest).await?;
                }
                Ok((
                    call,
                    future.expect("a call without a future is stopped above"),
                ))
            }
            Stage::Later { ids, call_manager } => {
                if let Route::ForTest(call) = &mut call.0 {
                    let rest = call.enter(ids, true)?;
                    call.complete(rest).await?;
                }
                let future = call.run_blocking(call_manager);
                Ok((call, future))
            }
        }
    }
}
