//! What `ownership/slots.rs` has, by the tracked way in.

use std::pin::Pin;

use session_test::prelude::*;
use session_test::track;

use crate::slot_files::Manager;

pub struct Tracked(Manager);

#[track(
    id = u32,
    creates(open),
    creates(open_then),
    creates(fail_to_open),
    creates(open_eagerly),
    closes(close),
    lists(ids),
    lists(list),
    exclusive(prune),
)]
impl Tracked {
    pub fn open(&self) -> u32 {
        self.0.open()
    }

    pub async fn open_then(&self, before_returning: impl Future<Output = ()>) -> u32 {
        let id = self.0.open();
        before_returning.await;
        id
    }

    pub async fn fail_to_open(&self, before_failing: impl Future<Output = ()>) -> Result<u32, ()> {
        let id = self.0.open();
        before_failing.await;
        self.0.close(id);
        Err(())
    }

    pub fn open_eagerly(&self) -> Pin<Box<dyn Future<Output = u32>>> {
        Box::pin(std::future::ready(self.0.open()))
    }

    pub async fn close(&self, id: u32) {
        tokio::task::yield_now().await;
        self.0.close(id);
        tokio::task::yield_now().await;
    }

    pub fn ids(&self) -> Vec<u32> {
        self.0.ids()
    }

    pub async fn list(&self) -> Vec<u32> {
        self.0.ids()
    }

    pub fn prune(&self) {}
}

#[session_proxy(manager = Tracked, id = u32)]
pub impl Slots {
    #[shared]
    fn start() -> Tracked {
        Tracked(Manager::start())
    }

    #[cleanup]
    async fn close(&self, id: u32);

    /// It goes through a tracked listing, which must not be cut for it.
    #[exists]
    fn is_open(&self, id: u32) -> bool {
        self.ids().contains(&id)
    }
}

#[session_proxy(manager = Tracked, id = u32)]
pub impl Audited {
    #[per_test]
    fn start() -> Tracked {
        Tracked(Manager::start())
    }

    #[cleanup]
    fn archive(&self, _id: &u32) {}

    #[audit]
    fn ids(manager: &Tracked) -> Vec<u32>;
}
