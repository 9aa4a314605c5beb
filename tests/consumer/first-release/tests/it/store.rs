//! The manager that the proxies stand for.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

/// A set of named sessions. Clones share it, so a test can look at it after its proxy has gone.
#[derive(Clone, Debug, Default)]
pub struct Store(Arc<Mutex<BTreeSet<String>>>);

impl Store {
    fn lock(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap()
    }

    pub fn open(&self, name: &str) -> io::Result<String> {
        if self.lock().insert(name.to_owned()) {
            Ok(name.to_owned())
        } else {
            Err(io::ErrorKind::AlreadyExists.into())
        }
    }

    pub async fn connect(&self, name: &str) -> io::Result<String> {
        tokio::task::yield_now().await;
        self.open(name)
    }

    pub fn close(&self, name: &str) -> io::Result<()> {
        if self.lock().remove(name) {
            Ok(())
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.lock().contains(name)
    }

    pub fn names(&self) -> Vec<String> {
        self.lock().iter().cloned().collect()
    }

    pub fn clear(&self) {
        self.lock().clear();
    }
}
