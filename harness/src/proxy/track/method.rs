//! What `track` says about a method.

use super::creators;
use super::registry::{self, Found};
use crate::proxy::ledger::CloseKind;
use crate::proxy::method::Method;
use crate::scope::{Caller, Scope};

#[derive(Debug)]
pub struct TrackedMethod {
    pub roles: Method,
    pub has_owner: bool,
    /// The names of the methods that close, in its block.
    pub closes_in_block: &'static [&'static str],
}

impl TrackedMethod {
    /// Whether a call can matter to any test. If not, this is all that it costs.
    #[inline]
    #[must_use]
    pub fn may_matter(&self) -> bool {
        let creates = self.roles.creates.is_some();
        let closes = self.roles.closes.is_some();
        Caller::current().is_some()
            || ((creates || closes) && !registry::is_empty())
            || (creates && !creators::is_empty())
            || (self.has_owner && Scope::are_names_in_use())
    }

    /// One manager may have two kinds of session with one type of id, and a proxy for each. The sign
    /// of the wrong proxy is that it closes through none of this block's methods.
    pub(super) fn concerns<Id>(&self, found: &Found<Id>) -> bool {
        let tracked = self.closes_in_block;
        let has_one_in_common = found.closes.iter().any(|(name, _)| tracked.contains(name));
        has_one_in_common || tracked.is_empty() || found.closes.is_empty()
    }

    #[inline]
    pub(super) fn is_verified_by<Id>(&self, found: &Found<Id>) -> bool {
        let verified = (self.roles.name, CloseKind::Verified);
        self.roles.closes.is_some() && found.closes.contains(&verified)
    }
}
