//! A tracked manager in memory. Every instance counts its ids from zero.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use session_test::prelude::*;
use session_test::{EventKind, track};

/// For subjects, which take turns.
pub static GLOBAL: LazyLock<Arc<Store>> = LazyLock::new(Arc::default);

/// The user of each session.
#[derive(Debug, Default)]
pub struct Store(Mutex<BTreeMap<u32, String>>);

#[track(
    id = u32,
    creates(open, owner = user),
    creates(open_async, owner = user),
    creates(open_after),
    creates(log_in),
    creates(open_at, claims = id, owner = user),
    closes(close),
    uses(user),
    lists(ids),
    lists(ids_async),
    lists(records, id = |record| record.0),
    exclusive(clear),
)]
impl Store {
    /// Takes the lowest id that its own listing does not show.
    pub fn open(&self, user: &str) -> u32 {
        let taken = self.ids();
        let id = (0..).find(|id| !taken.contains(id)).unwrap();
        let earlier = self.0.lock().unwrap().insert(id, user.to_owned());
        assert_eq!(earlier, None, "its listing was cut");
        id
    }

    pub async fn open_async(&self, user: String) -> u32 {
        tokio::task::yield_now().await;
        self.open(&user)
    }

    pub fn log_in(&self, user: &str) -> u32 {
        self.open(user)
    }

    /// Lets in a user who has been waiting, and then its caller.
    pub fn open_after(&self, waiting: &str) -> u32 {
        self.open(waiting);
        self.open("the caller")
    }

    pub fn open_at(&self, id: u32, user: &str) {
        self.0.lock().unwrap().insert(id, user.to_owned());
    }

    pub fn close(&self, id: u32) -> Result<(), String> {
        match self.0.lock().unwrap().remove(&id) {
            Some(_) => Ok(()),
            None => Err(format!("no session {id}")),
        }
    }

    pub fn user(&self, id: u32) -> Option<String> {
        self.0.lock().unwrap().get(&id).cloned()
    }

    pub fn ids(&self) -> Vec<u32> {
        self.truth()
    }

    pub async fn ids_async(&self) -> Vec<u32> {
        tokio::task::yield_now().await;
        self.truth()
    }

    /// It looks at every session before it is cut.
    pub fn records(&self) -> Vec<(u32, Option<String>)> {
        self.truth()
            .into_iter()
            .map(|id| (id, self.user(id)))
            .collect()
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    pub fn truth(&self) -> Vec<u32> {
        self.0.lock().unwrap().keys().copied().collect()
    }

    /// Opens a session that nothing records.
    pub fn plant(&self, id: u32) {
        self.0.lock().unwrap().insert(id, "planted".into());
    }
}

#[session_proxy(manager = Arc<Store>, id = u32)]
pub impl Own {
    #[per_test]
    fn start() -> Arc<Store> {
        Arc::default()
    }

    #[closes]
    fn close(&self, id: u32) -> Result<(), String>;
}

#[session_proxy(manager = Arc<Store>, id = u32)]
pub impl Global {
    #[shared]
    fn start() -> Arc<Store> {
        Arc::clone(&GLOBAL)
    }

    #[closes]
    fn close(&self, id: u32) -> Result<(), String>;

    #[audit]
    fn ids(manager: &Arc<Store>) -> Vec<u32>;
}

pub fn history<P: Proxy>(proxy: &P) -> Vec<(EventKind, P::Id)> {
    let events = Proxy::history(proxy).into_iter();
    events.map(|event| (event.kind, event.id)).collect()
}
