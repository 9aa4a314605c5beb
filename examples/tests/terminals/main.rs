//! The terminal server's handlers, tested in parallel on the one manager of the process.

mod audit;
mod lifecycle;
mod list_and_diff;
mod resources;
mod tools;

use std::path::Path;

use session_test::prelude::*;
use session_test_examples::pty::{self, Connection};

#[session_proxy(manager = pty::Manager, id = String)]
impl Terminals {
    #[shared]
    fn start() -> pty::Manager {
        pty::Manager::global()
    }

    #[creates]
    async fn open(&self, cwd: &Path) -> Result<String, pty::Error>;

    #[closes]
    async fn close(&self, id: &str) -> Result<(), pty::Error>;

    #[audit]
    fn audit(manager: &pty::Manager) -> Vec<String> {
        manager.ids()
    }
}

/// A client of the server. Its handlers call the concrete manager, which is tracked.
fn connect(terminals: &Terminals) -> Connection {
    Connection::new(Proxy::manager(terminals).clone())
}

/// A client that has started a session in `cwd`.
async fn started(terminals: &Terminals, cwd: &Path) -> anyhow::Result<Connection> {
    let mut client = connect(terminals);
    client.start(cwd).await?;
    Ok(client)
}

/// Reads until `text` has appeared, and gives all that was read.
///
/// A terminal echoes what is typed, so tests look for text that only the shell can have made.
async fn read_until(client: &Connection, text: &str) -> anyhow::Result<String> {
    let mut screen = String::new();
    wait_until(format!("the terminal shows {text:?}"), || {
        screen += &client.read().expect("the session is open");
        screen.contains(text)
    })
    .await?;
    Ok(screen)
}

/// Waits for the client's shell to end, and says how it did.
async fn ending(client: &Connection) -> anyhow::Result<pty::State> {
    let id = client.session()?;
    let ended = wait_until("the shell has ended", || {
        let state = client.status(id).expect("the session is open").state;
        (state != pty::State::Running).then_some(state)
    });
    Ok(ended.await?)
}

#[session_test]
async fn runs_a_command(terminals: Terminals, project: ProjectDir) -> anyhow::Result<()> {
    let id = terminals.open(&project).await?;
    terminals.write(&id, "echo done > out.txt\n")?;
    wait_for_file(project.join("out.txt"))
        .containing("done")
        .await?;
    assert_eq!(terminals.ids(), [id]);
    Ok(())
}
