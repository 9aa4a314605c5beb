//! Save and resume, on a store that takes no clock and finds its directory through `HOME`.
//!
//! The tests run in parallel in one process, each with its own home and its own system time.

#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use session_test::Env;
use session_test::prelude::*;
use session_test_examples::resume::{Config, Error, Pruned, Store};

session_test::interpose!();

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[session_proxy(manager = Store, id = String)]
impl Sessions {
    #[per_test]
    fn start(env: Env, clock: Clock) -> Result<Store, Error> {
        env.private_home();
        clock.intercept();
        Store::in_home()
    }

    #[creates]
    fn create(&self, name: &str, project: &Path, config: Config) -> String;

    #[closes]
    async fn delete(&self, id: &str) -> Result<bool, Error>;
}

/// Starts a session, closes it, and gives the `closed_at` of its file.
async fn save(sessions: &Sessions, project: &Path, name: &str) -> Result<serde_json::Value> {
    let id = sessions.create(name, project, Config::default());
    sessions.close(&id).await?;
    Ok(wait_for_json(sessions.path(&id)).await?["closed_at"].take())
}

#[session_test]
async fn sessions_are_ordered_by_closed_at(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    for year in ["2010", "2040", "1990"] {
        clock.set_rfc3339(&format!("{year}-06-01T00:00:00Z"))?;
        save(&sessions, &project, year).await?;
    }
    assert_eq!(sessions.listing().await?, "1. 2040\n2. 2010\n3. 1990\n");
    Ok(())
}

#[session_test]
async fn a_ticking_clock_tells_quick_closes_apart(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    clock.auto_advance(Duration::from_secs(1));
    for name in ["a", "b", "c", "d"] {
        save(&sessions, &project, name).await?;
    }
    assert_eq!(sessions.listing().await?, "1. d\n2. c\n3. b\n4. a\n");
    Ok(())
}

#[session_test]
async fn closed_at_is_the_tests_own_time(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    clock.set_rfc3339("1970-01-02T00:00:00Z")?;
    assert_eq!(save(&sessions, &project, "early").await?, 86_400_000);
    Ok(())
}

#[session_test]
async fn a_session_ages_without_waiting(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    save(&sessions, &project, "aging").await?;
    clock.advance(30 * DAY);
    assert_eq!(
        sessions.prune(30 * DAY).await?,
        Pruned {
            deleted: 0,
            kept: 1
        }
    );
    clock.advance(Duration::from_millis(1));
    assert_eq!(
        sessions.prune(30 * DAY).await?,
        Pruned {
            deleted: 1,
            kept: 0
        }
    );
    Ok(())
}

#[session_test]
async fn a_second_store_finds_the_same_home(sessions: Sessions, project: ProjectDir) -> Result<()> {
    save(&sessions, &project, "yesterday").await?;
    assert_eq!(Store::in_home()?.listing().await?, "1. yesterday\n");
    Ok(())
}

#[session_test]
fn the_directory_follows_home(env: Env) -> Result<()> {
    let home = env.private_home();
    assert_eq!(Store::in_home()?.dir(), home.join(".chat/sessions"));
    env.remove("HOME");
    assert!(matches!(Store::in_home(), Err(Error::NoHome)));
    Ok(())
}
