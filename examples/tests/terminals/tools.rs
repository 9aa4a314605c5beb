//! The handlers that work on a running session: write, read and resize.

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::pty::{Connection, Error, Size};

use crate::{ending, read_until, started};

#[session_test]
async fn read_gives_what_a_command_printed(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("echo answer=$((6 * 7))\n")?;
    read_until(&client, "answer=42\r\n").await?;
    Ok(())
}

#[session_test]
async fn read_gives_standard_error_too(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("echo warning-$((1 + 1)) >&2\n")?;
    read_until(&client, "warning-2").await?;
    Ok(())
}

#[session_test]
async fn read_gives_nothing_twice(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("echo line-$((1))\n")?;
    read_until(&client, "line-1").await?;
    client.write("echo line-$((2))\n")?;
    assert!(!read_until(&client, "line-2").await?.contains("line-1"));
    Ok(())
}

#[session_test]
async fn long_output_arrives_whole_and_in_order(project: ProjectDir) -> Result<()> {
    let text: String = (0..2000).map(|n| format!("{n} żółć 日本語 🦀\n")).collect();
    project.write("long.txt", &text);
    let client = started(&project).await?;
    client.write("cat long.txt; echo end-$?\n")?;
    assert!(
        read_until(&client, "end-0")
            .await?
            .replace('\r', "")
            .contains(&text)
    );
    Ok(())
}

#[session_test]
async fn last_words_can_be_read_after_the_shell_exits(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("echo bye-$((2 + 2)); exit\n")?;
    ending(&client).await?;
    read_until(&client, "bye-4").await?;
    Ok(())
}

#[session_test]
async fn a_line_can_be_written_in_pieces(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    for piece in ["ec", "ho $((20", " + 3))skidoo", "\n"] {
        client.write(piece)?;
    }
    read_until(&client, "23skidoo").await?;
    Ok(())
}

#[session_test]
async fn the_shell_keeps_its_state_between_writes(project: ProjectDir) -> Result<()> {
    let docs = project.child("docs");
    let client = started(&project).await?;
    client.write("cd docs; title=Manual\n")?;
    client.write("echo $title > title.txt\n")?;
    wait_for_file(docs.join("title.txt"))
        .containing("Manual")
        .await?;
    Ok(())
}

#[session_test]
async fn sessions_share_no_variables(project: ProjectDir) -> Result<()> {
    let first = started(&project).await?;
    let second = started(&project).await?;
    first.write("export flavour=mint; echo is-$flavour\n")?;
    read_until(&first, "is-mint").await?;
    second.write("echo is-${flavour:-unset}\n")?;
    read_until(&second, "is-unset").await?;
    Ok(())
}

/// A client whose shell is running a filter, which has shown that it reads the terminal.
async fn filtering(project: &ProjectDir) -> Result<Connection> {
    let client = started(project).await?;
    client.write("sed y/abc/ABC/\nabc\n")?;
    read_until(&client, "ABC\r\n").await?;
    Ok(client)
}

#[session_test]
async fn control_d_ends_a_programs_input(project: ProjectDir) -> Result<()> {
    let client = filtering(&project).await?;
    client.write("\x04echo status=$?\n")?;
    read_until(&client, "status=0").await?;
    Ok(())
}

#[session_test]
async fn control_c_stops_the_program_but_not_the_shell(project: ProjectDir) -> Result<()> {
    let client = filtering(&project).await?;
    client.write("\x03")?;
    read_until(&client, "\n$ ").await?;
    client.write("echo status=$?\n")?;
    read_until(&client, "status=130").await?;
    Ok(())
}

#[session_test]
async fn writing_to_an_exited_shell_is_an_error(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.write("exit\n")?;
    ending(&client).await?;
    assert!(matches!(client.write("true\n"), Err(Error::Exited)));
    Ok(())
}

#[session_test]
async fn programs_see_a_resize(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    client.resize(Size {
        rows: 50,
        cols: 132,
    })?;
    client.write("stty size\n")?;
    read_until(&client, "50 132").await?;
    Ok(())
}

#[session_test]
async fn a_resize_leaves_other_sessions_alone(project: ProjectDir) -> Result<()> {
    let resized = started(&project).await?;
    let other = started(&project).await?;
    resized.resize(Size { rows: 10, cols: 40 })?;
    other.write("stty size\n")?;
    read_until(&other, "24 80").await?;
    Ok(())
}

#[session_test]
async fn an_empty_size_is_refused(project: ProjectDir) -> Result<()> {
    let client = started(&project).await?;
    for (rows, cols) in [(0, 80), (24, 0)] {
        assert!(matches!(
            client.resize(Size { rows, cols }),
            Err(Error::EmptySize)
        ));
    }
    Ok(())
}

#[session_test]
async fn every_tool_needs_a_bound_session() {
    let mut client = Connection::default();
    assert!(matches!(client.write("true\n"), Err(Error::Unbound)));
    assert!(matches!(client.read(), Err(Error::Unbound)));
    assert!(matches!(
        client.resize(Size { rows: 1, cols: 1 }),
        Err(Error::Unbound)
    ));
    assert!(matches!(client.kill().await, Err(Error::Unbound)));
}
