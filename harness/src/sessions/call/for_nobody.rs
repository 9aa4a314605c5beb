//! A tracked call that runs for no test. Nothing is hidden, and yet the ledger learns from it. It is
//! kept back only if it [repeats](super::repeat) the teardown of the test that its thread descends from.
//!
//! A session that it closes is closed for its owner, and one that it closes or uses lends it the
//! owner's clock and logs. An id that it creates is no longer that of whoever had it before.

use std::sync::Arc;
use std::thread;

use super::close::{self, Close};
use super::refusal::{self, Stopped};
use super::repeat::Repeat;
use crate::process::announce::announce;
use crate::process::origin::Origin;
use crate::process::state_dir::journal::CreateMark;
use crate::scope::Timing;
use crate::sessions::account::Account;
use crate::sessions::books::Books;
use crate::sessions::creator::Creator;
use crate::sessions::enclosing::{self, EnclosingCall, EnclosingCreate, Frame, Sight};
use crate::sessions::id::Id;
use crate::sessions::instance::Instance;
use crate::sessions::ledger::{Closer, CreateTicket};
use crate::sessions::method::{Ids, Invocation, Role};

pub(super) struct OutsideCall {
    instance: Arc<Instance>,
    books: Arc<Books>,
    call: Invocation,
    /// The full name of the manager's type.
    manager: &'static str,
    /// Whether the caller holds the lock around the manager.
    pub is_locked: bool,
    frame: Frame,
    pub claimed: Option<Id>,
    create: Option<(CreateTicket, Option<CreateMark>)>,
    close: Option<Close>,
    /// The running test whose session it closes or uses.
    owner: Option<Arc<Account>>,
}

impl OutsideCall {
    pub fn new(
        instance: Arc<Instance>,
        books: Arc<Books>,
        call: Invocation,
        manager: &'static str,
    ) -> Box<Self> {
        Box::new(Self {
            instance,
            books,
            call,
            manager,
            is_locked: false,
            frame: Frame::new(Sight::Inherited),
            claimed: None,
            create: None,
            close: None,
            owner: None,
        })
    }

    pub fn admit(&mut self, ids: Ids) -> Result<(), Stopped> {
        let method = self.call.method;
        if self.repeats_a_teardown(&ids) {
            return Err(refusal::keep_back(None));
        }
        if method.has(Role::Exclusive) {
            self.tell_every_owner();
        }
        let enclosing = enclosing::call_in(self.books.address());
        let creates = method.creates(&ids);

        let mut pages = self.books.lock();
        // A call has one owner at most. If it closes a session, that is the one.
        let mut touched = ids.closed.iter().chain(ids.used.iter().flatten());
        let session = match &ids.closed {
            Some(id) => pages.ledger.owned(id),
            None => touched.find_map(|id| pages.ledger.owned(id)),
        };
        let session = session.filter(|key| !pages.ledger.record(key.owner).has_ended);
        self.owner = session.and_then(|key| Account::of_owner(&pages, key.owner));

        if let Some(id) = ids.closed
            && let Some(mut kind) = method.closes()
        {
            let session = session.filter(|_| self.owner.is_some());
            if let Some(owner) = &self.owner {
                kind = close::kind_for(owner, method.name, kind);
                if let Some(thread) = name_of_foreign_thread() {
                    let call = self.call.site();
                    let session = owner.session_name(&id);
                    let note = format!("{thread} called {call} on {session}");
                    owner.scope.parts.diagnostics.note(note);
                }
            }
            let ledger = &mut pages.ledger;
            let enclosing = enclosing.as_ref();
            self.close = Close::begin(ledger, id, session, kind, Closer::NoTest, enclosing);
        }
        if let Some(kind) = creates {
            let outer = enclosing.and_then(|outer| Some(outer.create?.ticket));
            let ticket = pages
                .ledger
                .begin_create(None, self.call, kind, outer, Timing::InBody);
            match (&ids.claimed, ids.exists_already) {
                (Some(id), Some(Ok(true))) => pages.ledger.note_found(ticket, id),
                // Nothing is refused to a create for no test.
                (Some(id), _) => _ = pages.ledger.claim(ticket, id),
                (None, _) => {}
            }
            self.claimed = ids.claimed;
            self.create = Some((ticket, pages.mark_create()));
        }
        drop(pages);
        self.fill_frame();
        Ok(())
    }

    /// The thread may be a pool's, which closes the id for its new owner. That cannot be told, so the
    /// session is left, and its owner is told. But only one such close is kept back.
    fn repeats_a_teardown(&self, ids: &Ids) -> bool {
        let Some(id) = &ids.closed else {
            return false;
        };
        let Some(origin @ Origin::Test(_)) = Origin::of_this_thread() else {
            return false;
        };
        let repeat = Repeat {
            origin,
            id,
            method: self.call.method,
            would_harm_caller: !ids.has_stand_in && (self.is_locked || thread::panicking()),
        };
        if !repeat.is_kept_back(&self.books) {
            return false;
        }
        let mut pages = self.books.lock();
        pages.torn_down.remove(origin, id);
        let owner = pages
            .ledger
            .owned(id)
            .and_then(|key| Account::of_owner(&pages, key.owner));
        drop(pages);
        if let Some(owner) = owner {
            owner.scope.parts.diagnostics.note(format!(
                "{} on {} was kept from the manager, as its thread was started by a test whose \
                 teardown had closed that id; if the thread serves all tests, start it in `shared = …` \
                 or a shared fixture",
                self.call.site(),
                owner.session_name(id)
            ));
        }
        true
    }

    fn fill_frame(&mut self) {
        self.frame = Frame::of_method(self.call.method, self.manager, self.create.is_some());
        self.frame.call = Some(EnclosingCall {
            books: self.books.address(),
            call: self.call,
            view: None,
            spares_caller: true,
            create: self.create.as_ref().map(|(ticket, _)| EnclosingCreate {
                ticket: *ticket,
                owner: None,
                call: self.call,
                timing: Timing::InBody,
            }),
            close: self.close.as_ref().and_then(Close::as_enclosing),
        });
    }

    /// Leaves a note for each test that may lose a session to an `exclusive` method.
    #[cold]
    fn tell_every_owner(&self) {
        let caller = name_of_foreign_thread().unwrap_or_else(|| "code outside any test".into());
        for account in Account::all_in(&self.books) {
            if account.is_busy() {
                account.scope.parts.diagnostics.note(format!(
                    "{caller} called {}, which affects every session of {}, while this test had \
                     some; if that is a test, make it a `#[session_test(exclusive)]`",
                    self.call.site(),
                    account.name()
                ));
            }
        }
    }

    pub fn within<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _lent = self.owner.as_ref().map(|owner| owner.scope.lend());
        let _in_call = self.frame.enter();
        work()
    }

    pub fn succeeded(&mut self, created: Option<Id>) {
        self.end_close(true);
        let Some(id) = created else { return };
        let Some((ticket, _)) = self.create else {
            return;
        };
        let mut creator = None;
        if self.instance.is_shared() {
            creator = Some(Creator::of_this_thread());
        }
        let mut pages = self.books.lock();
        pages.torn_down.note_create_on_this_thread(&id);
        pages.ledger.add_unowned(ticket, id, self.call, creator);
        pages.ledger.end_create(ticket);
        self.create = None;
    }

    fn end_close(&mut self, has_succeeded: bool) {
        let Some(close) = self.close.take() else {
            return;
        };
        if let Some(owner) = &self.owner {
            // The caller is not the owner's to hold up, so the owner's teardown verifies it.
            drop(close.end(owner, has_succeeded, self.call));
            return;
        }
        let mut pages = self.books.lock();
        if let Some(id) = close.end_for_nobody(&mut pages.ledger, has_succeeded) {
            if let Err(error) = pages.erase_from_journal(&id) {
                announce(error);
            }
            // A manager may go on listing it.
            pages.excuse([id]);
        }
    }
}

impl Drop for OutsideCall {
    fn drop(&mut self) {
        self.end_close(false);
        if let Some((ticket, _mark)) = self.create.take() {
            let ledger = &mut self.books.lock().ledger;
            ledger.end_create(ticket);
            ledger.failed_creates += 1;
        }
    }
}

/// Describes this thread, if nothing of the harness has started it. libtest names a test's thread after it.
fn name_of_foreign_thread() -> Option<String> {
    if Origin::of_this_thread().is_some() {
        return None;
    }
    let thread = thread::current();
    Some(format!(
        "the thread `{}`, which works for no session test,",
        thread.name()?
    ))
}
