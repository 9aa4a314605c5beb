//! Whose call it is.
//!
//! A call through a proxy is for that proxy's test. A tracked call is for the first of these:
//!
//! 1. The running test whose `unique` name is in the method's `owner`.
//! 2. The test whose scope is current.
//! 3. For a create, the one test that has the manager to itself.
//! 4. No test.
//!
//! Calls nest, as a proxy calls its manager and the manager calls itself. Each is routed and recorded
//! like any other, so no session is missed, and the ledger counts a session once.

use std::any::TypeId;
use std::sync::Arc;
use std::thread;

use super::for_nobody::OutsideCall;
use super::for_test::{TestCall, TrackedCaller, Way};
use crate::process::origin::Origin;
use crate::process::running;
use crate::scope::{Caller, Scope};
use crate::sessions::account::Account;
use crate::sessions::block::{Block, Subject};
use crate::sessions::instance::{Instance, Keeper};
use crate::sessions::method::{Ids, Invocation, Role};
use crate::sessions::place::Receiver;
use crate::sessions::unnamed::{self, Unnamed};
use crate::sessions::unplaced::UnplacedCreate;
use crate::sessions::{enclosing, registry};

pub(super) enum Route {
    Untouched,
    /// A create for no test, on an instance that nothing has named.
    Unplaced(UnplacedCreate),
    ForTest(Box<TestCall>),
    ForNobody(Box<OutsideCall>),
}

/// A tracked call whose route is being decided.
pub(super) struct Request<'a> {
    pub call: Invocation,
    pub block: &'static Block,
    pub id_type: TypeId,
    pub receiver: &'a Receiver,
    pub ids: &'a Ids,
}

impl Request<'_> {
    /// `owner` returns the text of the method's `owner` expression, if it has one.
    #[inline(never)]
    pub fn route(&self, owner: impl FnOnce() -> Option<String>) -> Route {
        if let Subject::Generic = self.block.subject
            && let Some(access) = self
                .call
                .method
                .tracked()
                .and_then(|tracked| tracked.access)
        {
            registry::learn(self.block, access);
        }
        let caller = Caller::current();
        if let Some(named) = self.named_owner(owner)
            && caller.is_none_or(|caller| caller.test != named.parts.config.test.id)
        {
            return self.for_test(&named, true);
        }
        match (caller, Scope::current()) {
            (Some(caller), Some(scope)) => self.for_test(&scope, caller.serves_other_tests),
            _ => self.without_test(),
        }
    }

    fn named_owner(&self, owner: impl FnOnce() -> Option<String>) -> Option<Scope> {
        if !Scope::are_names_in_use() || !self.creates() {
            return None;
        }
        // An id that a create around this one has claimed for its test cannot go to another.
        if self.ids.claimed.is_some() && enclosing::is_in_create_of_test() {
            return None;
        }
        Scope::for_name(owner()?)
    }

    fn creates(&self) -> bool {
        self.call.method.creates(self.ids).is_some()
    }

    fn for_test(&self, test: &Scope, serves_other_tests: bool) -> Route {
        let found = registry::find(self.receiver, Some(test));
        let is_locked = found.as_ref().is_some_and(|found| found.is_locked);
        let mut unplaced = None;
        let mut account = match found {
            Some(found) => {
                let books = found.instance.books_of_block(self.block, self.id_type);
                let account = Account::open(test, &found.instance, &books);
                if !account.is_held() {
                    Unnamed::remember(self.receiver, &account);
                }
                account
            }
            None => {
                unplaced = self.unplaced_create();
                Unnamed::open_account(test, self.receiver, self.block, self.id_type)
            }
        };
        if let Some(id) = &self.ids.closed
            && !self.creates()
            && let Some(earlier) = unnamed::earlier_account(&account, self.block, id)
        {
            account = earlier;
        }

        let caller = TrackedCaller {
            manager: self.receiver.itself.type_name,
            is_locked,
            serves_other_tests,
            is_spared: is_locked
                || serves_other_tests
                || thread::panicking()
                || enclosing::spares_caller(),
        };
        let mut call = TestCall::new(account, Way::Tracked(caller), self.call, None);
        call.unplaced = unplaced;
        Route::ForTest(call)
    }

    fn without_test(&self) -> Route {
        let touched = self
            .ids
            .closed
            .iter()
            .chain(self.ids.used.iter().flatten())
            .next();
        if touched.is_none() && !self.creates() && !self.call.method.has(Role::Exclusive) {
            return Route::Untouched;
        }
        let manager = self.receiver.itself.type_name;
        if let Some(found) = registry::find(self.receiver, None) {
            if self.creates()
                && let Some(test) = only_user_of(&found.instance)
            {
                return self.for_test(&test, true);
            }
            let books = found.instance.books_of_block(self.block, self.id_type);
            let mut call = OutsideCall::new(found.instance, books, self.call, manager);
            call.is_locked = found.is_locked;
            return Route::ForNobody(call);
        }
        if let Some(owner) =
            touched.and_then(|id| unnamed::find_owner(self.receiver, self.block, id))
        {
            let instance = Arc::clone(&owner.instance);
            let books = Arc::clone(&owner.books);
            return Route::ForNobody(OutsideCall::new(instance, books, self.call, manager));
        }
        self.unplaced_create()
            .map_or(Route::Untouched, Route::Unplaced)
    }

    fn unplaced_create(&self) -> Option<UnplacedCreate> {
        if self.call.method.may_return_any_id() {
            Some(UnplacedCreate::begin(self.block, self.receiver))
        } else {
            None
        }
    }
}

/// Returns the test that has built the manager, and has given it to the harness.
///
/// Other code can reach such a manager only through that test. But the test may have given the harness
/// a pointer to something that others have too. Then only its own threads count.
fn only_user_of(instance: &Instance) -> Option<Scope> {
    let mut user: Option<Scope> = None;
    let mut is_sole = false;
    for holder in instance.holders() {
        let Keeper::Test {
            scope,
            is_sole: was_sole,
        } = &holder.keeper
        else {
            return None;
        };
        if user.as_ref().is_some_and(|user| !user.is(scope)) {
            return None;
        }
        user = Some(scope.clone());
        is_sole |= was_sole;
    }
    let user = user?;
    let test = user.parts.config.test.id;
    let is_its_thread = || Origin::of_this_thread() == Some(Origin::of_test(test));
    if running::scope_of(test).is_some() && (is_sole || is_its_thread()) {
        Some(user)
    } else {
        None
    }
}
