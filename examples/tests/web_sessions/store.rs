//! One `MemoryStore` for all tests. The middleware makes the sessions, so the proxy is its store.

use async_trait::async_trait;
use session_test::prelude::*;
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::Result;
use tower_sessions::{MemoryStore, SessionStore};

#[session_proxy(manager = MemoryStore, id = Id)]
pub impl Store {
    #[shared]
    fn start() -> MemoryStore {
        MemoryStore::default()
    }

    #[cleanup]
    async fn discard(&self, id: &Id) -> Result<()> {
        self.delete(id).await
    }
}

#[session_proxy]
#[async_trait]
impl SessionStore for Store {
    // The store replaces an id that is taken, so the id is read after the call.
    #[creates(id = |_| record.id)]
    async fn create(&self, record: &mut Record) -> Result<()>;

    // Saving under an unknown id creates that session.
    #[creates(claims = record.id)]
    async fn save(&self, record: &Record) -> Result<()>;

    async fn load(&self, id: &Id) -> Result<Option<Record>>;

    #[closes]
    async fn delete(&self, id: &Id) -> Result<()>;
}
