//! The ledgers that further proxies keep of the same manager.
//!
//! Each proxy has a ledger of its own. A tracked call is recorded in one, and yet must neither touch
//! nor show a session that another test owns through a different proxy.

use std::sync::Arc;

use crate::proxy::ledger::{Moment, OwnerId, SessionId};
use crate::proxy::state::ProxyState;
use crate::report::Refusal;

/// Call its methods without the lock of any ledger.
pub(crate) struct OtherLedgers<Id>(Vec<OtherLedger<Id>>);

struct OtherLedger<Id> {
    /// Any proxy that uses it.
    proxy: Arc<ProxyState<Id>>,
    /// The calling test, as that ledger knows it.
    caller: OwnerId,
    call_began: Moment,
}

impl<Id: SessionId> OtherLedgers<Id> {
    pub const NONE: Self = Self(Vec::new());

    pub fn add(&mut self, proxy: Arc<ProxyState<Id>>, caller: OwnerId) {
        let call_began = proxy.lock().ledger.now();
        self.0.push(OtherLedger {
            proxy,
            caller,
            call_began,
        });
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether the caller owns the session in one of them, and fails if another test does.
    pub(super) fn check(&self, id: &Id) -> Result<bool, Refusal> {
        for other in &self.0 {
            if other.proxy.lock().ledger.check(other.caller, id)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn has_named_owner(&self, id: &Id) -> bool {
        self.0.iter().any(|other| {
            let ledger = &other.proxy.lock().ledger;
            ledger.has_named_owner_since(id, other.call_began)
        })
    }

    /// The manager has given out the id anew, so an earlier owner must leave it alone. One that has
    /// got it during the call has got this very session.
    pub fn give_away(&self, id: &Id, to: Option<&Arc<str>>) {
        for other in &self.0 {
            let ledger = &mut other.proxy.lock().ledger;
            if !ledger.is_open_since(id, other.call_began) {
                ledger.give_away(id, to);
            }
        }
    }
}
