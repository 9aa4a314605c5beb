//! What is known of the thread that has created a session for no test.

use std::backtrace::Backtrace;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread;

use tokio::runtime::{self, Handle};

use crate::process::origin::Origin;
use crate::process::selection;
use crate::report::callers;
use crate::sys;

/// How many shared things are starting at this moment.
static STARTS: AtomicUsize = AtomicUsize::new(0);
static CREATES_SO_FAR: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// It is dropped when the thread ends.
    static THREAD_LIFE: Arc<()> = Arc::new(());
}

pub(crate) struct Creator {
    pub thread: thread::Thread,
    /// The test that has started the thread, or an ancestor of it.
    pub suspect: Option<Arc<str>>,
    pub trace: Option<Box<Backtrace>>,
    pub runtime: Option<runtime::Id>,
    origin: Option<Origin>,
    thread_life: Weak<()>,
    was_something_starting: bool,
}

/// Whether a session that no test owns should have had an owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// It comes from the start of something shared, or from a test outside the harness.
    Innocent,
    /// It may come from one of those.
    Doubtful,
    Stray,
}

/// Says that something shared is starting, until it is dropped.
pub(crate) struct Starting(());

impl Creator {
    pub fn of_this_thread() -> Self {
        let origin = Origin::of_this_thread();
        Self {
            thread: thread::current(),
            suspect: origin.and_then(Origin::test).map(|test| test.name),
            trace: callers::capture(CREATES_SO_FAR.fetch_add(1, Ordering::Relaxed) as u64),
            runtime: Handle::try_current().ok().map(|runtime| runtime.id()),
            origin,
            thread_life: THREAD_LIFE.try_with(Arc::downgrade).unwrap_or_default(),
            was_something_starting: STARTS.load(Ordering::SeqCst) > 0,
        }
    }

    /// Call it after the last test.
    ///
    /// If all tests of the run are session tests, each session was made for one of them. Otherwise it
    /// depends on the thread. One that is still alive may be a pool's, which serves whoever asks.
    pub fn blame(&self) -> Blame {
        match self.origin {
            Some(Origin::Manager(_)) if self.was_something_starting => return Blame::Innocent,
            Some(Origin::Test(_)) => {}
            _ if self.was_something_starting && !self.is_on_a_tests_own_thread() => {
                return Blame::Doubtful;
            }
            _ => {}
        }
        let has_ended = self.thread_life.strong_count() == 0;
        match self.origin {
            Some(Origin::SharedRuntime) => Blame::Stray,
            Some(Origin::Test(_)) if has_ended => Blame::Stray,
            _ if !selection::may_have_plain_tests() => Blame::Stray,
            None if self.is_on_a_tests_own_thread() => Blame::Innocent,
            None if has_ended && sys::ARE_THREAD_MARKS_INHERITED => Blame::Innocent,
            _ => Blame::Doubtful,
        }
    }

    fn is_on_a_tests_own_thread(&self) -> bool {
        self.origin.is_none()
            && self
                .thread
                .name()
                .is_some_and(selection::is_thread_of_a_test)
    }
}

impl Starting {
    pub fn begin() -> Self {
        STARTS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        STARTS.fetch_sub(1, Ordering::SeqCst);
    }
}
