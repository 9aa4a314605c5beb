//! Fixtures on top of each other: one redis-server for the whole run, a pool for each process, and an
//! HTTP server for each test.

#![cfg(unix)]

use std::env;
use std::fs::File;
use std::io::Write;

use anyhow::Result;
use axum::Router;
use axum::extract::Path;
use axum::routing::post;
use deadpool_redis::redis::AsyncCommands;
use deadpool_redis::{Config, Runtime};
use rstest::rstest;
use session_test::SharedScope;
use session_test::prelude::*;
use tokio::net::TcpListener;

/// Names a file that gets the id of each server, so that a script can count them.
const SERVERS_FILE: &str = "EXAMPLES_REDIS_SERVERS";

/// The server's URL.
#[session_fixture(Redis, shared = "run")]
async fn redis(scope: SharedScope) -> Result<String> {
    let dir = scope.dir()?;
    let socket = dir.join("socket");
    let mut command = dir.command("redis-server");
    command
        .args(["--port", "0", "--save", "", "--unixsocket"])
        .arg(&socket);
    let server = scope.child(command).must_stay_up().spawn()?;
    server.wait_for_unix(&socket).await?;

    if let Some(path) = env::var_os(SERVERS_FILE) {
        writeln!(File::options().append(true).open(path)?, "{}", server.id())?;
    }
    Ok(format!("redis+unix://{}", socket.display()))
}

/// It connects lazily, so its tests must share a runtime.
#[session_fixture(Pool, shared, runtime)]
fn pool(redis: Redis) -> Result<deadpool_redis::Pool> {
    Ok(Config::from_url(redis.as_str()).create_pool(Some(Runtime::Tokio1))?)
}

/// The URL of a service that counts the hits of each page.
#[session_fixture(Counter)]
fn counter(pool: Pool, scope: Scope) -> Result<String> {
    let prefix = scope.unique("hits");
    let hit = async move |Path(page): Path<String>| {
        let mut connection = pool.get().await.unwrap();
        let hits: u32 = connection
            .incr(format!("{prefix}:{page}"), 1)
            .await
            .unwrap();
        hits.to_string()
    };
    let listener: TcpListener = scope.async_listener()?;
    let url = format!("http://{}", listener.local_addr()?);
    scope.spawn(axum::serve(listener, Router::new().route("/{page}", post(hit))).into_future());
    Ok(url)
}

#[rstest]
#[session_test::test]
#[cfg_attr(not(redis), ignore = "needs redis-server")]
async fn counts_only_its_own_hits(
    #[values("home", "about", "news", "shop", "help")] page: &str,
    #[values(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)] hits: u32,
    #[ignore] counter: Counter,
) -> Result<()> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    for expected in 1..=hits {
        let response = client.post(format!("{}/{page}", *counter)).send().await?;
        assert_eq!(response.text().await?, expected.to_string());
    }
    Ok(())
}
