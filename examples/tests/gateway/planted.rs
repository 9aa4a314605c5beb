//! Handlers with bugs in them. Each fails the test that calls it, and no other.
//!
//! Those tests are ignored. The last test here runs them in a process of their own, among all the
//! healthy ones.

use std::env;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Path, State};
use axum::routing::post;
use session_test::prelude::*;
use session_test_examples::gateway::{AppState, Error, SessionId};
use tokio::sync::SetOnce;

use crate::client::{Client, Server};

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/planted/preview", post(preview))
        .route("/planted/logout/{token}", post(log_out))
        .route("/planted/kick/{token}", post(kick))
}

/// Forgets to close the session that it has opened for a moment.
async fn preview(State(app): State<AppState>) -> Result<String, Error> {
    let id = app.sessions.create(None)?; // leaks
    Ok(format!("{:?}", app.sessions.get(id)?))
}

/// Checks the token, and does nothing.
async fn log_out(State(app): State<AppState>, Path(token): Path<u64>) -> Result<(), Error> {
    app.sessions.get(SessionId(token)).map(drop)
}

/// Does not ask whose session it is.
async fn kick(State(app): State<AppState>, Path(token): Path<u64>) -> Result<(), Error> {
    app.sessions.close(SessionId(token)) // interferes
}

#[session_test(deny_leaks)]
#[ignore = "fails on purpose"]
async fn previews(scope: Scope) -> Result<()> {
    let client = Client::of(Server::Own, &scope).await?;
    client.post("/planted/preview").await?;
    Ok(())
}

#[session_test(deny_leaks)]
#[ignore = "fails on purpose"]
async fn logs_out(scope: Scope) -> Result<()> {
    let client = Client::of(Server::Shared, &scope).await?;
    let token = client.open("/guest").await?;
    client.post(&format!("/planted/logout/{token}")).await?;
    Ok(())
}

static NEIGHBOURS_TOKEN: SetOnce<SessionId> = SetOnce::const_new();
static KICKED: SetOnce<()> = SetOnce::const_new();

#[session_test]
#[ignore = "fails on purpose"]
async fn kicks(scope: Scope) -> Result<()> {
    scope.defer(async { KICKED.set(()) });
    let client = Client::of(Server::Shared, &scope).await?;
    let token = NEIGHBOURS_TOKEN.wait().await;
    client.post(&format!("/planted/kick/{token}")).await?;
    Ok(())
}

#[session_test]
#[ignore = "waits for the one above"]
async fn is_the_neighbour(scope: Scope) -> Result<()> {
    let client = Client::of(Server::Shared, &scope).await?;
    let token = client.open("/guest").await?;
    NEIGHBOURS_TOKEN.set(token)?;
    KICKED.wait().await;
    client.post(&format!("/whoami/{token}")).await?;
    Ok(())
}

/// Returns how a report names the first line of the file that has `code`.
fn line_of(code: &str, path: &str, source: &str) -> Result<String> {
    let index = source.lines().position(|line| line.contains(code));
    Ok(format!("{path}:{}:", index.context("no such line")? + 1))
}

#[session_test]
fn each_bug_fails_the_guilty_test_alone_and_its_line_is_named(project: ProjectDir) -> Result<()> {
    let run = project
        .command(env::current_exe()?)
        .args(["--include-ignored", "--test-threads=64", "--skip=each_bug"])
        .env("SESSION_TEST_STATE_DIR", project.join("state"))
        .output()?;
    let output = String::from_utf8(run.stdout)?;
    let (reports, failed) = output.rsplit_once("\nfailures:\n").context("none failed")?;
    let failed: Vec<_> = failed
        .lines()
        .map_while(|line| line.strip_prefix("    "))
        .collect();
    assert_eq!(
        failed,
        ["planted::kicks", "planted::logs_out", "planted::previews"],
        "{output}"
    );
    assert_eq!(String::from_utf8(run.stderr)?, "", "no stray is left");

    let here = include_str!("planted.rs");
    let routes = include_str!("../../src/gateway/routes.rs");
    let leak = "the body left 1 session open";
    let expected = [
        ("previews", leak, line_of("// leaks", "planted.rs", here)?),
        (
            "logs_out",
            leak,
            line_of("create(None)", "routes.rs", routes)?,
        ),
        (
            "kicks",
            "belongs to `planted::is_the_neighbour`",
            line_of("// interferes", "planted.rs", here)?,
        ),
    ];
    for (test, cause, line) in expected {
        let heading = format!("session-test: planted::{test} failed");
        let (_, report) = reports.split_once(&heading).context("no report")?;
        let (report, _) = report.split_once("rerun:").context("no end")?;
        assert!(
            report.contains(cause) && report.contains(&line),
            "{line}\n{report}"
        );
    }
    Ok(())
}
