use std::path::Path;
use std::sync::Arc;

use super::{Error, Manager, Size, Status, Terminal};

/// One client's handlers. It is bound to at most one session, which outlives it.
#[derive(Debug)]
pub struct Connection {
    sessions: Manager,
    bound: Option<String>,
}

/// A connection that is given no manager falls back on [`Manager::global`].
impl Default for Connection {
    fn default() -> Self {
        Self::new(Manager::global())
    }
}

impl Connection {
    /// A connection that is not yet bound to a session.
    pub fn new(sessions: Manager) -> Self {
        Self {
            sessions,
            bound: None,
        }
    }

    /// The id of the bound session.
    pub fn session(&self) -> Result<&str, Error> {
        self.bound.as_deref().ok_or(Error::Unbound)
    }

    /// Starts a session in `cwd` and binds to it. One that was bound before keeps running.
    pub async fn start(&mut self, cwd: &Path) -> Result<String, Error> {
        let id = self.sessions.open(cwd).await?;
        Ok(self.bound.insert(id).clone())
    }

    /// Binds to a session that exists already.
    pub fn attach(&mut self, id: &str) -> Result<(), Error> {
        self.sessions.terminal(id)?;
        self.bound = Some(id.to_owned());
        Ok(())
    }

    /// Types `text` into the bound session.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        self.terminal()?.write(text)
    }

    /// Takes what the bound session has printed since it was last read.
    pub fn read(&self) -> Result<String, Error> {
        Ok(self.terminal()?.read())
    }

    /// Resizes the bound session.
    pub fn resize(&self, size: Size) -> Result<(), Error> {
        self.terminal()?.resize(size)
    }

    /// Ends the bound session, and leaves the connection unbound.
    pub async fn kill(&mut self) -> Result<(), Error> {
        let id = self.bound.take().ok_or(Error::Unbound)?;
        self.sessions.close(&id).await
    }

    /// The ids of all sessions, oldest first.
    pub fn list(&self) -> Vec<String> {
        self.sessions.ids()
    }

    /// The status of any session.
    pub fn status(&self, id: &str) -> Result<Status, Error> {
        self.sessions.terminal(id)?.status()
    }

    fn terminal(&self) -> Result<Arc<Terminal>, Error> {
        self.sessions.terminal(self.session()?)
    }
}
