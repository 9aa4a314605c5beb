//! A yes or no that one thread gives and another waits for, with a limit.
//!
//! std's channel would do, but is a fortieth of the time that this crate takes to compile. tokio's
//! cannot block with a limit.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Default)]
pub(crate) struct Answer(Arc<(Mutex<Option<bool>>, Condvar)>);

impl Answer {
    pub fn give(&self, value: bool) {
        let (answer, given) = &*self.0;
        *answer.lock() = Some(value);
        given.notify_all();
    }

    /// Returns `None` if no answer has come within `limit`.
    pub fn wait(&self, limit: Duration) -> Option<bool> {
        let (answer, given) = &*self.0;
        let mut answer = answer.lock();
        given.wait_while_for(&mut answer, |answer| answer.is_none(), limit);
        *answer
    }
}
