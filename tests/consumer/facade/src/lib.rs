//! A team's test support crate: it re-exports the harness, and declares a proxy for others to use.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use harness;

/// The manager.
#[derive(Debug, Default)]
pub struct Registry(Mutex<BTreeSet<String>>);

impl Registry {
    fn names(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens a session, and gives its id.
    pub async fn open(&self, name: &str) -> String {
        std::future::ready(()).await;
        self.names().insert(name.to_owned());
        name.to_owned()
    }

    /// Closes a session.
    pub fn close(&self, name: &str) {
        self.names().remove(name);
    }

    /// Every open session.
    pub fn list(&self) -> Vec<String> {
        self.names().iter().cloned().collect()
    }
}

#[harness::session_proxy(crate = harness, manager = Registry, id = String)]
pub impl Sessions {
    #[shared]
    fn default() -> Registry;

    /// Opens a session of this test's.
    #[creates]
    async fn open(&self, name: &str) -> String;

    /// Closes one.
    #[closes]
    fn close(&self, name: &str);

    #[audit]
    fn list(registry: &Registry) -> Vec<String>;
}
