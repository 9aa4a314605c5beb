//! Checkpoints of the agent loop, from which a run resumes.

use a3s_code_core::loop_checkpoint::{
    LOOP_CHECKPOINT_SCHEMA_VERSION, LoopCheckpoint, LoopCheckpointSink, SessionStoreCheckpointSink,
};
use a3s_code_core::{Message, SessionOptions, TokenUsage};
use anyhow::Result;
use serde_json::json;
use session_test::prelude::*;

use crate::agents::{Agents, Store};

pub const RUN: &str = "refactor";

pub fn checkpoint(session: &str, turn: usize) -> LoopCheckpoint {
    LoopCheckpoint {
        schema_version: LOOP_CHECKPOINT_SCHEMA_VERSION,
        run_id: RUN.into(),
        session_id: session.into(),
        turn,
        messages: vec![Message::user("carry on"); turn],
        total_usage: TokenUsage {
            total_tokens: 100 * turn,
            ..TokenUsage::default()
        },
        tool_calls_count: 2 * turn,
        verification_reports: Vec::new(),
        checkpoint_ms: 1_000,
    }
}

#[session_test]
async fn the_latest_checkpoint_of_a_run_is_loaded(store: Store) {
    let sink = SessionStoreCheckpointSink::new(store.0);

    for turn in [1, 2] {
        let saved = checkpoint("session", turn);
        sink.save_checkpoint(&saved).await;
        // Checkpoints have no `PartialEq`.
        assert_eq!(json!(sink.load_latest(RUN).await), json!(saved));
    }
    assert!(sink.load_latest("unknown").await.is_none());
}

#[session_test]
async fn a_session_that_ran_nothing_has_no_checkpoint(
    agents: Agents,
    store: Store,
    project: ProjectDir,
) -> Result<()> {
    let session = agents.open(&project, store.options())?;
    session.save().await?;

    assert!(store.0.exists(session.id()).await?);
    assert!(session.runs().await.is_empty());
    // A store cannot list its checkpoints, but the first one creates this directory.
    let checkpoints = project.join("store/loop_checkpoints");
    assert!(!checkpoints.exists());
    store
        .0
        .save_loop_checkpoint(RUN, &checkpoint(session.id(), 1))
        .await?;
    assert!(checkpoints.exists());
    Ok(())
}

#[session_test]
async fn resuming_a_run_says_what_is_missing(
    agents: Agents,
    store: Store,
    project: ProjectDir,
) -> Result<()> {
    let without_store = agents.open(&project, SessionOptions::new())?;
    let without_checkpoint = agents.open(&project, store.options())?;

    let error = without_store.resume_run(RUN).await.unwrap_err();
    assert!(
        error.to_string().contains("requires a session_store"),
        "{error}"
    );

    let error = without_checkpoint.resume_run(RUN).await.unwrap_err();
    assert!(error.to_string().contains("no loop checkpoint"), "{error}");
    Ok(())
}
