//! A close in the ledger, from its start to its result.

use std::sync::Arc;

use super::verify::Unverified;
use crate::proxy::ledger::{CloseKind, SessionId, SessionIndex};
use crate::proxy::state::ProxyState;
use crate::report::{Failure, Site};

/// A close in flight. It must end with [`end`](Self::end).
pub(crate) struct Close<Id> {
    pub id: Id,
    /// `None` if nobody owns the session.
    pub index: Option<SessionIndex>,
    pub kind: CloseKind,
    /// Set for the application's own call, which may come while teardown closes the session too.
    pub is_outside_cleanup: bool,
}

impl<Id: SessionId> Close<Id> {
    /// Returns what is left to do, if the close has to be verified.
    #[inline]
    pub fn end(
        self,
        proxy: &Arc<ProxyState<Id>>,
        has_succeeded: bool,
        site: Site,
    ) -> Option<Unverified<Id>> {
        let mut outcome = None;
        if has_succeeded {
            outcome = Some((self.kind, proxy.scope.parts.time.stamp()));
        }

        let mut manager_state = proxy.lock();
        let mut to_verify = None;
        if let Some(index) = self.index {
            let ledger = &mut manager_state.ledger;
            if ledger.end_close(proxy.owner, index, outcome) {
                to_verify = Some(index);
            }
            if has_succeeded && self.is_outside_cleanup && proxy.scope.parts.seal.is_set() {
                ledger.credit_close_to_test(proxy.owner, index);
            }
        }
        if has_succeeded
            && self.kind.is_final()
            && let Err(error) = manager_state.erase_from_journal(&self.id)
        {
            proxy.record_failure(Failure::Harness(error));
        }
        drop(manager_state);
        proxy.notify_call_ended();
        Some(Unverified::new(proxy, self.id, to_verify?, site))
    }
}
