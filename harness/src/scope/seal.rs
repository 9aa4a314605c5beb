//! The end of a test's body. From then on the scope is *sealed*, and a create that is not teardown's is late.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Seal {
    is_set: AtomicBool,
    hooks: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Seal {
    #[inline]
    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::SeqCst)
    }

    /// Runs `hook` when the seal is set, or now if it is.
    pub fn when_set(&self, hook: impl FnOnce() + Send + 'static) {
        let mut hooks = self.hooks.lock();
        if self.is_set() {
            drop(hooks);
            hook();
        } else {
            hooks.push(Box::new(hook));
        }
    }

    pub(super) fn set(&self) {
        self.is_set.store(true, Ordering::SeqCst);
        let hooks = mem::take(&mut *self.hooks.lock());
        for hook in hooks {
            hook();
        }
    }
}
