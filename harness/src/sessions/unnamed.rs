//! The instances that a test calls, and that nothing has named.
//!
//! The harness does not keep such an instance alive, so its address may come back with another. An
//! address therefore means something only within one test, and each test has a table of its own.
//!
//! A value also changes its address when it is moved. Its sessions follow it where that can be told:
//! when the test closes one of them, and when the test gives the value to the harness.

use std::any::TypeId;
use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::account::Account;
use super::block::Block;
use super::id::Id;
use super::instance::Instance;
use super::ledger::NewSession;
use super::place::{Place, Receiver};
use crate::process::origin::Origin;
use crate::process::running;
use crate::report::{Failure, Fate};
use crate::scope::Scope;

/// One test's accounts on the instances that the test itself has not named, by their addresses.
#[derive(Default)]
pub(super) struct Unnamed(Mutex<HashMap<(usize, &'static str), Entry>>);

#[derive(Clone)]
struct Entry {
    place: Place,
    instance: Arc<Instance>,
    accounts: Vec<Weak<Account>>,
}

/// How a value that is being named may have come from another address.
#[derive(Clone, Copy)]
pub(super) enum Moved {
    No,
    /// A constructor in a tracked block has returned it.
    FromItsConstructor,
    /// A fixture's function has, which began when the test had this many sessions.
    FromAFunctionSince(u64),
}

impl Unnamed {
    pub fn open_account(
        test: &Scope,
        receiver: &Receiver,
        block: &'static Block,
        id_type: TypeId,
    ) -> Arc<Account> {
        Self::with_entry(test, receiver, |entry| {
            let books = entry.instance.books_of_block(block, id_type);
            let account = Account::open(test, &entry.instance, &books);
            entry.add(&account);
            account
        })
    }

    /// Remembers an account on an instance that only other tests have named, as they may end first.
    pub fn remember(receiver: &Receiver, account: &Arc<Account>) {
        Self::with_entry(&account.scope, receiver, |entry| entry.add(account));
    }

    fn with_entry<T>(test: &Scope, receiver: &Receiver, work: impl FnOnce(&mut Entry) -> T) -> T {
        test.parts
            .sessions
            .calls_unnamed_managers
            .store(true, Ordering::SeqCst);
        let place = *receiver.identity();
        let table = test.parts.extensions.get::<Self>();
        let mut entries = table.0.lock();
        work(entries.entry(key_of(&place)).or_insert_with(|| Entry {
            place,
            instance: Arc::default(),
            accounts: Vec::new(),
        }))
    }

    fn is_empty_for(test: &Scope) -> bool {
        !test
            .parts
            .sessions
            .calls_unnamed_managers
            .load(Ordering::SeqCst)
    }

    fn entries_of(test: &Scope) -> Vec<Entry> {
        if Self::is_empty_for(test) {
            return Vec::new();
        }
        let table = test.parts.extensions.get::<Self>();
        table.0.lock().values().cloned().collect()
    }
}

fn key_of(place: &Place) -> (usize, &'static str) {
    (place.address, place.type_name)
}

impl Entry {
    fn add(&mut self, account: &Arc<Account>) {
        let is_it = |known: &Weak<_>| ptr::addr_eq(known.as_ptr(), Arc::as_ptr(account));
        if !self.accounts.iter().any(is_it) {
            self.accounts.retain(|known| known.strong_count() > 0);
            self.accounts.push(Arc::downgrade(account));
        }
    }

    fn accounts(&self) -> impl Iterator<Item = Arc<Account>> {
        self.accounts.iter().filter_map(Weak::upgrade)
    }

    fn owner_of(&self, block: &Block, id: &Id) -> Option<Arc<Account>> {
        self.accounts().find(|account| {
            let ledger = &account.lock().ledger;
            let creator = ledger
                .owned(id)
                .and_then(|key| ledger.session(key).created_by.method.block());
            creator.is_some_and(|creator| creator.is_beside(block))
        })
    }
}

/// Returns the account that has the session which a test is closing through `account`, if the manager
/// was elsewhere when it created that, or had a name that teardown has taken away since.
pub(super) fn earlier_account(account: &Account, block: &Block, id: &Id) -> Option<Arc<Account>> {
    if Unnamed::is_empty_for(&account.scope) || account.lock().ledger.latest(id).is_some() {
        return None;
    }
    let entries = Unnamed::entries_of(&account.scope);
    let before_move = entries.iter().find_map(|entry| entry.owner_of(block, id));
    if before_move.is_some() || account.instance.is_named() || !account.scope.parts.seal.is_set() {
        return before_move;
    }
    // An account with another type of id does not have this one.
    let mut accounts = Account::all_of(&account.scope).into_iter();
    accounts.find(|other| !other.instance.is_named() && has_been_left_to_teardown(other, block, id))
}

fn has_been_left_to_teardown(account: &Account, block: &Block, id: &Id) -> bool {
    let ledger = &account.lock().ledger;
    let Some(session) = ledger.latest(id).map(|key| ledger.session(key)) else {
        return false;
    };
    let creator = session.created_by.method.block();
    session.fate.was_left_to_teardown() && creator.is_some_and(|creator| creator.is_beside(block))
}

/// Returns the account that has a session which is touched for no test, on an unnamed instance.
pub(super) fn find_owner(receiver: &Receiver, block: &Block, id: &Id) -> Option<Arc<Account>> {
    let origin = Origin::of_this_thread();
    let mut tests = running::under_way();
    // Two tests may have had the address in turn. Then the one that has started this thread is meant.
    tests.sort_by_key(|(test, _)| origin != Some(Origin::of_test(test.id)));
    for scope in tests
        .into_iter()
        .filter_map(|(_, scope)| Scope::of_listed(scope))
    {
        let table = scope.parts.extensions.get::<Unnamed>();
        let entry = table.0.lock().get(&key_of(receiver.identity())).cloned();
        if let Some(owner) = entry.and_then(|entry| entry.owner_of(block, id)) {
            return Some(owner);
        }
    }
    None
}

/// Gives an instance that has just been named the sessions that the test has created on it so far.
pub(super) fn move_sessions(test: &Scope, instance: &Arc<Instance>, moved: Moved) {
    let mut newest: Option<(u64, &Entry)> = None;
    let mut was_here = false;
    let entries = Unnamed::entries_of(test);
    for entry in &entries {
        let is_here = instance.is_at(&entry.place);
        was_here |= is_here;
        for account in entry.accounts() {
            if is_here {
                account.move_sessions_to(instance);
            } else if instance.may_hold(&entry.place)
                && let Some(order) = account.newest_if(moved)
                && newest.is_none_or(|(other, _)| order > other)
            {
                newest = Some((order, entry));
            }
        }
    }
    if let Some((_, entry)) = newest.filter(|_| !was_here) {
        for account in entry.accounts() {
            account.move_sessions_to(instance);
        }
    }
}

/// Does the same for a shared instance, which the test may have called before it took its proxy.
pub(crate) fn take_over_earlier_sessions(test: &Scope, instance: &Arc<Instance>) {
    move_sessions(test, instance, Moved::No);
}

impl Account {
    /// Returns the order of its newest open session, if that may be one of a value that has moved so.
    fn newest_if(&self, moved: Moved) -> Option<u64> {
        let pages = self.lock();
        let newest = pages.ledger.record(self.owner).owned().last()?;
        let may_have_moved = match moved {
            Moved::No => false,
            Moved::FromAFunctionSince(order) => newest.order >= order,
            Moved::FromItsConstructor => {
                let caller = newest.created_by.caller?;
                let own_block = newest.created_by.method.block()?;
                own_block
                    .family(self.books.id_type)
                    .any(|block| block.lines.contain(caller))
            }
        };
        if may_have_moved {
            Some(newest.order)
        } else {
            None
        }
    }

    fn move_sessions_to(self: Arc<Self>, instance: &Arc<Instance>) {
        if Arc::ptr_eq(&self.instance, instance) {
            // Their turn may come when the name has gone, or may have come before it was there.
            self.queue_open_sessions();
            return;
        }
        let mut moving = Vec::new();
        for session in &mut self.lock().ledger.record_mut(self.owner).sessions {
            if session.fate.awaits_cleanup() && session.closes_in_flight == 0 {
                session.fate = Fate::Moved;
                let new = NewSession {
                    created_by: session.created_by,
                    timing: session.timing,
                    order: session.order,
                    view: 0,
                    stamp: self.scope.parts.time.stamp(),
                    trace: session.trace.take(),
                };
                moving.push((session.id.clone(), new));
            }
        }
        for (id, mut new) in moving {
            let Some(block) = new.created_by.method.block() else {
                continue;
            };
            let books = instance.books_of_block(block, self.books.id_type);
            let account = Self::open(&self.scope, instance, &books);
            new.view = account.default_view();
            let mut pages = account.lock();
            if let Some(key) = pages.ledger.take_over(account.owner, id.clone(), new) {
                account.push_cleanup(&pages.ledger, key);
                if let Err(error) = pages.add_to_journal(&id) {
                    account.record_failure(Failure::Harness(error));
                }
            }
        }
    }
}
