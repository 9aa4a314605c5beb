//! Decides which entries of a manager's listing a test sees.
//!
//! An id that the test has closed is listed for one of two reasons. The manager may still list it,
//! which the test should see. Or the manager has given it to another test's create that has yet to
//! return. Only the end of such creates can tell which, and one that fails does not even then.

use std::collections::HashSet;
use std::sync::Arc;

use crate::process::announce::announce;
use crate::process::background;
use crate::report::{Failure, Site};
use crate::scope::Awaited;
use crate::sessions::account::{Account, Hidden};
use crate::sessions::id::Id;
use crate::sessions::rivals::Rivals;
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::text;

/// How many of the tests whose sessions a listing has hidden are remembered by name.
const NAMED_OWNERS: usize = 3;

/// What a listing must be, so that it can be cut down.
#[diagnostic::on_unimplemented(
    message = "other tests' sessions cannot be taken out of a `{Self}`",
    note = "`lists` needs a method that returns a collection of its own, such as a `Vec` or a map"
)]
pub trait Collection: IntoIterator + FromIterator<<Self as IntoIterator>::Item> {}

#[diagnostic::do_not_recommend]
impl<C: IntoIterator + FromIterator<C::Item>> Collection for C {}

/// What a test sees of a listing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    /// The ids that it has created last.
    Own,
    /// Those of them that one of its proxies has.
    OfView(usize),
    /// Its own, and the ones that no test has created.
    AllButOthers,
}

pub(super) struct Listing<'a> {
    account: &'a Account,
    shown: Shown,
    hidden: Hidden,
    /// The listed ids that the test has closed.
    closed: HashSet<Id>,
}

/// Those ids, and the creates that may have been given one of them.
pub(super) struct Undecided {
    ids: HashSet<Id>,
    rivals: Rivals,
}

impl<'a> Listing<'a> {
    pub fn new(account: &'a Account, shown: Shown, call: Site) -> Self {
        Self {
            account,
            shown,
            hidden: Hidden {
                call,
                count: 0,
                owners: Vec::new(),
            },
            closed: HashSet::new(),
        }
    }

    /// `id` is `None` for an entry that has none.
    pub fn may_show(&mut self, id: Option<Id>) -> bool {
        let Some(id) = id else {
            return self.shown == Shown::AllButOthers;
        };
        let ledger = &self.account.lock().ledger;
        match ledger.latest(&id) {
            Some(key) if key.owner == self.account.owner => {
                let session = ledger.session(key);
                if matches!(self.shown, Shown::OfView(view) if view != session.view) {
                    return false;
                }
                if !session.fate.is_owned() {
                    self.closed.insert(id);
                }
                return true;
            }
            Some(key) => {
                let owners = &mut self.hidden.owners;
                let owner = &ledger.record(key.owner).test.name;
                if owners.len() < NAMED_OWNERS && !owners.contains(owner) {
                    owners.push(Arc::clone(owner));
                }
            }
            None if self.shown == Shown::AllButOthers => return true,
            None => {}
        }
        self.hidden.count += 1;
        false
    }

    pub fn finish(self) -> Option<Box<Undecided>> {
        let account = self.account;
        if self.hidden.count > 0 {
            let all = &mut account.remarks.lock().hidden;
            all.retain(|earlier| earlier.call.method != self.hidden.call.method);
            all.push(self.hidden);
        }
        let ids = self.closed;
        if ids.is_empty() {
            return None;
        }
        let rivals = account.rivals(|id| ids.contains(id));
        let rivals = rivals.unwrap_or_else(|error| fail_later(account, error));
        Some(Box::new(Undecided { ids, rivals }))
    }
}

impl Undecided {
    pub fn await_decision(&self, account: &Arc<Account>) -> impl Future<Output = ()> + use<> {
        let account = Arc::clone(account);
        let rivals = self.rivals.clone();
        async move {
            let awaited = format!(
                "other tests' creates on {}, which a listing must tell from this test's",
                account.name()
            );
            let diagnostics = &account.scope.parts.diagnostics;
            let _awaited = diagnostics.waiting_on(Awaited::Other(awaited));
            rivals.wait(&account.books, account.step_limit()).await;
        }
    }

    pub fn await_decision_blocking(&self, account: &Arc<Account>) {
        if self.rivals.have_ended(&account.books) {
            return;
        }
        let wait = || block_on(self.await_decision(account));
        // On the shared runtime, those creates may need this very thread.
        if background::is_runtime_thread() {
            tokio::task::block_in_place(wait)
        } else {
            wait()
        }
    }

    /// Returns the ids that are another test's, or may have been.
    pub fn into_left_out(
        self,
        account: &Account,
        call: Site,
        earlier_failed_creates: u64,
    ) -> HashSet<Id> {
        let Self { mut ids, rivals } = self;
        if !rivals.have_ended(&account.books) {
            announce_left_out(account, call, &ids, "is still in flight");
            return ids;
        }
        let mut pages = account.lock();
        let mut closed_last = ids.clone();
        closed_last.retain(|id| {
            let is_another_runs = pages.is_taken_by_another_run(id);
            !is_another_runs.unwrap_or_else(|error| fail_later(account, error))
                && pages
                    .ledger
                    .latest(id)
                    .is_some_and(|key| key.owner == account.owner)
        });
        let has_one_failed = pages.ledger.failed_creates != earlier_failed_creates;
        drop(pages);
        if has_one_failed && !closed_last.is_empty() {
            announce_left_out(account, call, &closed_last, "has failed meanwhile");
        } else {
            ids.retain(|id| !closed_last.contains(id));
        }
        ids
    }
}

fn announce_left_out(account: &Account, call: Site, ids: &HashSet<Id>, state_of_create: &str) {
    let sessions = text::list(ids.iter().map(|id| account.session_name(id)), 8, ids.len());
    announce(format_args!(
        "`{}`: {call} has left out {sessions}: the test has closed that id, and another test's \
         create that {state_of_create} may have been given it",
        account.scope.test_name()
    ));
}

/// Records the error, which fails the test, and lets the listing go on.
fn fail_later<T: Default>(account: &Account, error: Error) -> T {
    account.record_failure(Failure::Harness(error));
    T::default()
}
