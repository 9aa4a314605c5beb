//! An axum service, tested in parallel on one manager, which is tracked and has no proxy.
//!
//! A session finds its test in one of three ways:
//!
//! | The handler runs | The test is known by |
//! |---|---|
//! | In a server of the test's own | Its runtime, on which the server's tasks run |
//! | In the server that all tests share | A header with a `unique` name, and `Scope::for_name` |
//! | In the worker, or a task of its own | The user's `unique` name, through `owner = user` |

mod client;
mod model;
mod planted;
mod scenarios;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::Response;
use session_test::prelude::*;
use session_test_examples::gateway::{self, AppState, SessionManager};
use tokio::net::TcpListener;

const TEST_HEADER: &str = "x-test";

/// The one manager of all tests.
#[session_fixture(Sessions, shared)]
fn sessions() -> Arc<SessionManager> {
    Arc::default()
}

/// The address of the server that all tests share.
#[session_fixture(SharedServer, shared)]
async fn shared_server(sessions: Sessions) -> Result<SocketAddr> {
    serve(routes().layer(middleware::from_fn(carry_test)), &sessions).await
}

fn routes() -> Router<AppState> {
    gateway::router().merge(planted::routes())
}

/// Starts the service and its worker on the current runtime.
async fn serve(routes: Router<AppState>, manager: &Arc<SessionManager>) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let service = routes.with_state(AppState::start(Arc::clone(manager)));
    tokio::spawn(axum::serve(listener, service).into_future());
    Ok(address)
}

/// Runs the handler as part of the test that has sent the request.
async fn carry_test(request: Request, next: Next) -> Response {
    let header = request.headers().get(TEST_HEADER);
    let name = header.and_then(|value| value.to_str().ok());
    match name.and_then(Scope::for_name) {
        Some(scope) => scope.bind(next.run(request)).await,
        None => next.run(request).await,
    }
}
