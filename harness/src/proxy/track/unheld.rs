//! A call for which no test holds a proxy. It runs untouched, and yet the ledgers learn from it.
//!
//! A session that it closes is closed for its owner. An id that it creates is no longer that of
//! whoever had it before.

use std::sync::Arc;

use super::creators::{self, Creator};
use super::method::TrackedMethod;
use super::receiver::Receiver;
use super::registry;
use crate::proxy::call::{Close, OtherLedgers};
use crate::proxy::ledger::{CloseKind, OwnerId, SessionId};
use crate::proxy::method::Ids;
use crate::proxy::state::ProxyState;
use crate::report::Site;
use crate::scope::Scope;
use crate::util::real_time;

pub(super) struct Unheld<Id: SessionId> {
    pub method: &'static TrackedMethod,
    site: Site,
    receiver: Receiver,
    /// The test that it is for, if any.
    test: Option<Arc<str>>,
    pub claimed: Option<Id>,
    /// The ledgers in which its new id may still have an owner.
    ledgers: OtherLedgers<Id>,
    /// The close of a session that some test owns.
    close: Option<(Arc<ProxyState<Id>>, Close<Id>)>,
}

impl<Id: SessionId> Unheld<Id> {
    /// Returns `None` if there is nothing to learn.
    pub fn begin(
        method: &'static TrackedMethod,
        site: Site,
        receiver: &Receiver,
        test: Option<&Scope>,
        ids: &mut Ids<Id>,
    ) -> Option<Box<Self>> {
        let mut call = Self {
            method,
            site,
            receiver: *receiver,
            test: test.map(|test| Arc::clone(&test.parts.config.test.name)),
            claimed: ids.claimed.take(),
            ledgers: OtherLedgers::NONE,
            close: None,
        };
        if let Some(id) = ids.closed.take() {
            call.close = call.begin_close_for_owner(id);
        }
        if method.roles.creates.is_none() {
            return call.close.is_some().then(|| Box::new(call));
        }
        if let Some(test) = test {
            test.parts.diagnostics.note_unrecorded_create(site);
        }
        // A caller that chooses the id may only be joining the owner's session.
        if call.claimed.is_none() {
            for found in registry::one_for_each_ledger(receiver) {
                if method.concerns(&found) {
                    call.ledgers.add(found.proxy, OwnerId::STRANGER);
                }
            }
        }
        Some(Box::new(call))
    }

    fn begin_close_for_owner(&self, id: Id) -> Option<(Arc<ProxyState<Id>>, Close<Id>)> {
        let mut kind = self.method.roles.closes?;
        let owners = registry::owners_of(&id, &self.receiver).into_iter();
        let owner = owners.min_by_key(|owner| !self.method.concerns(owner))?;
        if self.method.is_verified_by(&owner) && kind.is_final() {
            kind = CloseKind::Verified;
        }
        let proxy = owner.proxy;
        let index = proxy.lock().ledger.begin_close(proxy.owner, &id).ok()??;
        if let Some(caller) = &self.test {
            proxy.scope.parts.diagnostics.note(format!(
                "`{caller}`, which holds no proxy of the manager, called {} on {}",
                self.site,
                proxy.session_name(&id)
            ));
        }
        let close = Close {
            id,
            index: Some(index),
            kind,
            is_outside_cleanup: true,
        };
        Some((proxy, close))
    }

    pub fn succeeded(&mut self, created: Option<Id>) {
        self.end_close(true);
        let Some(id) = created else { return };
        self.ledgers.give_away(&id, self.test.as_ref());
        let creator = self.test.take().map(|test| Creator {
            test,
            call: self.site,
            at: real_time::now(),
        });
        if creator.is_some() || !creators::is_empty() {
            creators::add(self.receiver, Box::new(id), creator);
        }
    }

    fn end_close(&mut self, has_succeeded: bool) {
        if let Some((proxy, close)) = self.close.take() {
            let index = close.index;
            // The caller is not the owner's to hold up, so the owner's teardown verifies it.
            drop(close.end(&proxy, has_succeeded, self.site));
            if has_succeeded && let Some(index) = index {
                let ledger = &mut proxy.lock().ledger;
                ledger.credit_close_to_outsider(proxy.owner, index);
            }
        }
    }
}

impl<Id: SessionId> Drop for Unheld<Id> {
    fn drop(&mut self) {
        self.end_close(false);
    }
}
