//! Decides which ids of a manager's listing are this test's.

use crate::proxy::ledger::SessionId;
use crate::proxy::state::ProxyState;
use crate::util::future::block_on;

pub(super) struct Listing<'a, Id> {
    proxy: &'a ProxyState<Id>,
    /// Whether the creates that were in flight during the listing have ended, once that was asked.
    have_creates_ended: Option<bool>,
}

impl<'a, Id: SessionId> Listing<'a, Id> {
    pub fn new(proxy: &'a ProxyState<Id>) -> Self {
        Self {
            proxy,
            have_creates_ended: None,
        }
    }

    /// An id that the test has closed is listed for one of two reasons. The manager may still list
    /// it, which the test should see. Or it has given the id to another test's create that has yet
    /// to return. Only the end of such creates can tell which. If they take too long, it depends on
    /// whether the manager has ever reused an id.
    pub fn contains(&mut self, id: &Id) -> bool {
        let proxy = self.proxy;
        let mut manager_state = proxy.lock();
        if !manager_state.ledger.created_last(proxy.owner, id) {
            return false;
        }
        if manager_state.ledger.is_owned(id) {
            return true;
        }
        drop(manager_state);

        // It blocks, because a listing may be sync. Those creates run on their own tests' threads.
        let wait = || block_on(proxy.await_foreign_creates(proxy.new_foreign_creates_deadline()));
        let have_creates_ended = *self.have_creates_ended.get_or_insert_with(wait);
        let ledger = &mut proxy.lock().ledger;
        ledger.created_last(proxy.owner, id) && (have_creates_ended || !ledger.reuses_ids)
    }
}
