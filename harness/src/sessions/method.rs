//! What the macros say about a method, and about one call of it.

use std::panic::Location;

use super::block::{Access, Block, Lines};
use super::id::Id;
use crate::report::Site;

pub struct Method {
    pub name: &'static str,
    pub roles: &'static [Role],
    pub declarer: Declarer,
}

/// What a method does to sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Creates(Creates),
    Closes(CloseKind),
    Uses,
    Lists,
    Exists,
    Exclusive,
    /// Its own code sees only the calling test's sessions.
    SeesOwn,
    /// Its own code sees every session.
    SeesAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Creates {
    /// Whether a future that is dropped in flight leaves nothing.
    pub is_cancel_safe: bool,
    /// Whether the id comes from the result, and so may be any. Otherwise it is the claimed one.
    pub returns_id: bool,
}

/// What a method does to the session that it closes. All are guarded alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseKind {
    /// `closes`
    Close,
    /// `closes(verify)`
    Verified,
    /// `suspends`
    Suspend,
}

/// The attribute that has declared a method.
pub enum Declarer {
    Proxy,
    Track(Tracked),
    /// None has: it stands for something that the harness does, such as `Proxy::adopt`.
    Harness,
}

pub struct Tracked {
    pub block: &'static Block,
    /// The block's, for this very type if the block is generic. `None` if that type may borrow.
    pub access: Option<&'static Access>,
    /// Where the method stands.
    pub lines: Lines,
    /// Whether it is a close whose one parameter is the id, so that it is handed no guard of a lock.
    pub takes_only_an_id: bool,
}

/// A method, and the line that has called it where that is known.
#[derive(Clone, Copy)]
pub(crate) struct Invocation {
    pub method: &'static Method,
    pub caller: Option<&'static Location<'static>>,
}

/// What is known before a call.
#[derive(Debug)]
pub struct Ids {
    /// The id that the caller of a create has chosen.
    pub claimed: Option<Id>,
    /// Whether that id is there already, if the method has had to ask `exists` itself.
    pub exists_already: Option<Result<bool, String>>,
    pub closed: Option<Id>,
    /// Whether a result can be made up for a close that is kept from the manager.
    pub has_stand_in: bool,
    pub used: Vec<Option<Id>>,
}

impl Method {
    /// Returns the description of something that the harness does in the place of a create.
    pub(crate) const fn of_harness(name: &'static str) -> Self {
        Self {
            name,
            roles: &[],
            declarer: Declarer::Harness,
        }
    }

    #[inline]
    pub(crate) fn may_return_any_id(&self) -> bool {
        let mut roles = self.roles.iter();
        roles.any(|role| matches!(role, Role::Creates(creates) if creates.returns_id))
    }

    #[inline]
    pub(crate) fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// Returns how this call creates, if it does. One whose `claims` is `None` creates nothing, unless
    /// its result may still hold an id.
    #[inline]
    pub(crate) fn creates(&self, ids: &Ids) -> Option<Creates> {
        for role in self.roles {
            if let Role::Creates(creates) = role
                && (creates.returns_id || ids.claimed.is_some())
            {
                return Some(*creates);
            }
        }
        None
    }

    #[inline]
    pub(crate) fn closes(&self) -> Option<CloseKind> {
        for role in self.roles {
            if let Role::Closes(kind) = role {
                return Some(*kind);
            }
        }
        None
    }

    #[inline]
    pub(crate) fn tracked(&self) -> Option<&Tracked> {
        match &self.declarer {
            Declarer::Track(tracked) => Some(tracked),
            Declarer::Proxy | Declarer::Harness => None,
        }
    }

    pub(crate) fn block(&self) -> Option<&'static Block> {
        Some(self.tracked()?.block)
    }
}

impl Creates {
    /// For a session that exists already.
    pub(crate) const ADOPTION: Self = Self {
        is_cancel_safe: true,
        returns_id: false,
    };
}

impl CloseKind {
    /// Whether the session is gone afterwards.
    #[inline]
    pub(crate) fn is_final(self) -> bool {
        !matches!(self, Self::Suspend)
    }
}

impl Invocation {
    #[inline]
    pub fn site(self) -> Site {
        Site {
            method: &self.method.name,
            caller: self.caller,
        }
    }
}

impl Ids {
    pub const NONE: Self = Self {
        claimed: None,
        exists_already: None,
        closed: None,
        has_stand_in: false,
        used: Vec::new(),
    };
}
