//! Runs a closure when a thread has all but ended.
//!
//! As under `#[test]`, a test is not over until its thread-locals have been destroyed. Joining the
//! thread would tell that, but the watchdog must not wait for a thread that may never end.

use std::cell::Cell;

struct LastAction(Cell<Option<Box<dyn FnOnce()>>>);

impl Drop for LastAction {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

thread_local! {
    static LAST_ACTION: LastAction = const { LastAction(Cell::new(None)) };
}

/// Sets what this thread does last, in place of any earlier action.
///
/// Thread-locals are destroyed in the reverse order of their first use. So the first call must come
/// before the thread runs any of the user's code.
pub(super) fn set_last_action(action: impl FnOnce() + 'static) {
    LAST_ACTION.with(|last| last.0.set(Some(Box::new(action))));
}
