//! Save and resume, on one store that all tests share.
//!
//! The scenarios are those of the `resume` suite, word for word. Only the proxy differs.

#[path = "resume/scenarios.rs"]
mod scenarios;

use std::fs;
use std::path::Path;
use std::time::Duration;

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_examples::resume::{Config, Error, Pruned, Saved, Session, Store};

#[session_proxy(manager = Store, id = String)]
impl Sessions {
    /// `session_test::now` reads the clock of whichever test is calling.
    #[shared]
    fn start(shared: SharedScope) -> Result<Store, session_test::Error> {
        Ok(Store::new(shared.dir()?.to_path_buf(), session_test::now))
    }

    #[creates]
    fn create(&self, name: &str, project: &Path, config: Config) -> String;

    #[suspends]
    async fn close(&self, id: &str) -> Result<(), Error>;

    #[creates(claims = id)]
    async fn resume(&self, id: &str) -> Result<Session, Error>;

    #[closes]
    async fn delete(&self, id: &str) -> Result<bool, Error>;

    #[lists(id = |saved| saved.session.id.clone())]
    async fn persisted(&self) -> Result<Vec<Saved>, Error>;

    #[lists(id = |saved| saved.session.id.clone())]
    async fn resumable(&self) -> Result<Vec<Saved>, Error>;

    #[exclusive]
    async fn listing(&self) -> Result<String, Error>;

    #[exclusive]
    async fn resume_entry(&self, number: usize) -> Result<Session, Error>;

    #[exclusive]
    async fn prune(&self, max_age: Duration) -> Result<Pruned, Error>;

    #[exclusive]
    async fn clear_all(&self) -> Result<usize, Error>;

    #[shutdown]
    fn ends_empty(store: &Store) -> anyhow::Result<()> {
        let left: Vec<_> = fs::read_dir(store.dir())?.collect();
        anyhow::ensure!(left.is_empty(), "left in the sessions directory: {left:?}");
        Ok(())
    }
}

/// Keeps the other tests out, and with them their sessions.
type AllSessions = Exclusive<Sessions>;
