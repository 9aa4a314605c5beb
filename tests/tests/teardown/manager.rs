//! A manager whose sessions are files, and which logs what it is asked to do.

use std::fs::{self, File};
use std::future::pending;
use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use session_test::prelude::*;
use session_test_tests::Outcome;
use session_test_tests::subject::{log, sessions_dir, wait_for_log_blocking};

pub trait OutcomeExt {
    /// Asserts that the one session, "a", was opened and then closed once.
    fn closed_its_session(&self) -> &Self;
}

impl OutcomeExt for Outcome {
    #[track_caller]
    fn closed_its_session(&self) -> &Self {
        self.logged(&["open a", "close a"]).left(&[])
    }
}

pub fn block_forever() {
    loop {
        thread::park();
    }
}

/// Runs a function when it is dropped.
pub struct OnDrop(pub fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

pub struct Manager(PathBuf);

impl Manager {
    pub fn new() -> Self {
        let dir = sessions_dir();
        fs::create_dir_all(&dir).unwrap();
        Self(dir)
    }

    pub fn open(&self, name: &str) -> String {
        File::create_new(self.0.join(name)).unwrap();
        log(format!("open {name}"));
        name.to_owned()
    }

    /// Opens the session at once, but returns only after the gate "opening" has been opened.
    pub async fn open_slowly(&self, name: &str) -> String {
        let id = self.open(name);
        Scope::current().unwrap().gate("opening").pass().await;
        // A timer may be due by its first poll; this makes sure that the call is seen in flight.
        tokio::task::yield_now().await;
        tokio::time::sleep(Duration::from_millis(10)).await;
        id
    }

    pub async fn open_forever(&self, name: &str) -> String {
        self.open(name);
        log("opening");
        pending().await
    }

    pub fn open_on_cue(&self, name: &str) -> String {
        let id = self.open(name);
        wait_for_log_blocking("cue");
        id
    }

    /// Some names make this go wrong. Like a real close, it needs a runtime that is running.
    pub async fn close(&self, id: &str) -> io::Result<()> {
        tokio::time::sleep(Duration::from_millis(1)).await;
        match id {
            "fails" => return Err(io::Error::other("the server refused")),
            "panics" => panic!("the close panicked"),
            "hangs" => pending().await,
            "blocks" => block_forever(),
            _ => {}
        }
        self.remove(id);
        Ok(())
    }

    pub fn remove(&self, id: &str) {
        match fs::remove_file(self.0.join(id)) {
            Ok(()) => log(format!("close {id}")),
            Err(_) => log(format!("close {id} again")),
        }
    }

    pub fn exists(&self, id: &str) -> bool {
        self.0.join(id).exists()
    }
}
