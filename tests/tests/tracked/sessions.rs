//! What `teardown/sessions.rs` has, by the tracked way in.

use std::future::pending;
use std::io;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::log;

use crate::manager::Manager;

pub const CURE_FOR_A_DROP: &str = "`creates(open_slowly, cancel_safe)`";

pub fn unseen(sessions: &Sessions) -> &Manager {
    &sessions.0
}

/// On the shared runtime, a task has no test unless it is bound to one.
pub fn spawn_plain_task(task: impl Future<Output: Send> + Send + 'static) {
    tokio::spawn(Scope::current().unwrap().bind(task));
}

pub fn spawn_plain_thread(work: impl FnOnce() -> String + Send + 'static) {
    Scope::current().unwrap().spawn_thread(work);
}

pub struct Tracked(Manager);

#[track(
    id = String,
    creates(open),
    creates(connect),
    creates(claim, claims = name),
    creates(open_slowly),
    creates(queue_forever, cancel_safe),
    creates(open_forever),
    creates(open_on_cue),
    suspends(save),
    closes(close),
)]
impl Tracked {
    pub fn open(&self, name: &str) -> String {
        self.0.open(name)
    }

    pub async fn connect(&self, name: &str) -> io::Result<String> {
        Ok(self.0.open(name))
    }

    pub fn claim(&self, name: &str) -> String {
        self.0.open(name)
    }

    pub async fn open_slowly(&self, name: &str) -> String {
        self.0.open_slowly(name).await
    }

    pub async fn queue_forever(&self) -> String {
        pending().await
    }

    pub async fn open_forever(&self, name: &str) -> String {
        self.0.open_forever(name).await
    }

    pub fn open_on_cue(&self, name: &str) -> String {
        self.0.open_on_cue(name)
    }

    pub fn save(&self, id: &str) {
        log(format!("save {id}"));
    }

    pub async fn close(&self, id: &str) -> io::Result<()> {
        self.0.close(id).await
    }
}

#[session_proxy(manager = Tracked, id = String)]
pub impl Sessions {
    #[shared]
    fn start() -> Tracked {
        Tracked(Manager::new())
    }

    #[cleanup]
    async fn close(&self, id: &String) -> io::Result<()>;

    #[exists]
    fn exists(&self, id: &str) -> bool {
        self.0.exists(id)
    }
}
