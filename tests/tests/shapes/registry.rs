//! The manager behind the proxies here.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Registry(Arc<Mutex<BTreeSet<String>>>);

#[derive(Debug, PartialEq, Eq)]
pub struct Taken;

pub type Fallible<T> = Result<T, Taken>;

impl Registry {
    pub fn add(&self, name: &str) -> Fallible<String> {
        let is_new = self.0.lock().unwrap().insert(name.to_owned());
        if !is_new {
            return Err(Taken);
        }
        Ok(name.to_owned())
    }

    pub async fn add_async(&self, name: &str) -> Fallible<String> {
        tokio::task::yield_now().await;
        self.add(name)
    }

    pub fn remove(&self, name: &str) {
        let _ = self.0.lock().unwrap().remove(name);
    }

    pub fn has(&self, name: impl AsRef<str>) -> bool {
        self.0.lock().unwrap().contains(name.as_ref())
    }

    pub fn names<C: FromIterator<String>>(&self) -> C {
        self.0.lock().unwrap().iter().cloned().collect()
    }

    pub fn all(&self) -> Vec<String> {
        self.names()
    }
}

pub const fn assert_send<T: Send>(value: T) -> T {
    value
}
