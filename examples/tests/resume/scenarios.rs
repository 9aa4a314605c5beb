//! What the store does, whether or not the test has it to itself.
//!
//! The suite that includes this file supplies `Sessions`, and `AllSessions` for tests whose
//! outcome depends on everything in the store.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::resume::{Config, Error, Pruned, Saved, Todo};

use crate::{AllSessions, Sessions};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Starts a session in a project of the same name.
fn start(sessions: &Sessions, projects: &ProjectDir, name: &str) -> String {
    sessions.create(name, &projects.child(name), Config::default())
}

/// Closes a session, and waits for the background save.
async fn save(sessions: &Sessions, id: &str) -> Result<()> {
    sessions.close(id).await?;
    Ok(wait_for_file(sessions.path(id)).await?)
}

/// A session that has been started and saved.
async fn saved(sessions: &Sessions, projects: &ProjectDir, name: &str) -> Result<String> {
    let id = start(sessions, projects, name);
    save(sessions, &id).await?;
    Ok(id)
}

/// Saves `first`, `second` and `third`, a minute apart.
async fn save_three(sessions: &Sessions, projects: &ProjectDir, clock: &Clock) -> Result<()> {
    for name in ["first", "second", "third"] {
        saved(sessions, projects, name).await?;
        clock.advance(MINUTE);
    }
    Ok(())
}

fn names(list: Vec<Saved>) -> Vec<String> {
    list.into_iter().map(|saved| saved.session.name).collect()
}

#[session_test]
async fn a_session_comes_back_as_it_was(sessions: Sessions, project: ProjectDir) -> Result<()> {
    let config = Config {
        model: Some("large".into()),
        auto_approve: true,
    };
    let messages = ["Why is it slow?", "It polls.", "Make it wait."];
    let todos = [("profile", true), ("fix", false)].map(|(text, done)| Todo {
        text: text.into(),
        done,
    });
    let id = sessions.create("speed", &project, config.clone());
    for message in messages {
        sessions.say(&id, message)?;
    }
    sessions.plan(&id, todos.to_vec())?;

    save(&sessions, &id).await?;
    assert_eq!(sessions.active(&id), None);

    let resumed = sessions.resume(&id).await?;
    assert_eq!((&resumed.id, &resumed.config), (&id, &config));
    assert_eq!(resumed.messages, messages);
    assert_eq!(resumed.todos, todos);
    assert_eq!(sessions.active(&id), Some(resumed));
    assert!(!sessions.path(&id).exists());
    Ok(())
}

#[session_test]
async fn closing_makes_a_session_resumable(sessions: Sessions, project: ProjectDir) -> Result<()> {
    let id = start(&sessions, &project, "notes");
    assert_eq!(sessions.resumable().await?, []);
    save(&sessions, &id).await?;
    assert_eq!(names(sessions.resumable().await?), ["notes"]);
    Ok(())
}

#[session_test]
async fn a_resumed_session_is_no_longer_resumable(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    let id = saved(&sessions, &project, "resumed").await?;
    saved(&sessions, &project, "waiting").await?;
    sessions.resume(&id).await?;
    assert_eq!(names(sessions.resumable().await?), ["waiting"]);
    Ok(())
}

#[session_test]
async fn messages_add_up_over_two_cycles(sessions: Sessions, project: ProjectDir) -> Result<()> {
    let id = start(&sessions, &project, "long");
    let messages = ["one", "two", "three", "four", "five"];
    for cycle in [0..2, 2..5] {
        for message in &messages[cycle.clone()] {
            sessions.say(&id, message)?;
        }
        save(&sessions, &id).await?;
        assert_eq!(sessions.resume(&id).await?.messages, messages[..cycle.end]);
    }
    Ok(())
}

#[session_test]
async fn a_session_whose_project_is_gone_stays_saved(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    let id = saved(&sessions, &project, "moved").await?;
    fs::remove_dir(project.join("moved"))?;

    let outcome = sessions.resume(&id).await;
    assert!(matches!(outcome, Err(Error::ProjectGone(dir)) if dir == project.join("moved")));
    assert!(sessions.path(&id).exists());
    Ok(())
}

#[session_test]
async fn a_saved_session_can_be_deleted_unresumed(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    let id = saved(&sessions, &project, "unwanted").await?;
    assert!(sessions.delete(&id).await?);
    assert!(!sessions.path(&id).exists());
    assert_eq!(sessions.active(&id), None);
    Ok(())
}

#[session_test]
async fn pruning_deletes_the_old_and_keeps_the_recent(
    sessions: AllSessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    saved(&sessions, &project, "old").await?;
    clock.advance(31 * DAY);
    saved(&sessions, &project, "recent").await?;

    assert_eq!(
        sessions.prune(30 * DAY).await?,
        Pruned {
            deleted: 1,
            kept: 1
        }
    );
    assert_eq!(names(sessions.persisted().await?), ["recent"]);
    Ok(())
}

#[session_test]
async fn every_closed_session_is_persisted(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    save_three(&sessions, &project, &clock).await?;
    let mut persisted = names(sessions.persisted().await?);
    persisted.sort();
    assert_eq!(persisted, ["first", "second", "third"]);
    Ok(())
}

#[session_test]
async fn clearing_removes_every_saved_session(
    sessions: AllSessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    save_three(&sessions, &project, &clock).await?;
    assert_eq!(sessions.clear_all().await?, 3);
    assert_eq!(fs::read_dir(sessions.dir())?.count(), 0);
    Ok(())
}

#[session_test]
async fn the_listing_names_every_closed_session(
    sessions: AllSessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    save_three(&sessions, &project, &clock).await?;
    assert_eq!(sessions.listing().await?, "1. third\n2. second\n3. first\n");
    Ok(())
}

#[session_test]
async fn resuming_by_number_leaves_the_others_listed(
    sessions: AllSessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    save_three(&sessions, &project, &clock).await?;
    assert_eq!(sessions.resume_entry(1).await?.name, "third");
    assert_eq!(sessions.listing().await?, "1. second\n2. first\n");
    Ok(())
}

#[session_test]
async fn the_latest_closed_at_comes_first(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    // Neither the order of saving nor that of the names is the right one.
    for (name, time) in [("noon", "12:00"), ("dusk", "19:00"), ("dawn", "06:00")] {
        clock.set_rfc3339(&format!("2031-03-01T{time}:00Z"))?;
        saved(&sessions, &project, name).await?;
    }
    assert_eq!(names(sessions.resumable().await?), ["dusk", "noon", "dawn"]);
    Ok(())
}

#[session_test]
async fn a_project_in_use_is_not_offered(sessions: Sessions, project: ProjectDir) -> Result<()> {
    let hidden = saved(&sessions, &project, "busy").await?;
    saved(&sessions, &project, "idle").await?;
    sessions.create("newcomer", &project.join("busy"), Config::default());

    assert_eq!(names(sessions.resumable().await?), ["idle"]);
    assert!(sessions.path(&hidden).exists());
    Ok(())
}
