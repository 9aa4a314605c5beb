//! Sessions that live outside the process, as `#[shared(external = …)]` declares them.

use serde_core::Serialize;
use serde_core::de::DeserializeOwned;
use serde_json::Value;

use crate::sessions::id::{Id, SessionId};
use crate::util::error::Error;

/// How to name an outside thing, and to store the ids of its sessions.
#[derive(Debug)]
pub struct External {
    pub(crate) name: fn() -> String,
    /// The package, file and module in which the proxy's constructor stands.
    declared_in: [&'static str; 3],
    encode: fn(&Id) -> serde_json::Result<Value>,
    pub(crate) decode: fn(&Value) -> serde_json::Result<Id>,
}

impl External {
    pub const fn new<T: SessionId + Serialize + DeserializeOwned>(
        name: fn() -> String,
        declared_in: [&'static str; 3],
    ) -> Self {
        Self {
            name,
            declared_in,
            encode: |id| serde_json::to_value(id.get::<T>()),
            decode: |value| T::deserialize(value).map(Id::new),
        }
    }

    /// Returns what tells `proxy` from others of its name. The crate's name is left out, so that
    /// all the test binaries that include one module sweep for each other.
    pub(crate) fn declaration(&self, proxy: &'static str) -> [&'static str; 4] {
        let [package, file, module] = self.declared_in;
        let (_crate, module) = module.split_once("::").unwrap_or_default();
        [package, file, module, proxy]
    }

    pub(crate) fn encode(&self, id: &Id) -> Result<Value, Error> {
        (self.encode)(id).map_err(|error| {
            Error::new(format_args!(
                "cannot journal the id {id:?}: {error}; use an id that JSON can hold"
            ))
        })
    }
}

/// The name of an outside thing, if there is one. It may be a URL with a password.
#[derive(Clone, Copy)]
pub(crate) struct Secret(pub Option<&'static str>);

impl Secret {
    /// Takes the name out of a message, as a client that fails is apt to quote it. A bare word has
    /// no room for a password, and stays.
    pub fn hide_in(self, message: impl ToString) -> String {
        match self.0 {
            Some(name) if name.contains([':', '=', '@']) => {
                message.to_string().replace(name, "<external>")
            }
            _ => message.to_string(),
        }
    }
}
