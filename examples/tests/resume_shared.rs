//! Save and resume, on one store that all tests share.
//!
//! The scenarios are those of the `resume` suite, word for word. Only the proxy differs, and this
//! store has a reaper.

#[path = "resume/scenarios.rs"]
mod scenarios;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_examples::resume::{Config, Error, Pruned, Reaper, Saved, Session, Store};

/// `session_test::now` reads the clock of whichever test is calling.
#[session_fixture(SharedStore, shared)]
fn store(shared: SharedScope) -> Result<Arc<Store>, session_test::Error> {
    Ok(Arc::new(Store::new(
        shared.dir()?.to_path_buf(),
        session_test::now,
    )))
}

#[session_fixture(SharedReaper, shared)]
async fn reaper(store: SharedStore) -> Reaper {
    Reaper::start(Arc::clone(&store))
}

#[session_proxy(manager = Arc<Store>, id = String)]
impl Sessions {
    #[shared]
    fn start(store: SharedStore) -> Arc<Store> {
        Arc::clone(&store)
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
    fn ends_empty(store: &Arc<Store>) -> anyhow::Result<()> {
        let left: Vec<_> = fs::read_dir(store.dir())?.collect();
        anyhow::ensure!(left.is_empty(), "left in the sessions directory: {left:?}");
        Ok(())
    }
}

/// Keeps the other tests out, and with them their sessions.
type AllSessions = Exclusive<Sessions>;

/// The reaper works for no test. Its close is tracked, and so is stamped by the clock of the session's owner.
#[session_test]
async fn an_exit_takes_its_place_among_the_closes(
    sessions: Sessions,
    reaper: SharedReaper,
    project: ProjectDir,
    clock: Clock,
) -> anyhow::Result<()> {
    clock.set_rfc3339("2001-01-01T00:00:00Z")?;
    let mut closed = Vec::new();
    for name in ["first", "exits", "last"] {
        let id = sessions.create(name, &project.child(name), Config::default());
        clock.advance(Duration::from_secs(60));
        if name == "exits" {
            reaper.report_exit(&id);
        } else {
            sessions.close(&id).await?;
        }
        let saved = wait_for_json(sessions.path(&id)).typed::<Saved>().await?;
        assert_eq!(saved.closed_at, clock.unix_millis().cast_unsigned());
        closed.push(saved);
    }
    closed.reverse();
    assert_eq!(sessions.persisted().await?, closed);
    Ok(())
}
