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
        for extension in extensions.iter() {
            if let Ok(found) = Arc::clone(extension).downcast() {
                return found;
            }
        }
        let extension = Arc::new(T::default());
        extensions.push(extension.clone());
        extension
    }
}
