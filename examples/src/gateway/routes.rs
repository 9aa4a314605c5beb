use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use super::{AppState, Error, SessionId};

/// The service's routes, which still need their state.
pub fn router() -> Router<AppState> {
    Router::new()
        .route("/guest", post(enter_as_guest))
        .route("/login/{user}", post(log_in))
        .route("/whoami/{token}", post(whoami))
        .route("/logout/{token}", post(log_out))
        .route("/sessions", post(list))
        .route("/invite/{user}", post(invite))
        .route("/chat/{user}", get(chat))
}

async fn enter_as_guest(State(app): State<AppState>) -> Result<String, Error> {
    Ok(app.sessions.create(None)?.to_string())
}

async fn log_in(State(app): State<AppState>, Path(user): Path<String>) -> Result<String, Error> {
    Ok(app.sessions.create(Some(&user))?.to_string())
}

async fn whoami(State(app): State<AppState>, Path(token): Path<u64>) -> Result<String, Error> {
    let session = app.sessions.get(SessionId(token))?;
    Ok(session.user.unwrap_or_else(|| "a guest".to_owned()))
}

async fn log_out(State(app): State<AppState>, Path(token): Path<u64>) -> Result<(), Error> {
    app.sessions.close(SessionId(token))
}

/// Answers with a token on each line.
async fn list(State(app): State<AppState>) -> String {
    let sessions = app.sessions.list();
    sessions
        .iter()
        .map(|session| format!("{}\n", session.id))
        .collect()
}

/// Answers before the worker has done anything.
async fn invite(State(app): State<AppState>, Path(user): Path<String>) -> StatusCode {
    if app.invite(user) {
        StatusCode::ACCEPTED
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    }
}

async fn chat(
    State(app): State<AppState>,
    Path(user): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.on_upgrade(|socket| echo(app, user, socket))
}

/// Holds a session for as long as the socket is open.
async fn echo(app: AppState, user: String, mut socket: WebSocket) {
    let Ok(id) = app.sessions.create(Some(&user)) else {
        return;
    };
    while let Some(Ok(Message::Text(text))) = socket.recv().await {
        let reply = Message::text(format!("{user}: {text}"));
        if socket.send(reply).await.is_err() {
            break;
        }
    }
    // The user may have logged out meanwhile.
    let _ = app.sessions.close(id);
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotFound(_) => StatusCode::UNAUTHORIZED,
            Self::TooMany => StatusCode::TOO_MANY_REQUESTS,
        };
        (status, self.to_string()).into_response()
    }
}
