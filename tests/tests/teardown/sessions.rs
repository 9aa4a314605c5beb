//! The declared way in. `tracked/sessions.rs` has the same names, for a manager that is tracked.

use std::future::pending;
use std::{io, thread};

use session_test::prelude::*;
use session_test_tests::subject::log;

use crate::manager::Manager;

pub const CURE_FOR_A_DROP: &str = "#[creates(shield)]";

/// Returns the manager, for calls that nothing records.
pub fn unseen(sessions: &Sessions) -> &Manager {
    Proxy::manager(sessions)
}

/// Starts a task that teardown does not stop. The proxy carries its test there.
pub fn spawn_plain_task(task: impl Future<Output: Send> + Send + 'static) {
    tokio::spawn(task);
}

pub fn spawn_plain_thread(work: impl FnOnce() -> String + Send + 'static) {
    thread::spawn(work);
}

#[session_proxy(manager = Manager, id = String)]
pub impl Sessions {
    #[shared]
    fn start() -> Manager {
        Manager::new()
    }

    #[creates]
    pub fn open(&self, name: &str) -> String;

    #[creates]
    pub async fn connect(&self, name: &str) -> io::Result<String> {
        Ok(Proxy::manager(self).open(name))
    }

    #[creates(claims = name)]
    pub fn claim(&self, name: &str) -> String {
        Proxy::manager(self).open(name)
    }

    #[creates]
    pub async fn open_slowly(&self, name: &str) -> String;

    #[creates(shield)]
    pub async fn open_shielded(&self, name: &str) -> String {
        Proxy::manager(self).open_slowly(name).await
    }

    #[creates(cancel_safe)]
    pub async fn queue_forever(&self) -> String {
        pending().await
    }

    #[creates]
    pub async fn open_forever(&self, name: &str) -> String;

    #[creates]
    pub fn open_on_cue(&self, name: &str) -> String;

    #[suspends]
    pub fn save(&self, id: &str) {
        log(format!("save {id}"));
    }

    #[closes]
    pub async fn close(&self, id: &str) -> io::Result<()>;

    #[exists]
    fn exists(&self, id: &str) -> bool;
}
