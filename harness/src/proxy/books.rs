//! All that is recorded about one manager instance, under one lock.

use std::collections::HashSet;

use serde_core::Serialize;
use serde_core::de::DeserializeOwned;
use serde_json::Value;

use super::declared::SessionId;
use crate::error::Error;
use crate::ledger::Ledger;
use crate::state::journal::Journal;

/// How to name an outside thing, and to store the ids of its sessions.
#[derive(Debug)]
pub struct External<Id> {
    pub(super) name: fn() -> String,
    /// The package, file and module in which the proxy's constructor stands.
    site: [&'static str; 3],
    pub(super) encode: fn(&Id) -> serde_json::Result<Value>,
    pub(super) decode: fn(&Value) -> serde_json::Result<Id>,
}

impl<Id: Serialize + DeserializeOwned> External<Id> {
    pub const fn new(name: fn() -> String, site: [&'static str; 3]) -> Self {
        Self {
            name,
            site,
            encode: |id| serde_json::to_value(id),
            decode: |value| Id::deserialize(value),
        }
    }
}

impl<Id> External<Id> {
    /// What tells `proxy` from others of its name. The crate's name is left out, so that all the test
    /// binaries which include one module sweep for each other.
    pub(super) fn declaration(&self, proxy: &'static str) -> [&'static str; 4] {
        let [package, file, module] = self.site;
        [
            package,
            file,
            module.split_once("::").map_or("", |(_, within)| within),
            proxy,
        ]
    }
}

/// The name of an outside thing, if there is one.
#[derive(Clone, Copy)]
pub(super) struct Secret(pub Option<&'static str>);

impl Secret {
    /// A client that fails is apt to quote its URL, password and all. A bare word has no room for one.
    pub fn hide_in(self, text: impl ToString) -> String {
        match self.0.filter(|name| name.contains([':', '=', '@'])) {
            Some(name) => text.to_string().replace(name, "<external>"),
            None => text.to_string(),
        }
    }
}

pub(super) struct Books<Id> {
    pub ledger: Ledger<Id>,
    /// Written under the ledger's lock, so that the two agree on the order of a close and a reuse.
    pub journal: Option<(Journal, External<Id>)>,
    /// For an audit: sessions that were there at the start, or that an ended test created.
    pub accounted_for: Option<HashSet<Id>>,
}

impl<Id: SessionId> Books<Id> {
    pub fn new() -> Self {
        Self {
            ledger: Ledger::new(),
            journal: None,
            accounted_for: None,
        }
    }

    #[inline]
    pub fn journal_created(&mut self, id: &Id) -> Result<(), Error> {
        let Some((journal, external)) = &mut self.journal else {
            return Ok(());
        };
        journal.record(external.value(id)?)
    }

    /// Erases `id`, unless it has a new owner already.
    #[inline]
    pub fn journal_gone(&mut self, id: &Id) -> Result<(), Error> {
        match &mut self.journal {
            Some((journal, external)) if !self.ledger.owns(id) => {
                journal.erase(&external.value(id)?)
            }
            _ => Ok(()),
        }
    }
}

impl<Id: SessionId> External<Id> {
    fn value(&self, id: &Id) -> Result<Value, Error> {
        (self.encode)(id).map_err(|error| {
            Error::new(format_args!(
                "cannot journal the id {id:?}: {error}; use an id that JSON can hold"
            ))
        })
    }
}
