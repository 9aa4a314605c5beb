use std::sync::Arc;

use tokio::sync::mpsc;

use super::SessionManager;

/// What every handler is given.
#[derive(Clone, Debug)]
pub struct AppState {
    /// The sessions of the whole service.
    pub sessions: Arc<SessionManager>,
    invitations: mpsc::UnboundedSender<String>,
}

impl AppState {
    /// Starts the worker on the current runtime. It ends with the last clone of the state.
    pub fn start(sessions: Arc<SessionManager>) -> Self {
        let (invitations, queue) = mpsc::unbounded_channel();
        tokio::spawn(work(Arc::clone(&sessions), queue));
        Self {
            sessions,
            invitations,
        }
    }

    /// Has the worker prepare a session for a user. Returns false if the worker has gone.
    pub fn invite(&self, user: String) -> bool {
        self.invitations.send(user).is_ok()
    }
}

async fn work(sessions: Arc<SessionManager>, mut queue: mpsc::UnboundedReceiver<String>) {
    while let Some(user) = queue.recv().await {
        if let Err(error) = sessions.create(Some(&user)) {
            eprintln!("cannot invite {user}: {error}");
        }
    }
}
