//! State that a higher layer keeps for each test, by its type.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Extensions(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Extensions {
    /// Returns the test's own `T`, which starts as the default.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut extensions = self.0.lock();
        if let Some(found) = find_in(&extensions) {
            return found;
        }
        let extension = Arc::new(T::default());
        extensions.push(extension.clone());
        extension
    }

    /// Returns `None` if nobody has asked for a `T`.
    pub fn find<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        find_in(&self.0.lock())
    }
}

fn find_in<T: Send + Sync + 'static>(extensions: &[Arc<dyn Any + Send + Sync>]) -> Option<Arc<T>> {
    for extension in extensions {
        if extension.is::<T>() {
            return Arc::clone(extension).downcast().ok();
        }
    }
    None
}
