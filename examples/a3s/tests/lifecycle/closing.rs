//! Closing an agent, and dropping its sessions.

use a3s_code_core::mcp::{McpServerConfig, McpTransportConfig};
use a3s_code_core::{CodeConfig, CodeError, SessionOptions};
use anyhow::Result;
use session_test::prelude::*;

use crate::agents::{Agents, config};

/// A closed agent stays closed, so this cannot be the shared one.
async fn assert_closes_twice(scope: &Scope, config: CodeConfig) -> Result<()> {
    let project = scope.fixture::<ProjectDir>().await?;
    let agent = Agents::private(scope, config).await?;
    let session = agent.open(&project, SessionOptions::new())?;

    agent.close().await;
    agent.close().await;

    assert!(agent.is_closed());
    assert!(session.is_closed());
    let error = agent.open(&project, SessionOptions::new()).unwrap_err();
    assert!(matches!(error, CodeError::SessionClosed { .. }), "{error}");
    assert!(error.to_string().ends_with("is closed"), "{error}");
    Ok(())
}

#[session_test]
async fn an_agent_may_be_closed_twice(scope: Scope) -> Result<()> {
    assert_closes_twice(&scope, config()).await
}

#[session_test]
async fn an_agent_with_a_disabled_mcp_server_may_be_closed_twice(scope: Scope) -> Result<()> {
    let mut config = config();
    config.mcp_servers.push(McpServerConfig {
        name: "disabled".into(),
        transport: McpTransportConfig::Stdio {
            command: "false".into(),
            args: Vec::new(),
        },
        enabled: false,
        env: Default::default(),
        oauth: None,
        tool_timeout_secs: 1,
    });
    assert_closes_twice(&scope, config).await
}

#[session_test(flavor = "multi_thread", worker_threads = 4)]
async fn only_held_sessions_are_listed(agents: Agents, project: ProjectDir) -> Result<()> {
    // Not created through the proxy: it stands for a neighbour's, even when this test runs alone.
    let neighbour = agents.session(project.to_string_lossy(), None)?;

    let mut tasks = tokio::task::JoinSet::new();
    for number in 0..32 {
        let (agents, project) = (agents.clone(), project.clone());
        tasks.spawn(async move {
            let session = agents.open(&project, SessionOptions::new());
            session.map(|session| (number % 2 == 0).then_some(session))
        });
    }
    let mut held = Vec::new();
    for outcome in tasks.join_all().await {
        held.extend(outcome?);
    }

    let mut ids: Vec<_> = held.iter().map(|session| session.id()).collect();
    ids.sort_unstable();
    assert_eq!(ids.len(), 16);
    assert_eq!(agents.list_sessions().await, ids);

    drop(held);
    assert_eq!(agents.list_sessions().await, [""; 0]);
    let everyones = Proxy::manager(&agents).list_sessions().await;
    assert!(everyones.iter().any(|id| id == neighbour.id()));
    Ok(())
}
