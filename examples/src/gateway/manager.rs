use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::lock;

/// How many sessions one user may have at a time. Guests have no limit.
pub const MOST_PER_USER: usize = 3;

/// Names a session. It is also the client's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

/// An open session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    /// Its name.
    pub id: SessionId,
    /// `None` for a guest.
    pub user: Option<String>,
}

/// Why the manager refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No session has this id.
    #[error("there is no session {0}")]
    NotFound(SessionId),
    /// The user has [`MOST_PER_USER`] already.
    #[error("too many sessions")]
    TooMany,
}

/// Keeps the sessions of the service.
#[derive(Debug, Default)]
pub struct SessionManager {
    next_id: AtomicU64,
    /// Is held from the check of a user's limit to the insertion.
    admission: Mutex<()>,
    sessions: Mutex<BTreeMap<SessionId, Session>>,
}

#[cfg_attr(
    feature = "track",
    session_test::track(
        id = SessionId,
        creates(create, owner = user),
        closes(close),
        uses(get),
        lists(list, id = |session| session.id),
    )
)]
impl SessionManager {
    /// Opens a session for a user, or for a guest.
    pub fn create(&self, user: Option<&str>) -> Result<SessionId, Error> {
        let user = user.map(str::to_owned);
        let _admission = lock(&self.admission);
        let mut theirs = self.list();
        theirs.retain(|session| session.user == user);
        if user.is_some() && theirs.len() >= MOST_PER_USER {
            return Err(Error::TooMany);
        }
        let id = SessionId(self.next_id.fetch_add(1, Ordering::Relaxed));
        lock(&self.sessions).insert(id, Session { id, user });
        Ok(id)
    }

    /// Ends a session.
    pub fn close(&self, id: SessionId) -> Result<(), Error> {
        match lock(&self.sessions).remove(&id) {
            Some(_) => Ok(()),
            None => Err(Error::NotFound(id)),
        }
    }

    /// Looks a session up.
    pub fn get(&self, id: SessionId) -> Result<Session, Error> {
        lock(&self.sessions)
            .get(&id)
            .cloned()
            .ok_or(Error::NotFound(id))
    }

    /// All sessions, oldest first.
    pub fn list(&self) -> Vec<Session> {
        lock(&self.sessions).values().cloned().collect()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
