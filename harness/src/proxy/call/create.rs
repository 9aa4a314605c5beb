//! A create in the ledger, from its start to the session that it gives the test.

use std::sync::Arc;

use futures_util::FutureExt;

use super::context::CallContext;
use crate::process::state_dir::journal::CreateMark;
use crate::proxy::ledger::{CreateId, Creates, SessionId};
use crate::proxy::manager_state::ManagerState;
use crate::proxy::session_cleanup::{SessionCleanup, Standing};
use crate::proxy::state::{ExistsFuture, ProxyState};
use crate::report::{Failure, Site};
use crate::scope::{Privilege, Scope};

/// A create in flight. It must end with [`finish_with_session`](Self::finish_with_session) or
/// [`abandon`](Self::abandon).
pub(super) struct Create<Id> {
    id: CreateId,
    pub claimed: Option<Id>,
    /// The claimed id was there already and is nobody's, so this call does not make it the test's.
    pub was_there: bool,
    pub is_cancel_safe: bool,
    /// Shows an external create to other processes.
    mark: Option<CreateMark>,
}

/// The test's body has ended, and the caller is no part of its teardown.
pub(super) struct TooLate;

impl<Id: SessionId> Create<Id> {
    #[inline]
    pub fn begin(proxy: &ProxyState<Id>, site: Site, kind: Creates) -> Result<Self, TooLate> {
        // Teardown counts creates under this lock, so each is either counted or refused.
        let mut manager_state = proxy.lock();
        if proxy.scope.is_too_late() {
            drop(manager_state);
            return Err(report_too_late(&proxy.scope, proxy.name, site));
        }
        if proxy.is_shut_down() {
            drop(manager_state);
            proxy.scope.fail(Failure::ProxyTornDown {
                proxy: proxy.name,
                call: site,
            });
        }
        Ok(Self::new(&mut manager_state, proxy, site, kind))
    }

    /// Begins a create that cannot be refused. If it is too late, its session is closed at once.
    pub fn begin_even_if_late(proxy: &ProxyState<Id>, site: Site, kind: Creates) -> Self {
        Self::new(&mut proxy.lock(), proxy, site, kind)
    }

    #[inline]
    fn new(
        state: &mut ManagerState<Id>,
        proxy: &ProxyState<Id>,
        site: Site,
        kind: Creates,
    ) -> Self {
        Self {
            id: state.ledger.begin_create(proxy.owner, site, kind),
            claimed: None,
            was_there: false,
            is_cancel_safe: kind.is_cancel_safe,
            mark: state
                .journal
                .as_mut()
                .and_then(|(journal, _)| journal.mark_create()),
        }
    }

    /// Keeps other tests off `id`, and fails this one if the id is theirs. If `#[exists]` must
    /// say whether the id is taken, returns that question for [`answer`](Self::answer).
    pub fn claim(
        &mut self,
        proxy: &Arc<ProxyState<Id>>,
        id: Id,
        site: Site,
        context: CallContext,
    ) -> Option<ExistsFuture> {
        let checked = proxy.lock().ledger.check(proxy.owner, &id);
        let is_own = checked
            .unwrap_or_else(|refusal| context.refuse(proxy, proxy.interference(site, &id, refusal)))
            .is_some();
        let question = if !context.is_locked && !is_own {
            proxy.exists(&id)
        } else {
            None
        };
        self.claimed = Some(id);
        match question {
            Some(exists) => Some(
                proxy
                    .scope
                    .clone()
                    .bind_with(Privilege::Create, exists)
                    .boxed(),
            ),
            None => {
                self.answer(proxy, Ok(false), site, context);
                None
            }
        }
    }

    pub fn answer(
        &mut self,
        proxy: &ProxyState<Id>,
        exists: Result<bool, String>,
        site: Site,
        context: CallContext,
    ) {
        let Some(id) = &self.claimed else { return };
        self.was_there = exists.unwrap_or_else(|cause| {
            let failure = Failure::ClaimUndecided {
                call: site,
                id: format!("{id:?}"),
                cause,
            };
            context.refuse(proxy, failure)
        });
        // It is checked again either way, as another test may have created it in the meantime.
        let granted = if self.was_there {
            let ledger = &mut proxy.lock().ledger;
            ledger.note_found(proxy.owner, self.id, id);
            ledger.check(proxy.owner, id).map(drop)
        } else {
            proxy.lock().ledger.claim(proxy.owner, self.id, id)
        };
        if let Err(refusal) = granted {
            context.refuse(proxy, proxy.interference(site, id, refusal));
        }
    }

    /// Whether a session with this id is the create's own work.
    #[inline]
    pub fn is_new(&self, id: &Id) -> bool {
        !self.was_there || self.claimed.as_ref() != Some(id)
    }

    /// Makes the test the owner of `id`, in the same step as the create ends.
    #[inline]
    pub fn finish_with_session(
        self,
        proxy: &Arc<ProxyState<Id>>,
        id: Id,
        site: Site,
        context: CallContext,
    ) {
        let parts = &*proxy.scope.parts;
        let order = parts.cleanups.next_order();
        let stamp = parts.time.stamp();

        let mut manager_state = proxy.lock();
        manager_state.ledger.end_create(proxy.owner, self.id);
        if manager_state
            .ledger
            .has_named_owner_since(&id, self.id.began())
        {
            drop(manager_state);
            return proxy.notify_call_ended();
        }
        let journalled = manager_state.add_to_journal(&id);
        drop(self.mark);
        let added = if proxy.is_shut_down() {
            Err(id)
        } else {
            manager_state
                .ledger
                .add_session(proxy.owner, id, site, order, stamp)
        };
        if context.has_named_owner {
            manager_state.ledger.note_named_owner();
        }
        drop(manager_state);
        proxy.notify_call_ended();

        if let Err(id) = added
            && let Some(cleanup) = SessionCleanup::new(proxy, id, Standing::Unrecorded)
        {
            parts.cleanups.run_late(vec![cleanup.into_step()]);
        }
        match journalled {
            Ok(()) => {}
            Err(error) if context.must_not_unwind => proxy.record_failure(Failure::Harness(error)),
            Err(error) => proxy.scope.fail(Failure::Harness(error)),
        }
    }

    /// Ends a create that has given no session. `leak` is the failure if it may have left one.
    pub fn abandon(self, proxy: &ProxyState<Id>, leak: Option<Failure>) {
        let mut manager_state = proxy.lock();
        let was_counted = manager_state.ledger.end_create(proxy.owner, self.id);
        manager_state.ledger.fruitless_creates += 1;
        // This is under the lock, so that teardown cannot finish without the failure.
        if was_counted && let Some(leak) = leak {
            proxy.record_failure(leak);
        }
        drop(manager_state);
        proxy.notify_call_ended();
    }
}

/// Makes the test the owner of a session that exists already.
///
/// It goes through a claim, so that of two tests that adopt one session at once, one is refused.
pub(crate) fn adopt<Id: SessionId>(proxy: &Arc<ProxyState<Id>>, id: Id, site: Site) {
    let kind = Creates {
        is_cancel_safe: true,
        returns_id: false,
    };
    let create = Create::begin_even_if_late(proxy, site, kind);
    let claimed = proxy.lock().ledger.claim(proxy.owner, create.id, &id);
    if let Err(refusal) = claimed {
        create.abandon(proxy, None);
        proxy.scope.fail(proxy.interference(site, &id, refusal));
    }
    create.finish_with_session(proxy, id, site, CallContext::DECLARED);
}

/// A create came after the owner's body had ended. If another live test made it, that test fails.
/// Otherwise the owner's report gets a note.
#[cold]
fn report_too_late(owner: &Scope, proxy: &'static str, call: Site) -> TooLate {
    if let Some(caller) = Scope::current()
        && !caller.parts.seal.is_set()
    {
        caller.fail(Failure::StaleProxy {
            proxy,
            call,
            owner: owner.test_name().to_owned(),
        });
    }
    owner.parts.diagnostics.note(format!(
        "{call} was stopped, as the body had ended; a teardown step creates directly, \
         or through `scope.spawn`, `spawn_thread` or `bind`"
    ));
    TooLate
}
