//! An axum site with a login, and a browser for it. Neither knows of the harness.

use anyhow::Result;
use axum::Router;
use axum::body::Body;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{Request, StatusCode};
use axum::routing::post;
use http_body_util::BodyExt;
use time::Duration;
use tower::ServiceExt;
use tower_sessions::cookie::Cookie;
use tower_sessions::session::{self, Id};
use tower_sessions::{Expiry, Session, SessionManagerLayer, SessionStore};

const USER: &str = "user";

/// A site whose sessions expire 60 seconds after their last change.
fn site(store: impl SessionStore + Clone) -> Router {
    let expiry = Expiry::OnInactivity(Duration::seconds(60));
    Router::new()
        .route("/login", post(log_in))
        .route("/whoami", post(whoami))
        .route("/cycle", post(cycle))
        .route("/logout", post(log_out))
        .layer(SessionManagerLayer::new(store).with_expiry(expiry))
}

async fn log_in(session: Session, user: String) -> Result<(), StatusCode> {
    session.insert(USER, user).await.map_err(internal)
}

async fn whoami(session: Session) -> Result<String, StatusCode> {
    let user = session.get(USER).await.map_err(internal)?;
    Ok(user.unwrap_or_else(|| "anonymous".to_owned()))
}

async fn cycle(session: Session) -> Result<(), StatusCode> {
    session.cycle_id().await.map_err(internal)
}

async fn log_out(session: Session) -> Result<(), StatusCode> {
    session.flush().await.map_err(internal)
}

fn internal(_: session::Error) -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}

/// Keeps the session cookie between requests, and never expires it: that is left to the site.
#[derive(Clone)]
pub struct Browser {
    site: Router,
    pub cookie: Option<Id>,
}

impl Browser {
    pub fn new(store: impl SessionStore + Clone) -> Self {
        Self {
            site: site(store),
            cookie: None,
        }
    }

    /// Gives the body of the response. Any status but success is an error.
    pub async fn post(&mut self, path: &str, body: &'static str) -> Result<String> {
        let mut request = Request::post(path);
        if let Some(id) = self.cookie {
            request = request.header(COOKIE, format!("id={id}"));
        }
        let request = request.body(Body::from(body))?;
        let response = self.site.clone().oneshot(request).await?;
        anyhow::ensure!(response.status().is_success(), response.status());

        if let Some(header) = response.headers().get(SET_COOKIE) {
            self.cookie = match Cookie::parse(header.to_str()?)?.value() {
                "" => None,
                id => Some(id.parse()?),
            };
        }
        let body = response.into_body().collect().await?.to_bytes();
        Ok(String::from_utf8(body.into())?)
    }

    pub async fn log_in(&mut self, user: &'static str) -> Result<Id> {
        self.post("/login", user).await?;
        self.cookie
            .ok_or_else(|| anyhow::anyhow!("logging in set no cookie"))
    }

    pub async fn whoami(&mut self) -> Result<String> {
        self.post("/whoami", "").await
    }
}
