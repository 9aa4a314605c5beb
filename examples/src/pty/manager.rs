use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use super::{Error, Terminal};
use crate::support::{lock, unblock};

/// Keeps terminals by id. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Manager {
    table: Arc<Mutex<Table>>,
}

#[derive(Debug, Default)]
struct Table {
    opened: u64,
    /// Oldest first.
    terminals: Vec<(String, Arc<Terminal>)>,
}

impl Table {
    fn position(&self, id: &str) -> Result<usize, Error> {
        let position = self.terminals.iter().position(|(known, _)| known == id);
        position.ok_or_else(|| Error::NotFound(id.to_owned()))
    }
}

#[cfg_attr(
    feature = "track",
    session_test::track(
        id = String,
        instance = &*self.table,
        shared = Manager::global(),
        creates(open),
        closes(close),
        uses(terminal),
        lists(ids),
    )
)]
impl Manager {
    /// A manager with no sessions.
    pub fn new() -> Self {
        Self::default()
    }

    /// The manager of the whole process.
    pub fn global() -> Self {
        static GLOBAL: LazyLock<Manager> = LazyLock::new(Manager::new);
        GLOBAL.clone()
    }

    /// Starts a shell in `cwd`, and gives the id of its session. Ids are never used again.
    pub async fn open(&self, cwd: &Path) -> Result<String, Error> {
        let cwd = cwd.to_owned();
        let terminal = unblock(|| Terminal::spawn(cwd)).await?;
        let mut table = lock(&self.table);
        table.opened += 1;
        let id = format!("pty-{}", table.opened);
        table.terminals.push((id.clone(), Arc::new(terminal)));
        Ok(id)
    }

    /// Ends a session. Its shell is gone when this returns.
    pub async fn close(&self, id: &str) -> Result<(), Error> {
        let (_, terminal) = {
            let mut table = lock(&self.table);
            let position = table.position(id)?;
            table.terminals.remove(position)
        };
        Ok(unblock(move || terminal.kill()).await?)
    }

    /// Types `text` into a session.
    pub fn write(&self, id: &str, text: &str) -> Result<(), Error> {
        self.terminal(id)?.write(text)
    }

    /// Looks a session up.
    pub fn terminal(&self, id: &str) -> Result<Arc<Terminal>, Error> {
        let table = lock(&self.table);
        Ok(Arc::clone(&table.terminals[table.position(id)?].1))
    }

    /// The ids of all sessions, oldest first. One whose shell has exited stays until it is closed.
    pub fn ids(&self) -> Vec<String> {
        lock(&self.table)
            .terminals
            .iter()
            .map(|(id, _)| id.clone())
            .collect()
    }
}
