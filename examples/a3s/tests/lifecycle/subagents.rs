//! Subagent tasks, driven by the events that a real subagent sends.

use a3s_code_core::SubagentStatus::{self, Cancelled, Completed, Failed, Running};
use a3s_code_core::retention::SessionRetentionLimits;
use a3s_code_core::{AgentEvent, AgentSession, SessionOptions};
use anyhow::Result;
use session_test::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::agents::Agents;

const ROLE: &str = "explorer";

/// Starts a task, and gives the token through which it would be told to stop.
pub async fn start(session: &AgentSession, task: &str) -> CancellationToken {
    let event = AgentEvent::SubagentStart {
        task_id: task.into(),
        session_id: format!("child-{task}"),
        parent_session_id: session.id().into(),
        agent: ROLE.into(),
        description: format!("work on {task}"),
    };
    let (tracker, canceller) = (session.subagent_tracker(), CancellationToken::new());
    tracker.record_event(&event).await;
    tracker.register_canceller(task, canceller.clone()).await;
    canceller
}

pub async fn end(session: &AgentSession, task: &str, success: bool) {
    let event = AgentEvent::SubagentEnd {
        task_id: task.into(),
        session_id: format!("child-{task}"),
        agent: ROLE.into(),
        output: format!("report on {task}"),
        success,
    };
    let tracker = session.subagent_tracker();
    tracker.clear_canceller(task).await;
    tracker.record_event(&event).await;
}

pub async fn status(session: &AgentSession, task: &str) -> Option<SubagentStatus> {
    session.subagent_task(task).await.map(|task| task.status)
}

#[session_test]
async fn closing_cancels_a_task_for_good(agents: Agents, project: ProjectDir) -> Result<()> {
    let session = agents.open(&project, SessionOptions::new())?;
    let canceller = start(&session, "search").await;
    assert_eq!(status(&session, "search").await, Some(Running));

    assert!(agents.close_session(session.id()).await);
    assert!(canceller.is_cancelled());
    assert_eq!(status(&session, "search").await, Some(Cancelled));

    end(&session, "search", true).await;
    assert_eq!(status(&session, "search").await, Some(Cancelled));
    Ok(())
}

#[session_test]
async fn teardown_cancels_a_task_in_flight(agents: Agents, project: ProjectDir) -> Result<()> {
    let session = agents.open(&project, SessionOptions::new())?;
    let canceller = start(&session, "search").await;

    Proxy::finish(agents).await;

    assert!(session.is_closed());
    assert!(canceller.is_cancelled());
    Ok(())
}

#[session_test]
async fn retention_evicts_the_oldest_finished(agents: Agents, project: ProjectDir) -> Result<()> {
    let limits = SessionRetentionLimits::new().with_max_terminal_subagent_tasks(2);
    let session = agents.open(
        &project,
        SessionOptions::new().with_retention_limits(limits),
    )?;

    start(&session, "unfinished").await;
    for (task, success) in [("first", true), ("second", false), ("third", true)] {
        start(&session, task).await;
        end(&session, task, success).await;
    }

    assert_eq!(status(&session, "first").await, None);
    assert_eq!(status(&session, "second").await, Some(Failed));
    assert_eq!(status(&session, "third").await, Some(Completed));
    assert_eq!(status(&session, "unfinished").await, Some(Running));
    Ok(())
}
