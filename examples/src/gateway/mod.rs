//! A web service as most are written: an [`AppState`] holds one concrete [`SessionManager`], on
//! which the handlers, a WebSocket and a background worker all create sessions.

mod manager;
mod routes;
mod state;

pub use manager::{Error, MOST_PER_USER, Session, SessionId, SessionManager};
pub use routes::router;
pub use state::AppState;
