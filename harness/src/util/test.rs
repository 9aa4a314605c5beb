//! The identity of a running test.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Identifies one execution of a test in this process. A name cannot, because a test function may
/// be called more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TestId(u64);

/// A test's id, and its name for messages.
#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub id: TestId,
    pub name: Arc<str>,
}

impl TestId {
    pub fn number(self) -> u64 {
        self.0
    }

    pub fn from_number(number: u64) -> Self {
        Self(number)
    }
}

impl Test {
    pub fn new(name: &str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: TestId(NEXT.fetch_add(1, Ordering::Relaxed)),
            name: name.into(),
        }
    }
}
