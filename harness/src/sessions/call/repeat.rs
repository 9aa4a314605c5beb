//! A close that repeats teardown's.
//!
//! A session's guard may live in a task or thread that outlasts teardown. Without the harness its close
//! would be the only one. Now the id may be another test's, so that close is kept from the manager, and
//! fails nobody.
//!
//! While the id is nobody's, a close can harm no neighbour. So these go ahead then:
//!
//! - One through another method than teardown's, which may be the second half of a close that the
//!   manager finishes in the background.
//! - One that could be kept back only by unwinding a caller that holds the manager's lock, or is panicking.

use crate::process::origin::Origin;
use crate::sessions::books::Pages;
use crate::sessions::ledger::SessionKey;
use crate::sessions::method::{Method, SessionId};

pub(super) struct Repeat<'a, Id> {
    /// That of the test for which the caller works, or from which its thread descends.
    pub origin: Origin,
    pub id: &'a Id,
    pub method: &'static Method,
    /// Whether the caller can be given a result, or else may be unwound.
    pub can_be_kept_back: bool,
}

impl<Id: SessionId> Repeat<'_, Id> {
    pub fn is_kept_back(&self, pages: &Pages<Id>) -> bool {
        let ledger = &pages.ledger;
        let is_own =
            |key: SessionKey| Origin::of_test(ledger.record(key.owner).test.id) == self.origin;
        if ledger.owned(self.id).is_some_and(is_own) || !pages.torn_down.has(self.origin, self.id) {
            return false;
        }
        if ledger.is_taken(self.id) {
            return true;
        }
        // A cleanup that is under way may take several calls.
        let is_in_cleanup = |key| is_own(key) && ledger.session(key).is_in_cleanup;
        self.can_be_kept_back
            && pages.torn_down.has_method(self.method)
            && !ledger.latest(self.id).is_some_and(is_in_cleanup)
    }
}
