//! A test's create in the ledger, from its start to the session that it gives.

use std::sync::Arc;

use crate::process::state_dir::journal::CreateMark;
use crate::report::{Failure, Refusal, callers};
use crate::scope::Timing;
use crate::sessions::account::{Account, Seat};
use crate::sessions::enclosing::{self, EnclosingCreate};
use crate::sessions::id::Id;
use crate::sessions::ledger::{Added, CreateTicket, NewSession};
use crate::sessions::method::{Creates, Invocation};
use crate::util::error::Error;

/// A create in flight. It must end with [`finish`](Self::finish) or [`abandon`](Self::abandon).
pub(super) struct Create {
    ticket: CreateTicket,
    pub call: Invocation,
    pub kind: Creates,
    pub timing: Timing,
    pub claimed: Option<Id>,
    /// Shows an external create to other processes.
    mark: Option<CreateMark>,
}

impl Create {
    /// The test's scope must have counted it, with this `timing`.
    pub fn begin(
        account: &Account,
        call: Invocation,
        kind: Creates,
        timing: Timing,
        enclosing: Option<EnclosingCreate>,
    ) -> Self {
        let enclosing = enclosing.map(|outer| outer.ticket);
        let mut pages = account.lock();
        Self {
            ticket: pages
                .ledger
                .begin_create(Some(account.owner), call, kind, enclosing, timing),
            call,
            kind,
            timing,
            claimed: None,
            mark: pages.mark_create(),
        }
    }

    pub fn as_enclosing(&self, account: &Account) -> EnclosingCreate {
        EnclosingCreate {
            ticket: self.ticket,
            owner: Some(account.owner),
            call: self.call,
            timing: self.timing,
        }
    }

    /// Keeps other tests off `id`, or fails if it is theirs. An id that exists already and is
    /// nobody's stays nobody's.
    pub fn claim(&self, account: &Account, id: &Id, exists_already: bool) -> Result<(), Refusal> {
        let ledger = &mut account.lock().ledger;
        let own = ledger.check(account.owner, id)?;
        if exists_already && own.is_none() {
            ledger.note_found(self.ticket, id);
            return Ok(());
        }
        ledger.claim(self.ticket, id)
    }

    /// Makes the test the owner of `id`, in the same step as the create ends. An error is the journal's.
    /// If the id's own code panics, the create is still to be abandoned.
    pub fn finish(&mut self, account: &Arc<Account>, id: Id, view: usize) -> Result<(), Error> {
        let parts = &*account.scope.parts;
        let order = parts.sessions.next_order();
        let new = NewSession {
            created_by: self.call,
            timing: self.timing,
            order,
            view,
            stamp: parts.time.stamp(),
            trace: callers::capture(order),
        };

        let mut pages = account.lock();
        let for_journal = pages.journal.as_ref().map(|_| id.clone());
        let added = pages
            .ledger
            .add_session(self.ticket, account.owner, id, new);
        let mut journalled = Ok(());
        if let Some(id) = for_journal.filter(|_| added != Added::PassedOn) {
            journalled = pages.add_to_journal(&id);
        }
        self.mark = None;
        // This is under the lock, so that whoever sees the create end also finds its cleanup.
        if let Added::New(key) = added {
            account.push_cleanup(&pages.ledger, key);
        }
        let was_counted = pages.ledger.end_create(self.ticket);
        drop(pages);
        if was_counted {
            parts.sessions.end_create(self.timing);
        }
        journalled
    }

    /// Ends a create that has given no session. `leak` is the failure if it may have left one.
    pub fn abandon(self, account: &Account, leak: Option<Failure>) {
        let mut pages = account.lock();
        pages.ledger.failed_creates += 1;
        if !pages.ledger.end_create(self.ticket) {
            return;
        }
        // This is under the lock, so that teardown cannot finish without the failure.
        if let Some(leak) = leak {
            account.record_failure(leak);
        }
        drop(pages);
        account.scope.parts.sessions.end_create(self.timing);
    }
}

/// Makes the test the owner of a session that exists already.
///
/// It goes through a claim, so that of two tests that adopt one session at once, one is refused.
pub(crate) fn adopt(seat: &Seat, id: Id, call: Invocation, timing: Timing) {
    let account = &seat.account;
    let scope = &account.scope;
    scope.parts.sessions.begin_create(|| timing);
    let enclosing = enclosing::call_in(account.books.address()).and_then(|outer| outer.create);
    let mut create = Create::begin(account, call, Creates::ADOPTION, timing, enclosing);
    if let Err(refusal) = create.claim(account, &id, false) {
        create.abandon(account, None);
        scope.fail(account.interference(call.site(), &id, refusal));
    }
    if let Err(error) = create.finish(account, id, seat.number) {
        scope.fail(Failure::Harness(error));
    }
}
