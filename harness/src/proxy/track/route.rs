//! Decides what becomes of a call on a tracked method.
//!
//! The call is for the test that its `owner` names, and else for the current one.
//!
//! | That test | The call | Route |
//! |---|---|---|
//! | Holds a proxy of the instance | Is the one that the proxy is forwarding | `Enclosed` |
//! | Holds one, or did until it ended | Any other | `Recorded` |
//! | Holds none, or there is no test | Creates, or closes a session that has an owner | `Unheld` |
//! | Holds none, or there is no test | Any other | `Untouched` |
//!
//! Calls nest, as a proxy calls its manager and the manager calls itself. Recording a session twice
//! changes nothing, so an inner call is recorded like any other, and none of its sessions is missed.
//! It only yields to the outer call where the two would disagree or be counted twice.

use std::any::type_name;
use std::{mem, thread};

use super::method::TrackedMethod;
use super::receiver::{Containment, Receiver};
use super::registry::{self, Found, TestProxies};
use super::unheld::Unheld;
use crate::proxy::call::{Call, CallContext, OtherLedgers};
use crate::proxy::enclosing::Enclosing;
use crate::proxy::ledger::{OwnerId, SessionId};
use crate::proxy::method::Ids;
use crate::proxy::state::ProxyState;
use crate::report::Site;
use crate::scope::{Caller, Scope};
use crate::util::text::short_type_name;

pub(super) enum Route<Id: SessionId> {
    Untouched,
    /// The enclosing call does all that there is to do.
    Enclosed,
    Recorded(Box<Call<'static, Id>>),
    Unheld(Box<Unheld<Id>>),
}

/// A call whose route is being decided.
pub(super) struct Request<'a, Id> {
    pub method: &'static TrackedMethod,
    pub site: Site,
    pub receiver: &'a Receiver,
    pub ids: &'a mut Ids<Id>,
}

/// How well one of a test's proxies suits a call. An earlier field outweighs all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_for_these_sessions: bool,
    owns_the_closed_session: bool,
    has_the_enclosing_call: bool,
    grants_exclusive_use: bool,
}

impl<Id: SessionId> Request<'_, Id> {
    /// `owner` is the test that the method's `owner` expression names.
    #[inline]
    pub fn route(self, owner: Option<Scope>) -> Route<Id> {
        let caller = Caller::current();
        let enclosing = Enclosing::current();
        let mut context = CallContext {
            is_tracked: true,
            must_not_unwind: enclosing.is_some_and(|enclosing| enclosing.must_not_unwind),
            ..CallContext::DECLARED
        };
        if let Some(owner) = owner
            && caller.is_none_or(|caller| caller.test != owner.parts.config.test.id)
            && !self.may_repeat_claim_of(enclosing)
        {
            context.has_named_owner = true;
            context.must_not_unwind = true;
            return match registry::held_by(owner.parts.config.test.id, self.receiver) {
                Some(proxies) => self.recorded(proxies, None, context),
                None => self.without_proxy(Some(owner), context),
            };
        }

        let Some(caller) = caller else {
            return self.without_proxy(None, context);
        };
        context.must_not_unwind |= caller.serves_other_tests;
        let Some(proxies) = registry::held_by(caller.test, self.receiver) else {
            return self.without_proxy(Scope::current(), context);
        };
        let enclosing = enclosing.filter(|enclosing| proxies.has_one_at(enclosing.proxy));
        // A declared call knows no ledger but its own.
        if proxies.is_alone() && enclosing.is_some_and(|outer| self.is_forwarded_by(&outer)) {
            return Route::Enclosed;
        }
        self.recorded(proxies, enclosing, context)
    }

    /// An id that the enclosing create has claimed for the caller cannot go to another test.
    fn may_repeat_claim_of(&self, enclosing: Option<Enclosing>) -> bool {
        let is_part_of_create = enclosing.is_some_and(|outer| outer.create_site.is_some());
        is_part_of_create && self.ids.claimed.is_some()
    }

    fn is_forwarded_by(&self, enclosing: &Enclosing) -> bool {
        let roles = &self.method.roles;
        enclosing.is_at_proxy
            && enclosing.method.name == roles.name
            && enclosing.method.covers(roles)
    }

    #[inline]
    fn recorded(
        mut self,
        mut proxies: TestProxies<Id>,
        enclosing: Option<Enclosing>,
        mut context: CallContext,
    ) -> Route<Id> {
        let roles = &self.method.roles;
        // Of equals, the oldest wins.
        for further in &mut proxies.further {
            if self.rank(further, enclosing) > self.rank(&proxies.first, enclosing) {
                mem::swap(further, &mut proxies.first);
            }
        }
        let TestProxies {
            first,
            further,
            foreign,
        } = proxies;
        let other_ledgers = self.other_ledgers(further, foreign);

        context.is_locked = first.containment == Containment::InLock;
        context.must_not_unwind |= context.is_locked || thread::panicking();
        context.proxy_wants_verify = self.method.is_verified_by(&first);
        if let Some(enclosing) = enclosing {
            context.injections_already_fired = enclosing.method.name == roles.name;
            if let Some(site) = enclosing.create_site
                && roles.creates.is_some()
            {
                context.is_part_of_create = true;
                self.site = site;
            }
            if self.is_close_decided_by(&enclosing, &first.proxy) {
                self.ids.closed = None;
            }
        }
        let call = Call::tracked(first.proxy, roles, self.site, context, other_ledgers);
        Route::Recorded(Box::new(call))
    }

    fn rank(&self, found: &Found<Id>, enclosing: Option<Enclosing>) -> Rank {
        let proxy = &found.proxy;
        let owns = |id| proxy.lock().ledger.owner_of(id) == Some(proxy.owner);
        Rank {
            is_for_these_sessions: self.method.concerns(found),
            owns_the_closed_session: self.ids.closed.as_ref().is_some_and(owns),
            has_the_enclosing_call: enclosing.is_some_and(|outer| outer.proxy == proxy.address()),
            grants_exclusive_use: self.method.roles.is_exclusive && proxy.is_held_exclusively(),
        }
    }

    #[inline]
    fn other_ledgers(&self, own: Vec<Found<Id>>, foreign: Vec<Found<Id>>) -> OtherLedgers<Id> {
        let mut ledgers = OtherLedgers::NONE;
        for found in own {
            if self.method.concerns(&found) {
                let caller = found.proxy.owner;
                ledgers.add(found.proxy, caller);
            }
        }
        for found in foreign {
            if self.method.concerns(&found) {
                ledgers.add(found.proxy, OwnerId::STRANGER);
            }
        }
        ledgers
    }

    /// Of a close and a suspension of one session, the outer call says which it is.
    fn is_close_decided_by(&self, enclosing: &Enclosing, proxy: &ProxyState<Id>) -> bool {
        if let Some((index, outer)) = enclosing.close
            && let Some(inner) = self.method.roles.closes
            && let Some(id) = &self.ids.closed
            && enclosing.proxy == proxy.address()
            && !(outer.is_final() && inner.is_final())
        {
            let own = proxy.lock().ledger.check(proxy.owner, id);
            return own.is_ok_and(|own| own == Some(index));
        }
        false
    }

    fn without_proxy(self, test: Option<Scope>, context: CallContext) -> Route<Id> {
        if let Some(test) = &test {
            if test.parts.cleanups.has_ended()
                && let Some(proxies) = registry::once_held_by(test, self.receiver)
            {
                return self.recorded(proxies, None, context);
            }
            self.note_other_id(test);
        }
        match Unheld::begin(
            self.method,
            self.site,
            self.receiver,
            test.as_ref(),
            self.ids,
        ) {
            Some(call) => Route::Unheld(call),
            None => Route::Untouched,
        }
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
}
