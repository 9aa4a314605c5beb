//! A close that repeats teardown's.
//!
//! A session's guard may live in a task or thread that outlasts teardown. Without the harness its close
//! would be the only one. Now the id may be another test's, so that close is kept from the manager, and
//! fails nobody.
//!
//! While the id is nobody's, and no create in flight may have been given it, these go ahead:
//!
//! - One through another method than teardown's, which may be the second half of a close that the
//!   manager finishes in the background.
//! - One that could be kept back only by unwinding a caller that holds the manager's lock, or is panicking.

use crate::process::origin::Origin;
use crate::process::settings;
use crate::sessions::books::Books;
use crate::sessions::id::Id;
use crate::sessions::ledger::SessionKey;
use crate::sessions::method::Method;
use crate::sessions::rivals::Rivals;
use crate::util::future::block_on;

pub(super) struct Repeat<'a> {
    /// That of the test for which the caller works, or from which its thread descends.
    pub origin: Origin,
    pub id: &'a Id,
    pub method: &'static Method,
    /// Whether keeping the close back would unwind a caller that holds a lock, or is panicking.
    pub would_harm_caller: bool,
}

impl Repeat<'_> {
    /// May block for a grace.
    pub fn is_kept_back(&self, books: &Books) -> bool {
        let pages = books.lock();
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
        if ledger.latest(self.id).is_some_and(is_in_cleanup) {
            return false;
        }
        if pages.torn_down.has_method(self.method) && !self.would_harm_caller {
            return true;
        }

        let rivals = Rivals::in_ledger(ledger, self.id);
        drop(pages);
        let have_ended = block_on(rivals.wait(books, Some(settings::grace())));
        !have_ended || books.lock().ledger.is_taken(self.id)
    }
}
