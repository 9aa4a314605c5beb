//! Each scenario runs against a server of its own, and against the one that all tests share.

use std::time::Duration;

use anyhow::Result;
use futures::{SinkExt, StreamExt};
use rstest::rstest;
use session_test::prelude::*;
use session_test_examples::gateway::{MOST_PER_USER, SessionId};
use tokio_tungstenite::tungstenite::Message;

use crate::Sessions;
use crate::client::{Client, Server};

#[rstest]
#[session_test::test(deny_leaks)]
async fn logging_out_ends_the_session(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[ignore] scope: Scope,
) -> Result<()> {
    let client = Client::of(server, &scope).await?;
    let token = client.open("/guest").await?;
    assert_eq!(scope.sessions::<SessionId>(), [token]);
    assert_eq!(client.post(&format!("/whoami/{token}")).await?, "a guest");

    client.post(&format!("/logout/{token}")).await?;
    client.post(&format!("/whoami/{token}")).await.unwrap_err();
    Ok(())
}

#[rstest]
#[session_test::test]
async fn the_listing_has_this_tests_sessions_alone(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[values(0, 1, 5, 20)] guests: usize,
    #[ignore] scope: Scope,
) -> Result<()> {
    let client = Client::of(server, &scope).await?;
    let mut expected = String::new();
    for _ in 0..guests {
        expected += &format!("{}\n", client.open("/guest").await?);
    }
    assert_eq!(client.post("/sessions").await?, expected);
    Ok(())
}

#[rstest]
#[session_test::test]
async fn a_user_has_a_limit(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[ignore] scope: Scope,
) -> Result<()> {
    let client = Client::of(server, &scope).await?;
    let login = format!("/login/{}", scope.unique("ada"));
    for _ in 0..MOST_PER_USER {
        client.open(&login).await?;
    }
    let refusal = client.open(&login).await.unwrap_err();
    assert_eq!(refusal.to_string(), "too many sessions");
    Ok(())
}

#[rstest]
#[session_test::test]
async fn the_worker_prepares_a_session_for_each_invitation(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[values(1, 2, 12)] invitations: usize,
    #[ignore] scope: Scope,
    #[ignore] sessions: Sessions,
) -> Result<()> {
    let client = Client::of(server, &scope).await?;
    let mut users = Vec::new();
    for _ in 0..invitations {
        let user = scope.unique("guest");
        client.post(&format!("/invite/{user}")).await?;
        users.push(Some(user));
    }
    wait_until("the worker", || sessions.list().len() == invitations).await?;
    let invited: Vec<_> = sessions
        .list()
        .into_iter()
        .map(|session| session.user)
        .collect();
    assert_eq!(invited, users);
    Ok(())
}

#[rstest]
#[session_test::test(deny_leaks)]
async fn a_socket_holds_a_session_until_it_is_closed(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[ignore] scope: Scope,
) -> Result<()> {
    let user = scope.unique("ada");
    let mut socket = Client::of(server, &scope).await?.chat(&user).await?;
    for text in ["hello", "goodbye"] {
        socket.send(Message::text(text)).await?;
    }
    let farewell = Message::text(format!("{user}: goodbye"));
    wait_for_next("the farewell", async || socket.next().await?.ok())
        .matching(|reply| *reply == farewell)
        .await?;
    wait_for_next("a third reply", async || socket.next().await)
        .never(Duration::from_millis(20))
        .await?;
    assert_eq!(scope.sessions::<SessionId>().len(), 1);

    socket.close(None).await?;
    wait_until("the session has ended", || {
        scope.sessions::<SessionId>().is_empty()
    })
    .await?;
    Ok(())
}

/// The handler and teardown both close the session, and either may win.
#[rstest]
#[session_test::test]
async fn a_socket_may_be_left_open(
    #[values(Server::Own, Server::Shared)] server: Server,
    #[ignore] scope: Scope,
) -> Result<()> {
    let client = Client::of(server, &scope).await?;
    let _socket = client.chat(&scope.unique("ada")).await?;
    wait_until("the session", || scope.sessions::<SessionId>().len() == 1).await?;
    Ok(())
}
