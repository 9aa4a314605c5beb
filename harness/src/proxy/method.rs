//! What the macros say about a method, and about one call of it.

use super::ledger::{CloseKind, Creates};

/// The roles of a method.
#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    /// Whether it has no body, and so calls the manager's method of the same name just once.
    pub is_forwarded: bool,
    pub is_exclusive: bool,
    pub is_exists: bool,
    pub is_listing: bool,
    pub uses: bool,
    pub creates: Option<Creates>,
    pub closes: Option<CloseKind>,
}

/// The ids that are known before a call.
#[derive(Debug)]
pub struct Ids<Id> {
    /// The id that the caller of a create has chosen.
    pub claimed: Option<Id>,
    pub closed: Option<Id>,
    pub used: Vec<Option<Id>>,
}

impl Method {
    /// Whether this has every role of `other`, so that a call of this does all that one of `other`
    /// would.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let covers_close = match (self.closes, other.closes) {
            (_, None) => true,
            (None, Some(_)) | (Some(CloseKind::Close), Some(CloseKind::Verified)) => false,
            (Some(_), Some(_)) => true,
        };
        covers_close
            && (self.creates.is_some() || other.creates.is_none())
            && (self.is_exclusive || !other.is_exclusive)
            && (self.is_listing || !other.is_listing)
            && (self.uses || !other.uses)
    }
}

impl<Id> Ids<Id> {
    pub const NONE: Self = Self {
        claimed: None,
        closed: None,
        used: Vec::new(),
    };
}
