//! The terminal server's handlers, tested in parallel on the one manager of the process.

mod lifecycle;
mod list_and_diff;
mod resources;
mod strays;
mod tools;

use std::path::Path;

use session_test::prelude::*;
use session_test_examples::pty::{self, Connection};

/// A client that has started a session in `cwd`.
async fn started(cwd: &Path) -> anyhow::Result<Connection> {
    let mut client = Connection::default();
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
async fn runs_a_command(project: ProjectDir) -> anyhow::Result<()> {
    let terminals = pty::Manager::global();
    let id = terminals.open(&project).await?;
    terminals.write(&id, "echo done > out.txt\n")?;
    wait_for_file(project.join("out.txt"))
        .containing("done")
        .await?;
    assert_eq!(terminals.ids(), [id]);
    Ok(())
}
