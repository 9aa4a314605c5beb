//! Finds the program's global subscriber.
//!
//! tracing shows that only to a thread that has no subscriber of its own, so another thread has to look.
//! That is needed only between the making of a subscriber and its being found. It does not happen at all in a
//! program that makes none.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use tracing_core::dispatcher::{self, Dispatch};
use tracing_core::subscriber::NoSubscriber;

static FOUND: OnceLock<Dispatch> = OnceLock::new();
static MAY_EXIST: AtomicBool = AtomicBool::new(false);

/// The program has made a subscriber, which may become the global one at any time.
pub(super) fn expect() {
    MAY_EXIST.store(true, SeqCst);
}

pub(super) fn find() -> Option<&'static Dispatch> {
    if FOUND.get().is_none() && MAY_EXIST.load(SeqCst) {
        let looker = thread::Builder::new().spawn(|| dispatcher::get_default(Dispatch::clone));
        let global = looker.ok()?.join().ok()?;
        if !global.is::<NoSubscriber>() {
            FOUND.get_or_init(|| global);
        }
    }
    FOUND.get()
}

/// Does not look for it. It has been found if it has made a span for the router.
pub(super) fn found() -> Option<&'static Dispatch> {
    FOUND.get()
}
