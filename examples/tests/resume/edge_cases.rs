//! The file format, and what happens when the disk or the user misbehaves.

use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::resume::{Config, Error};

use crate::Sessions;

#[session_test]
async fn the_file_records_when_the_session_closed(
    sessions: Sessions,
    project: ProjectDir,
    clock: Clock,
) -> Result<()> {
    let id = sessions.create("notes", &project, Config::default());
    clock.set_rfc3339("2001-09-09T01:46:40.250Z")?;
    sessions.close(&id).await?;
    clock.advance(Duration::from_secs(1));

    let file = wait_for_json(project.join(format!("sessions/{id}.json"))).await?;
    assert_eq!(file["name"], "notes");
    assert_eq!(file["closed_at"], 1_000_000_000_250_u64);
    Ok(())
}

#[session_test]
async fn resuming_waits_for_the_save(sessions: Sessions, project: ProjectDir) -> Result<()> {
    let id = sessions.create("hasty", &project, Config::default());
    sessions.close(&id).await?;
    assert_eq!(sessions.resume(&id).await?.name, "hasty");
    Ok(())
}

#[session_test]
async fn a_session_that_cannot_be_saved_is_not_lost(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    let id = sessions.create("precious", &project, Config::default());
    // A directory in the place of the draft makes the write fail, even for root.
    project.child(format!("sessions/{id}.draft"));
    sessions.close(&id).await?;

    let session = wait_until("the session is active again", || sessions.active(&id)).await?;
    assert_eq!(session.name, "precious");
    Ok(())
}

#[session_test]
async fn a_damaged_file_is_reported_but_not_listed(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    project.write("sessions/torn.json", r#"{"id": "to"#);
    assert_eq!(sessions.persisted().await?, []);
    let error = sessions.resume("torn").await.unwrap_err();
    assert!(error.to_string().contains("torn.json"), "{error}");
    Ok(())
}

#[session_test]
async fn an_id_cannot_lead_out_of_the_directory(
    sessions: Sessions,
    project: ProjectDir,
) -> Result<()> {
    project.child("sessions");
    let outside = project.write("package.json", "{}");
    assert!(!sessions.delete("../package").await?);
    assert!(outside.exists());
    Ok(())
}

#[session_test]
async fn what_does_not_exist_is_a_specific_error(sessions: Sessions) {
    assert!(matches!(
        sessions.close("unknown").await,
        Err(Error::NotActive(_))
    ));
    assert!(matches!(
        sessions.resume("unknown").await,
        Err(Error::NotSaved(_))
    ));
    assert!(matches!(
        sessions.resume_entry(1).await,
        Err(Error::NoSuchEntry(1))
    ));
}
