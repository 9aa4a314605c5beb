//! What a thread descends from.
//!
//! On Linux a thread hands this on to every thread that it starts. Elsewhere only the harness's own
//! threads have it. A thread may go on to serve anyone, as a pool's does, so its origin tells whom to
//! suspect, and not whom it is working for.

use std::sync::atomic::{AtomicU16, Ordering};

use super::running;
use crate::sys;
use crate::util::test::{Test, TestId};

/// Mark 0 is the shared runtime's, and those below this are for shared things.
const FIRST_TEST_MARK: u16 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// Its tasks may be any shared manager's.
    SharedRuntime,
    /// The function that builds the shared manager or fixture with this mark.
    Manager(u16),
    /// The test with this mark.
    Test(u16),
}

impl Origin {
    pub fn new_manager() -> Self {
        static NEXT: AtomicU16 = AtomicU16::new(0);
        Self::Manager(1 + NEXT.fetch_add(1, Ordering::Relaxed) % (FIRST_TEST_MARK - 1))
    }

    pub fn of_test(test: TestId) -> Self {
        let marks = u64::from(sys::THREAD_MARKS - FIRST_TEST_MARK);
        Self::Test(FIRST_TEST_MARK + (test.number() % marks) as u16)
    }

    /// Marks this thread, and all that it starts from now on.
    pub fn mark_thread(self) {
        sys::set_thread_mark(match self {
            Self::SharedRuntime => 0,
            Self::Manager(mark) | Self::Test(mark) => mark,
        });
    }

    /// Makes this thread descend from nothing.
    pub fn unmark_thread() {
        sys::clear_thread_mark();
    }

    pub fn of_this_thread() -> Option<Self> {
        match sys::thread_mark()? {
            0 => Some(Self::SharedRuntime),
            mark @ ..FIRST_TEST_MARK => Some(Self::Manager(mark)),
            mark => Some(Self::Test(mark)),
        }
    }

    /// Returns the origin of this thread if it is one that no test has started.
    pub fn of_this_shared_thread() -> Option<Self> {
        Self::of_this_thread().filter(|origin| !matches!(origin, Self::Test(_)))
    }

    /// Returns the test, if this is a test that is running or has ended lately.
    pub fn test(self) -> Option<Test> {
        match self {
            Self::Test(_) => running::find(|test| Self::of_test(test) == self),
            Self::SharedRuntime | Self::Manager(_) => None,
        }
    }
}
