//! The handlers that begin and end a binding: start, attach and kill.

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::pty::{Connection, Error};

use crate::{read_until, started};

#[session_test]
async fn the_shell_starts_in_the_given_directory(project: ProjectDir) -> Result<()> {
    let cwd = project.child("with a space");
    let client = started(&cwd).await?;
    client.write("pwd\n")?;
    read_until(&client, &format!("{}\r\n", cwd.display())).await?;
    Ok(())
}

#[session_test]
async fn the_shell_is_on_a_terminal(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("test -t 0 -a -t 1; echo status=$?\n")?;
    read_until(&client, "status=0").await?;
    Ok(())
}

#[session_test]
async fn a_missing_directory_starts_nothing(project: ProjectDir) {
    let mut client = Connection::default();
    let outcome = client.start(&project.join("missing")).await;
    assert!(matches!(outcome, Err(Error::NotADirectory(_))));
    assert!(matches!(client.session(), Err(Error::Unbound)));
    assert!(client.list().is_empty());
}

#[session_test]
async fn a_second_start_rebinds_and_keeps_the_first(project: ProjectDir) -> Result<()> {
    let mut client = Connection::default();
    let first = client.start(&project).await?;
    let second = client.start(&project).await?;
    assert_eq!(client.session()?, second);
    assert_eq!(client.list(), [first, second]);
    Ok(())
}

#[session_test]
async fn a_session_outlives_its_connection(project: ProjectDir) -> Result<()> {
    let gone = started(&project).await?;
    gone.write("note=kept\n")?;
    let id = gone.session()?.to_owned();
    drop(gone);

    let mut client = Connection::default();
    client.attach(&id)?;
    client.write("echo was-$note\n")?;
    read_until(&client, "was-kept").await?;
    Ok(())
}

#[session_test]
async fn a_failed_attach_keeps_the_binding(project: ProjectDir) -> Result<()> {
    let mut client = Connection::default();
    let id = client.start(&project).await?;
    assert!(matches!(client.attach("unknown"), Err(Error::NotFound(_))));
    assert_eq!(client.session()?, id);
    Ok(())
}

#[session_test]
async fn kill_ends_only_the_bound_session(project: ProjectDir) -> Result<()> {
    let mut killed = started(&project).await?;
    let spared = started(&project).await?;
    killed.kill().await?;
    assert!(matches!(killed.session(), Err(Error::Unbound)));
    assert_eq!(spared.list(), [spared.session()?]);
    Ok(())
}

#[session_test]
async fn a_kill_reaches_every_attached_connection(project: ProjectDir) -> Result<()> {
    let mut owner = started(&project).await?;
    let mut guest = Connection::default();
    guest.attach(owner.session()?)?;
    owner.kill().await?;
    assert!(matches!(guest.write("true\n"), Err(Error::NotFound(_))));
    Ok(())
}

#[session_test]
async fn the_id_of_a_killed_session_is_not_used_again(project: ProjectDir) -> Result<()> {
    let mut client = Connection::default();
    let first = client.start(&project).await?;
    client.kill().await?;
    assert_ne!(client.start(&project).await?, first);
    Ok(())
}

#[cfg(target_os = "linux")]
mod processes {
    use super::*;

    /// A zombie does not count: an orphan stays one until the system's first process reaps it.
    fn is_running(pid: u32) -> bool {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    }

    #[session_test]
    async fn kill_ends_a_shell_that_ignores_signals(project: ProjectDir) -> Result<()> {
        let mut client = started(&project).await?;
        client.write("trap '' HUP INT TERM; echo status=$?\n")?;
        read_until(&client, "status=0").await?;
        let shell = client.status(client.session()?)?.pid;
        assert!(is_running(shell));

        client.kill().await?;
        assert!(!is_running(shell));
        Ok(())
    }

    #[session_test]
    async fn kill_ends_background_jobs(project: ProjectDir) -> Result<()> {
        let mut client = started(&project).await?;
        client.write("tail -f /dev/null & echo $! > job\n")?;
        let job = wait_for_file(project.join("job"))
            .containing("\n")
            .await?
            .trim()
            .parse()?;
        assert!(is_running(job));

        client.kill().await?;
        wait_until("the job has ended", || !is_running(job)).await?;
        Ok(())
    }
}
