//! Decides what becomes of a call on a tracked method.
//!
//! The call is for the test that its `owner` names, and else for the current one. If that test holds
//! a proxy of the instance, the call goes through that. Otherwise it runs as it is.
//!
//! Calls nest, as a proxy calls its manager and the manager calls itself. Recording a session twice
//! changes nothing, so an inner call is recorded like any other, and none of its sessions is missed.
//! It only yields to the outer call where the two would disagree or be counted twice.

use std::any::type_name;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use super::receiver::{Held, Receiver};
use super::registry::{self, Found, Holding};
use super::unheld::{self, Creator};
use crate::proxy::call::{Call, Close, OtherLedgers, Way};
use crate::proxy::enclosing::Enclosing;
use crate::proxy::ledger::{CloseKind, OwnerId, SessionId};
use crate::proxy::method::{Ids, Method};
use crate::proxy::state::ProxyState;
use crate::report::Site;
use crate::scope::{Caller, Scope};
use crate::util::text::short_type_name;

/// What `track` says about a method.
#[derive(Debug)]
pub struct TrackedMethod {
    pub roles: Method,
    pub has_owner: bool,
    /// The names of the methods that close, in its block.
    pub closes_in_block: &'static [&'static str],
}

pub(super) enum Route<Id: SessionId> {
    Untouched,
    /// The enclosing call does all that there is to do.
    Enclosed,
    Held(Box<Call<'static, Id>>),
    Unheld(Box<Unheld<Id>>),
}

/// A call for which no test holds a proxy. It runs untouched, and yet its result is of use.
pub(super) struct Unheld<Id: SessionId> {
    pub method: &'static Method,
    site: Site,
    receiver: Receiver,
    /// The test that it is for, if any.
    test: Option<Arc<str>>,
    pub claimed: Option<Id>,
    /// The close of a session that some test owns.
    close: Option<(Arc<ProxyState<Id>>, Close<Id>)>,
}

/// A call whose route is being decided.
pub(super) struct Request<'a, Id> {
    pub method: &'static TrackedMethod,
    pub site: Site,
    pub receiver: &'a Receiver,
    pub ids: &'a mut Ids<Id>,
}

impl TrackedMethod {
    /// Whether a call can matter to any test. If not, this is all that it costs.
    #[inline]
    #[must_use]
    pub fn may_matter(&self) -> bool {
        Caller::current().is_some()
            || (self.roles.closes.is_some() && !registry::is_empty())
            || (self.roles.creates.is_some() && !unheld::is_empty())
            || (self.has_owner && Scope::are_names_in_use())
    }
}

impl<Id: SessionId> Request<'_, Id> {
    /// `owner` is the test that the method's `owner` expression names.
    #[inline]
    pub fn route(self, owner: Option<Scope>) -> Route<Id> {
        let caller = Caller::current();
        if caller.is_none() && owner.is_none() {
            return self.not_held_by(None, false);
        }
        let holding = caller.and_then(|caller| registry::held_by(caller.test, self.receiver));
        let mut enclosing = Enclosing::current();
        enclosing.take_if(|enclosing| !is_on_one_of(enclosing, holding.as_ref()));

        if let Some(enclosing) = enclosing
            && self.is_done_by(&enclosing)
        {
            return Route::Enclosed;
        }
        // The session of an enclosing create has its owner already.
        let is_part_of_create = enclosing.is_some_and(|enclosing| enclosing.create.is_some());
        if let Some(owner) = owner
            && !is_part_of_create
            && caller.is_none_or(|caller| caller.test != owner.parts.config.test.id)
        {
            return match registry::held_by(owner.parts.config.test.id, self.receiver) {
                Some(holding) => self.held(holding, None, true),
                None => self.not_held_by(Some(owner), true),
            };
        }
        let is_guest = caller.is_some_and(|caller| caller.is_guest);
        match holding {
            Some(holding) => self.held(holding, enclosing, is_guest),
            None => self.not_held_by(Scope::current(), is_guest),
        }
    }

    fn is_done_by(&self, enclosing: &Enclosing) -> bool {
        let roles = &self.method.roles;
        if roles.creates.is_some() && enclosing.create.is_some_and(|create| create.was_there) {
            return true;
        }
        // A session that the enclosing close does not know may be in another proxy's ledger.
        let is_close_known = roles.closes.is_none() || enclosing.close.is_some();
        enclosing.is_at_proxy
            && enclosing.method.name == roles.name
            && enclosing.method.covers(roles)
            && is_close_known
    }

    #[inline]
    fn held(
        mut self,
        mut holding: Holding<Id>,
        enclosing: Option<Enclosing>,
        is_guest: bool,
    ) -> Route<Id> {
        let roles = &self.method.roles;
        if !holding.further.is_empty() {
            self.put_best_first(&mut holding, enclosing);
        }
        let Holding {
            first,
            further,
            foreign,
        } = holding;
        let mut other_ledgers = OtherLedgers::NONE;
        for own in further {
            if !self.is_for_other_sessions(&own) {
                let caller = own.proxy.owner;
                other_ledgers.add(own.proxy, caller);
            }
        }
        for foreign in foreign {
            if !self.is_for_other_sessions(&foreign) {
                other_ledgers.add(foreign.proxy, OwnerId::STRANGER);
            }
        }

        let is_locked = first.held == Held::InLock;
        let mut way = Way {
            is_tracked: true,
            has_met_faults: false,
            is_part_of_create: false,
            is_locked,
            must_return: is_locked || is_guest,
            is_verified: self.is_verified_by(&first),
        };
        if let Some(enclosing) = enclosing {
            way.has_met_faults = enclosing.method.name == roles.name;
            way.must_return |= enclosing.must_return;
            if let Some(create) = enclosing.create
                && roles.creates.is_some()
            {
                way.is_part_of_create = true;
                self.site = create.site;
            }
            self.yield_close_to(&enclosing, &first.proxy);
        }
        let call = Call::tracked(first.proxy, roles, self.site, way, other_ledgers);
        Route::Held(Box::new(call))
    }

    /// Chooses among several proxies that the test holds of the instance. Of equals, the oldest wins.
    fn put_best_first(&self, holding: &mut Holding<Id>, enclosing: Option<Enclosing>) {
        let merits = |found: &Found<Id>| {
            let proxy = &found.proxy;
            let owns = |id| proxy.lock().ledger.owner_of(id) == Some(proxy.owner);
            let is_for_these_sessions = !self.is_for_other_sessions(found);
            [
                is_for_these_sessions,
                self.ids.closed.as_ref().is_some_and(owns),
                enclosing.is_some_and(|enclosing| enclosing.proxy == proxy.address()),
                self.method.roles.is_exclusive && proxy.is_held_exclusively(),
            ]
        };
        for further in &mut holding.further {
            if merits(further) > merits(&holding.first) {
                mem::swap(further, &mut holding.first);
            }
        }
    }

    /// One manager may have two kinds of session with one type of id, and a proxy for each. The sign
    /// is that the proxy closes through none of this block's methods.
    fn is_for_other_sessions(&self, found: &Found<Id>) -> bool {
        let tracked = self.method.closes_in_block;
        let has_one_in_common = found.closes.iter().any(|(name, _)| tracked.contains(name));
        !tracked.is_empty() && !found.closes.is_empty() && !has_one_in_common
    }

    #[inline]
    fn is_verified_by(&self, found: &Found<Id>) -> bool {
        let roles = &self.method.roles;
        roles.closes.is_some() && found.closes.contains(&(roles.name, CloseKind::Verified))
    }

    /// Of two calls on one session, the outer says whether that is closed or only suspended.
    fn yield_close_to(&mut self, enclosing: &Enclosing, proxy: &ProxyState<Id>) {
        let (Some((index, outer)), Some(inner)) = (enclosing.close, self.method.roles.closes)
        else {
            return;
        };
        if enclosing.proxy != proxy.address() || (outer.is_final() && inner.is_final()) {
            return;
        }
        self.ids.closed.take_if(|id| {
            let own = proxy.lock().ledger.check(proxy.owner, id);
            own.is_ok_and(|own| own == Some(index))
        });
    }

    fn not_held_by(self, test: Option<Scope>, is_guest: bool) -> Route<Id> {
        let roles = &self.method.roles;
        if let Some(test) = &test {
            if test.parts.cleanups.has_ended()
                && let Some(holding) = registry::once_held_by(test, self.receiver)
            {
                return self.held(holding, None, is_guest);
            }
            self.note_other_id(test);
        }
        let close = self.begin_close_for_owner(test.as_ref());
        if close.is_none() && roles.creates.is_none() {
            return Route::Untouched;
        }
        Route::Unheld(Box::new(Unheld {
            method: roles,
            site: self.site,
            receiver: *self.receiver,
            test: test.map(|test| Arc::clone(&test.parts.config.test.name)),
            claimed: self.ids.claimed.take(),
            close,
        }))
    }

    /// That is no failure, as the proxy may be for another kind of session.
    fn note_other_id(&self, test: &Scope) {
        if let Some(proxy) = registry::any_held_by(test.parts.config.test.id, self.receiver) {
            test.parts.diagnostics.note(format!(
                "`{}` is tracked with `id = {}`, so {proxy} did not see it: its id is another type",
                self.method.roles.name,
                short_type_name(type_name::<Id>())
            ));
        }
    }

    fn begin_close_for_owner(
        &self,
        caller: Option<&Scope>,
    ) -> Option<(Arc<ProxyState<Id>>, Close<Id>)> {
        let id = self.ids.closed.as_ref()?;
        let mut kind = self.method.roles.closes?;
        let owners = registry::owners_of(id, self.receiver);
        let owner = owners
            .into_iter()
            .min_by_key(|owner| self.is_for_other_sessions(owner))?;
        if self.is_verified_by(&owner) && kind.is_final() {
            kind = CloseKind::Verified;
        }

        let proxy = owner.proxy;
        let index = proxy.lock().ledger.begin_close(proxy.owner, id).ok()??;
        if let Some(caller) = caller {
            proxy.scope.parts.diagnostics.note(format!(
                "`{}`, which holds no proxy of the manager, called {} on {}",
                caller.test_name(),
                self.site,
                proxy.session_name(id)
            ));
        }
        let close = Close {
            id: id.clone(),
            index: Some(index),
            kind,
            is_applications: true,
        };
        Some((proxy, close))
    }
}

#[inline]
fn is_on_one_of<Id: SessionId>(enclosing: &Enclosing, holding: Option<&Holding<Id>>) -> bool {
    let Some(holding) = holding else {
        return false;
    };
    holding
        .own()
        .any(|found| found.proxy.address() == enclosing.proxy)
}

impl<Id: SessionId> Unheld<Id> {
    pub fn succeeded(&mut self, created: Option<Id>) {
        self.end_close(true);
        let Some(id) = created else { return };
        let creator = self.test.take().map(|test| Creator {
            test,
            call: self.site,
            at: Instant::now(),
        });
        if creator.is_some() || !unheld::is_empty() {
            unheld::add(self.receiver, Box::new(id), creator);
        }
    }

    fn end_close(&mut self, has_succeeded: bool) {
        if let Some((proxy, close)) = self.close.take() {
            // The caller is not the owner's to hold up, so the owner's teardown verifies it.
            drop(close.end(&proxy, has_succeeded, self.site));
        }
    }
}

impl<Id: SessionId> Drop for Unheld<Id> {
    fn drop(&mut self) {
        self.end_close(false);
    }
}
