//! What a session takes along when one agent saves it and another resumes it.

use a3s_code_core::SubagentStatus::{Cancelled, Completed, Failed};
use a3s_code_core::{AgentSession, SessionOptions};
use anyhow::Result;
use serde_json::json;
use session_test::prelude::*;

use crate::agents::{Agents, Store, config};
use crate::checkpoints::{RUN, checkpoint};
use crate::subagents::{end, start, status};

const LABELS: [&str; 4] = ["tenant-a", "build-bot", "reviewer-v2", "trace-1"];

fn labelled(options: SessionOptions) -> SessionOptions {
    let [tenant, principal, template, correlation] = LABELS;
    options
        .with_tenant_id(tenant)
        .with_principal(principal)
        .with_agent_template_id(template)
        .with_correlation_id(correlation)
}

fn labels(session: &AgentSession) -> [Option<&str>; 4] {
    [
        session.tenant_id(),
        session.principal(),
        session.agent_template_id(),
        session.correlation_id(),
    ]
}

/// Saves and drops the session, then resumes it on a new agent.
async fn migrate(
    scope: &Scope,
    session: AgentSession,
    options: SessionOptions,
) -> Result<AgentSession> {
    let id = session.id().to_owned();
    session.save().await?;
    drop(session);

    let second = Agents::private(scope, config()).await?;
    let resumed = second.resume_session(&id, options)?;
    assert_eq!(second.list_sessions().await, [id]);
    Ok(resumed)
}

#[session_test(flavor = "multi_thread")]
async fn finished_tasks_survive(
    agents: Agents,
    store: Store,
    project: ProjectDir,
    scope: Scope,
) -> Result<()> {
    let outcomes = [
        ("lint", Completed),
        ("build", Failed),
        ("deploy", Cancelled),
    ];
    let session = agents.open(&project, store.options())?;
    for (task, _) in outcomes {
        start(&session, task).await;
    }
    end(&session, "lint", true).await;
    end(&session, "build", false).await;
    assert!(session.cancel_subagent_task("deploy").await);

    let resumed = migrate(&scope, session, store.options()).await?;

    for (task, outcome) in outcomes {
        assert!(!resumed.cancel_subagent_task(task).await, "{task}");
        assert_eq!(status(&resumed, task).await, Some(outcome), "{task}");
    }
    Ok(())
}

#[session_test(flavor = "multi_thread")]
async fn labels_survive_unless_overridden(
    agents: Agents,
    store: Store,
    project: ProjectDir,
    scope: Scope,
) -> Result<()> {
    let session = agents.open(&project, labelled(store.options()))?;

    let resumed = migrate(&scope, session, store.options()).await?;
    assert_eq!(labels(&resumed), LABELS.map(Some));

    let retraced = store.options().with_correlation_id("trace-2");
    let resumed = migrate(&scope, resumed, retraced).await?;
    let [tenant, principal, template, _] = LABELS;
    assert_eq!(
        labels(&resumed),
        [tenant, principal, template, "trace-2"].map(Some)
    );
    Ok(())
}

#[session_test(flavor = "multi_thread")]
async fn labels_tasks_and_checkpoint_move_together(
    agents: Agents,
    store: Store,
    project: ProjectDir,
    scope: Scope,
) -> Result<()> {
    let session = agents.open(&project, labelled(store.options()))?;
    start(&session, "lint").await;
    end(&session, "lint", true).await;
    store
        .0
        .save_loop_checkpoint(RUN, &checkpoint(session.id(), 3))
        .await?;

    let resumed = migrate(&scope, session, store.options()).await?;

    assert_eq!(agents.list_sessions().await, [""; 0]);
    assert_eq!(labels(&resumed), LABELS.map(Some));
    assert_eq!(status(&resumed, "lint").await, Some(Completed));
    let loaded = store.0.load_loop_checkpoint(RUN).await?;
    assert_eq!(json!(loaded), json!(checkpoint(resumed.id(), 3)));
    Ok(())
}
