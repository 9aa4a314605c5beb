//! A value that is made once, by the first attempt that succeeds.

use std::sync::OnceLock;

use parking_lot::Mutex;

/// A failure is not remembered, because it may come from a shortage that passes.
pub(crate) struct RetriedOnce<T> {
    value: OnceLock<T>,
    attempt: Mutex<()>,
}

impl<T> RetriedOnce<T> {
    pub const fn new() -> Self {
        Self {
            value: OnceLock::new(),
            attempt: Mutex::new(()),
        }
    }

    pub fn get_or_try_init<E>(&self, init: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _attempt = self.attempt.lock();
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let value = init()?;
        Ok(self.value.get_or_init(|| value))
    }
}
