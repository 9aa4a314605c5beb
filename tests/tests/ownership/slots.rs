//! A manager that always gives out its lowest free id, and whose sessions are files outside.

use std::fs::{self, File};
use std::path::PathBuf;
use std::pin::Pin;

use session_test::prelude::*;
use session_test_tests::subject::sessions_dir;

pub struct Manager;

fn path(id: u32) -> PathBuf {
    sessions_dir().join(id.to_string())
}

impl Manager {
    fn start() -> Self {
        fs::create_dir_all(sessions_dir()).unwrap();
        Self
    }

    pub fn open(&self) -> u32 {
        (0..)
            .find(|id| File::create_new(path(*id)).is_ok())
            .unwrap()
    }

    pub fn close(&self, id: u32) {
        fs::remove_file(path(id)).unwrap();
    }

    pub fn is_open(&self, id: u32) -> bool {
        path(id).exists()
    }

    pub fn ids(&self) -> Vec<u32> {
        (0..10).filter(|id| self.is_open(*id)).collect()
    }
}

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
