//! The declared way in. `tracked/slots.rs` has the same names, for a manager that is tracked.

use std::pin::Pin;

use session_test::prelude::*;

use crate::slot_files::Manager;

#[session_proxy(manager = Manager, id = u32)]
pub impl Slots {
    #[shared]
    fn start() -> Manager {
        Manager::start()
    }

    #[creates]
    fn open(&self) -> u32;

    #[creates]
    async fn open_then(&self, before_returning: impl Future<Output = ()>) -> u32 {
        let id = Manager.open();
        before_returning.await;
        id
    }

    #[creates]
    async fn fail_to_open(&self, before_failing: impl Future<Output = ()>) -> Result<u32, ()> {
        let id = Manager.open();
        before_failing.await;
        Manager.close(id);
        Err(())
    }

    #[creates]
    fn open_eagerly(&self) -> Pin<Box<dyn Future<Output = u32>>> {
        Box::pin(std::future::ready(Manager.open()))
    }

    #[closes]
    async fn close(&self, id: u32) {
        tokio::task::yield_now().await;
        Manager.close(id);
        tokio::task::yield_now().await;
    }

    #[exists]
    fn is_open(&self, id: u32) -> bool;

    #[lists]
    fn ids(&self) -> Vec<u32>;

    #[lists]
    async fn list(&self) -> Vec<u32> {
        Manager.ids()
    }
}

#[session_proxy(manager = Manager, id = u32)]
pub impl Audited {
    #[per_test]
    fn start() -> Manager {
        Manager::start()
    }

    #[creates]
    fn open(&self) -> u32;

    /// As a manager does that goes on listing what it has closed.
    #[closes]
    fn archive(&self, _id: u32) {}

    #[exclusive]
    fn prune(&self) {}

    #[audit]
    fn ids(manager: &Manager) -> Vec<u32>;
}
