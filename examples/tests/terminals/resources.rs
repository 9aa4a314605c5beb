//! The handlers that only look: list and status.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::try_join_all;
use session_test::prelude::*;
use session_test_examples::pty::{Connection, Size, State};

use crate::{ending, started};

#[session_test]
fn the_list_starts_empty() {
    assert!(Connection::default().list().is_empty());
}

#[session_test]
async fn the_list_covers_every_connection_oldest_first(project: ProjectDir) -> Result<()> {
    let older = started(&project).await?;
    let newer = started(&project).await?;
    assert_eq!(
        Connection::default().list(),
        [older.session()?, newer.session()?]
    );
    Ok(())
}

#[session_test(flavor = "multi_thread", worker_threads = 2)]
async fn sessions_started_at_once_are_all_listed(project: ProjectDir) -> Result<()> {
    let starts = (0..6).map(|_| {
        let (mut client, project) = (Connection::default(), project.clone());
        tokio::spawn(async move { client.start(&project).await })
    });
    let ids: BTreeSet<_> = try_join_all(starts)
        .await?
        .into_iter()
        .collect::<Result<_, _>>()?;
    assert_eq!(ids.len(), 6);
    assert_eq!(BTreeSet::from_iter(Connection::default().list()), ids);
    Ok(())
}

#[session_test]
async fn an_exited_shell_is_listed_until_it_is_killed(project: ProjectDir) -> Result<()> {
    let mut client = started(&project).await?;
    client.write("exit\n")?;
    ending(&client).await?;
    assert_eq!(client.list(), [client.session()?]);
    client.kill().await?;
    assert!(client.list().is_empty());
    Ok(())
}

#[session_test]
async fn status_describes_a_fresh_session(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    let status = client.status(client.session()?)?;
    assert_eq!(status.state, State::Running);
    assert_eq!(status.size, Size { rows: 24, cols: 80 });
    assert_eq!(status.cwd, *project);
    Ok(())
}

#[session_test]
async fn status_gives_the_shells_own_pid(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("echo $$ > pid\n")?;
    let pid = wait_for_file(project.join("pid")).containing("\n").await?;
    assert_eq!(
        client.status(client.session()?)?.pid,
        pid.trim().parse::<u32>()?
    );
    Ok(())
}

#[session_test]
async fn status_follows_a_resize(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    let size = Size {
        rows: 30,
        cols: 100,
    };
    client.resize(size)?;
    assert_eq!(client.status(client.session()?)?.size, size);
    Ok(())
}

#[session_test]
async fn status_gives_the_exit_code(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("exit 7\n")?;
    assert_eq!(ending(&client).await?, State::Exited(7));
    Ok(())
}

#[session_test]
async fn status_tells_a_signal_from_an_exit(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("kill -KILL $$\n")?;
    assert_eq!(ending(&client).await?, State::Killed);
    Ok(())
}

#[session_test]
fn status_names_an_unknown_session() {
    let error = Connection::default().status("unknown").unwrap_err();
    assert_eq!(error.to_string(), "Session not found: unknown");
}
