//! The least that a manager can be, so that what is measured is the harness.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

/// Sessions that are only numbers in a set.
#[derive(Debug, Default)]
pub struct Manager {
    next: AtomicU64,
    open: Mutex<HashSet<u64>>,
}

impl Manager {
    /// Opens a session.
    pub async fn open(&self) -> u64 {
        let id = self.next.fetch_add(1, Ordering::Relaxed);
        self.open.lock().unwrap().insert(id);
        id
    }

    /// Closes a session.
    pub async fn close(&self, id: u64) {
        assert!(self.open.lock().unwrap().remove(&id));
    }
}
