//! The scenarios of the `resume` suite without the harness, as a baseline to time it against.
//!
//! The tests share one directory, so they take turns and wipe it. They poll for saves, sleep to
//! get distinct timestamps, and edit a file to age its session.
//!
//! ```console
//! $ cargo test -p session-test-examples --bench resume_old_way
//! ```

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, process};

use anyhow::{Result, bail};
use session_test_examples::resume::{Config, Error, Pruned, Saved, Store, Todo};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::sleep;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// One test's turn with the directory.
struct Turn {
    store: Store,
    root: PathBuf,
    _serial: MutexGuard<'static, ()>,
}

impl Turn {
    async fn take() -> Self {
        static SERIAL: Mutex<()> = Mutex::const_new(());
        let root =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("old-way-{}", process::id()));
        let store = Store::new(root.join("sessions"), SystemTime::now);
        Self {
            store,
            root,
            _serial: SERIAL.lock().await,
        }
    }

    fn start(&self, name: &str, config: Config) -> Result<String> {
        let project = self.root.join(name);
        fs::create_dir_all(&project)?;
        Ok(self.store.create(name, &project, config))
    }

    async fn close_and_poll(&self, id: &str) -> Result<()> {
        self.store.close(id).await?;
        for _ in 0..50 {
            if self.store.path(id).exists() {
                return Ok(());
            }
            sleep(Duration::from_millis(10)).await;
        }
        bail!("{id} was not saved within 500 ms")
    }

    async fn saved(&self, name: &str) -> Result<String> {
        let id = self.start(name, Config::default())?;
        self.close_and_poll(&id).await?;
        Ok(id)
    }

    /// Sleeps between closes only if the test depends on their order.
    async fn save_three(&self, ordered: bool) -> Result<()> {
        for name in ["first", "second", "third"] {
            if ordered && name != "first" {
                sleep(Duration::from_millis(100)).await;
            }
            self.saved(name).await?;
        }
        Ok(())
    }

    async fn resumable(&self) -> Result<Vec<String>> {
        Ok(self
            .store
            .resumable()
            .await?
            .into_iter()
            .map(|saved| saved.session.name)
            .collect())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.root).ok();
    }
}

#[tokio::test]
async fn a_session_comes_back_as_it_was() -> Result<()> {
    let turn = Turn::take().await;
    let id = turn.start(
        "speed",
        Config {
            model: Some("large".into()),
            auto_approve: true,
        },
    )?;
    for n in 0..3 {
        turn.store.say(&id, &format!("message {n}"))?;
    }
    turn.store.plan(
        &id,
        vec![
            Todo {
                text: "step".into(),
                done: false
            };
            2
        ],
    )?;
    let before = turn.store.active(&id);

    turn.close_and_poll(&id).await?;
    assert_eq!(turn.store.active(&id), None);
    assert_eq!(Some(turn.store.resume(&id).await?), before);
    assert!(!turn.store.path(&id).exists());
    Ok(())
}

#[tokio::test]
async fn closing_makes_a_session_resumable() -> Result<()> {
    let turn = Turn::take().await;
    assert!(turn.resumable().await?.is_empty());
    turn.saved("notes").await?;
    assert_eq!(turn.resumable().await?, ["notes"]);
    Ok(())
}

#[tokio::test]
async fn a_resumed_session_is_no_longer_resumable() -> Result<()> {
    let turn = Turn::take().await;
    let id = turn.saved("resumed").await?;
    turn.saved("waiting").await?;
    turn.store.resume(&id).await?;
    assert_eq!(turn.resumable().await?, ["waiting"]);
    Ok(())
}

#[tokio::test]
async fn messages_add_up_over_two_cycles() -> Result<()> {
    let turn = Turn::take().await;
    let id = turn.start("long", Config::default())?;
    for (added, total) in [(2, 2), (3, 5)] {
        (0..added).try_for_each(|_| turn.store.say(&id, "more"))?;
        turn.close_and_poll(&id).await?;
        assert_eq!(turn.store.resume(&id).await?.messages.len(), total);
    }
    Ok(())
}

#[tokio::test]
async fn a_session_whose_project_is_gone_stays_saved() -> Result<()> {
    let turn = Turn::take().await;
    let id = turn.saved("moved").await?;
    fs::remove_dir(turn.root.join("moved"))?;
    assert!(matches!(
        turn.store.resume(&id).await,
        Err(Error::ProjectGone(_))
    ));
    assert!(turn.store.path(&id).exists());
    Ok(())
}

#[tokio::test]
async fn a_saved_session_can_be_deleted_unresumed() -> Result<()> {
    let turn = Turn::take().await;
    let id = turn.saved("unwanted").await?;
    assert!(turn.store.delete(&id).await?);
    assert!(!turn.store.path(&id).exists());
    Ok(())
}

#[tokio::test]
async fn pruning_deletes_the_old_and_keeps_the_recent() -> Result<()> {
    let turn = Turn::take().await;
    let file = turn.store.path(&turn.saved("old").await?);
    let mut old: Saved = serde_json::from_slice(&fs::read(&file)?)?;
    old.closed_at -= u64::try_from((31 * DAY).as_millis())?;
    fs::write(file, serde_json::to_vec(&old)?)?;
    turn.saved("recent").await?;

    assert_eq!(
        turn.store.prune(30 * DAY).await?,
        Pruned {
            deleted: 1,
            kept: 1
        }
    );
    assert_eq!(turn.resumable().await?, ["recent"]);
    Ok(())
}

#[tokio::test]
async fn every_closed_session_is_persisted() -> Result<()> {
    let turn = Turn::take().await;
    turn.save_three(false).await?;
    assert_eq!(turn.store.persisted().await?.len(), 3);
    Ok(())
}

#[tokio::test]
async fn clearing_removes_every_saved_session() -> Result<()> {
    let turn = Turn::take().await;
    turn.save_three(false).await?;
    assert_eq!(turn.store.clear_all().await?, 3);
    assert_eq!(turn.store.persisted().await?, []);
    Ok(())
}

#[tokio::test]
async fn the_listing_names_every_closed_session() -> Result<()> {
    let turn = Turn::take().await;
    turn.save_three(true).await?;
    assert_eq!(
        turn.store.listing().await?,
        "1. third\n2. second\n3. first\n"
    );
    Ok(())
}

#[tokio::test]
async fn resuming_by_number_leaves_the_others_listed() -> Result<()> {
    let turn = Turn::take().await;
    turn.save_three(true).await?;
    assert_eq!(turn.store.resume_entry(1).await?.name, "third");
    assert_eq!(turn.store.listing().await?, "1. second\n2. first\n");
    Ok(())
}

#[tokio::test]
async fn the_latest_closed_at_comes_first() -> Result<()> {
    let turn = Turn::take().await;
    turn.save_three(true).await?;
    assert_eq!(turn.resumable().await?, ["third", "second", "first"]);
    Ok(())
}

#[tokio::test]
async fn a_project_in_use_is_not_offered() -> Result<()> {
    let turn = Turn::take().await;
    turn.saved("busy").await?;
    turn.saved("idle").await?;
    turn.start("busy", Config::default())?;
    assert_eq!(turn.resumable().await?, ["idle"]);
    Ok(())
}
