//! Decides which ids of a manager's listing are this test's.

use super::declared::Declared;
use super::holding::Holding;
use crate::wakers;

pub(super) struct Lister<'a, P: Declared> {
    holding: &'a Holding<P>,
    /// Whether the creates that were in flight during the listing have ended, once that was asked.
    settled: Option<bool>,
}

impl<'a, P: Declared> Lister<'a, P> {
    pub fn new(holding: &'a Holding<P>) -> Self {
        Self {
            holding,
            settled: None,
        }
    }

    /// An id that the test has closed is listed for one of two reasons: the manager still lists it,
    /// which the test should see, or has given it to another test's create that has yet to return.
    /// Only the end of such creates can tell which. If they take too long, the manager's past decides.
    pub fn is_own(&mut self, id: &P::Id) -> bool {
        let holding = self.holding;
        let (created_last, is_owned) = {
            let ledger = &mut holding.books().ledger;
            (ledger.created_last(holding.holder, id), ledger.owns(id))
        };
        if is_owned || !created_last {
            return created_last;
        }
        // It blocks, since a listing may be sync; those creates run on their own tests' threads.
        let settle =
            || wakers::block_on(holding.await_foreign_creates(holding.patience_from_now()));
        let settled = *self.settled.get_or_insert_with(settle);
        let ledger = &mut holding.books().ledger;
        ledger.created_last(holding.holder, id) && (settled || !ledger.reuses_ids)
    }
}
