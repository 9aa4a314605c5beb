//! rmcp's `StreamableHttpService`, with every test's sessions in one `LocalSessionManager`.

mod server;
mod sessions;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::future::try_join_all;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{RestoreOutcome, SessionManager};
use session_test::inject;
use session_test::prelude::*;

use server::{Handshakes, Server};
use sessions::Sessions;

#[session_test]
async fn the_handshake_begins_a_session(sessions: Sessions) -> Result<()> {
    let id = Server::new(sessions.clone()).connect().await?;

    assert_eq!(sessions.ids().await, [id]);
    Ok(())
}

#[session_test]
async fn a_session_keeps_its_state_between_requests(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions);
    let id = server.connect().await?;

    for expected in 1..=20 {
        assert_eq!(server.count(&id).await?, expected);
    }
    Ok(())
}

#[session_test]
async fn sessions_do_not_share_state(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions);
    let (busy, idle) = (server.connect().await?, server.connect().await?);
    server.count(&busy).await?;

    assert_eq!(server.count(&busy).await?, 2);
    assert_eq!(server.count(&idle).await?, 1);
    Ok(())
}

#[session_test(flavor = "multi_thread", worker_threads = 2)]
async fn concurrent_clients_get_a_session_each(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions.clone());
    let ids = try_join_all((0..16).map(|_| server.connect())).await?;
    let counts = try_join_all(ids.iter().map(|id| server.count(id))).await?;

    assert_eq!(counts, [1; 16]);
    let listed: HashSet<_> = sessions.ids().await.into_iter().collect();
    assert_eq!(listed, ids.into_iter().collect());
    Ok(())
}

#[session_test]
async fn deleting_a_session_leaves_the_others(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions.clone());
    let (deleted, kept) = (server.connect().await?, server.connect().await?);

    server.delete(&deleted).await?;

    let error = server.count(&deleted).await.unwrap_err();
    assert_eq!(error.to_string(), "404 Not Found");
    assert_eq!(server.count(&kept).await?, 1);
    assert_eq!(sessions.ids().await, [kept]);
    Ok(())
}

/// The request's handler closes the session, and then so does the worker that served it.
#[session_test]
async fn one_delete_closes_twice(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions.clone());
    let id = server.connect().await?;
    let second_close = inject!(sessions, close_session).nth(2).hold_after();

    server.delete(&id).await?;
    second_close.reached().await?;

    assert_eq!(Proxy::owned(&sessions), []);
    Ok(())
}

#[session_test]
async fn an_unknown_session_is_not_restored(sessions: Sessions, scope: Scope) {
    let server = Server::new(sessions.clone());

    let error = server.count(&scope.unique("unknown")).await.unwrap_err();

    assert_eq!(error.to_string(), "404 Not Found");
    assert_eq!(Proxy::owned(&sessions), []);
}

#[session_test]
async fn a_session_from_another_server_is_restored(sessions: Sessions, scope: Scope) -> Result<()> {
    let handshakes = Arc::new(Handshakes::default());
    let elsewhere = Sessions::wrap(&scope, LocalSessionManager::default());
    let first = Server::with_handshakes(elsewhere, handshakes.clone());
    let second = Server::with_handshakes(sessions.clone(), handshakes);
    let id = first.connect().await?;
    assert_eq!(sessions.ids().await, []);

    assert_eq!(second.count(&id).await?, 1);

    assert_eq!(sessions.ids().await, [id]);
    Ok(())
}

#[session_test]
async fn restoring_a_session_that_is_present_creates_nothing(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions.clone());
    let id = server.connect().await?;
    Proxy::disown(&sessions, &id);

    let outcome = sessions.restore_session(id.clone()).await?;

    assert!(matches!(outcome, RestoreOutcome::AlreadyPresent));
    assert_eq!(Proxy::owned(&sessions), []);
    Proxy::adopt(&sessions, id);
    Ok(())
}

#[session_test]
async fn teardown_closes_the_sessions_left_open(sessions: Sessions) -> Result<()> {
    let server = Server::new(sessions.clone());
    let id = server.connect().await?;

    Proxy::finish(sessions.clone()).await;

    assert!(!Proxy::manager(&sessions).has_session(&id).await?);
    Ok(())
}
