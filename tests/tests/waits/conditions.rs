//! What each wait waits for, and what it returns.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use session_test::prelude::*;
use session_test_tests::make_fifo;

use super::begun;

#[session_test]
async fn a_file_may_appear_under_parents_that_do_not_exist_yet(project: ProjectDir) -> Result<()> {
    let mut wait = begun(wait_for_file(project.join("a/b/c.txt")));
    for dir in ["a", "a/b"] {
        project.child(dir);
        wait = begun(wait);
    }
    project.write("a/b/c.txt", "");
    Ok(wait.await?)
}

#[session_test]
async fn content_written_in_pieces_is_given_once_it_matches(project: ProjectDir) -> Result<()> {
    let path = project.join("log");
    let mut file = File::create(&path)?;
    let mut wait = begun(wait_for_file(&path).containing("完了"));
    for byte in "状態: 完了".bytes() {
        wait = begun(wait);
        file.write_all(&[byte])?;
    }
    file.write_all(&"次".as_bytes()[..2])?;
    assert_eq!(wait.await?, "状態: 完了");
    Ok(())
}

#[session_test]
async fn text_is_found_among_bytes_that_are_not_utf8(project: ProjectDir) -> Result<()> {
    assert_eq!(
        wait_for_file(project.write("log", b"\xff done"))
            .containing("done")
            .await?,
        "\u{fffd} done"
    );
    Ok(())
}

#[session_test]
async fn the_bytes_given_are_those_that_matched(project: ProjectDir) -> Result<()> {
    let path = project.write("state", [1, 2]);
    let overwrite_once_matched = |bytes: &[u8]| bytes == [1, 2] && fs::write(&path, [9]).is_ok();
    assert_eq!(
        wait_for_file(&path)
            .matching(overwrite_once_matched)
            .await?,
        [1, 2]
    );
    Ok(())
}

#[session_test]
async fn two_writes_may_share_a_size_and_an_mtime(project: ProjectDir) -> Result<()> {
    let save = |text| {
        project.write("state", text);
        project.set_mtime("state", UNIX_EPOCH + Duration::from_secs(1_000));
    };
    save("old");
    let wait = begun(wait_for_file(project.join("state")).containing("new"));
    save("new");
    assert_eq!(wait.await?, "new");
    Ok(())
}

#[session_test]
async fn a_fifo_exists_without_being_opened(project: ProjectDir) -> Result<()> {
    let wait = begun(wait_for_file(project.join("pipe")));
    make_fifo(&project.join("pipe"));
    Ok(wait.await?)
}

#[session_test]
async fn a_broken_link_is_neither_there_nor_removed(project: ProjectDir) -> Result<()> {
    let link = project.join("link");
    symlink("nowhere", &link)?;
    drop(begun(wait_for_file(&link)));
    let removal = begun(wait_for_removal(&link));
    fs::remove_file(link)?;
    Ok(removal.await?)
}

#[session_test]
async fn a_file_is_removed_when_a_file_replaces_its_parent(project: ProjectDir) -> Result<()> {
    let wait = begun(wait_for_removal(project.write("dir/file", "")));
    fs::remove_dir_all(project.join("dir"))?;
    project.write("dir", "");
    Ok(wait.await?)
}

#[session_test]
async fn only_matching_entries_count_and_they_come_sorted(project: ProjectDir) -> Result<()> {
    let is_json = |path: &Path| path.extension() == Some("json".as_ref());
    let wait = begun(wait_for_entries(project.join("saved"), 2).matching(is_json));
    let b = project.write("saved/b.json", "");
    project.write("saved/a.tmp", "");
    let wait = begun(wait);
    let a = project.write("saved/a.json", "");
    assert_eq!(wait.await?, [a, b]);
    Ok(())
}

#[session_test]
async fn an_exact_count_waits_for_a_directory_to_drain(project: ProjectDir) -> Result<()> {
    let a = project.write("a", "");
    let b = project.write("b", "");
    assert_eq!(wait_for_entries(&project, 1).await?.len(), 2);
    let wait = begun(wait_for_entries(&project, 1).exactly());
    fs::remove_file(a)?;
    assert_eq!(wait.await?, [b]);
    Ok(())
}

#[test]
fn a_closure_is_asked_until_it_answers_with_no_runtime_at_all() -> Result<()> {
    let mut answers = [None, None, Some("third"), Some("fourth")].into_iter();
    assert_eq!(
        wait_until("an answer", || answers.next()?).blocking()?,
        "third"
    );
    let mut answers = [false, true, false].into_iter();
    wait_until("a yes", || answers.next().unwrap()).blocking()?;
    assert_eq!(answers.len(), 1);
    Ok(())
}

#[tokio::test]
async fn an_async_check_runs_to_its_end_each_time() -> Result<()> {
    let mut round = 0;
    let check = || {
        round += 1;
        async move {
            tokio::task::yield_now().await;
            if round == 3 { Some(round) } else { None }
        }
    };
    assert_eq!(wait_until_async("the third round", check).await?, 3);
    Ok(())
}

#[session_test(flavor = "multi_thread")]
async fn waits_move_between_threads(project: ProjectDir) -> Result<()> {
    let path = project.join("state.json");
    let exists = tokio::spawn(begun(wait_for_file(&path)));
    let text = tokio::spawn(begun(wait_for_file(&path).containing("7")));
    let value = tokio::spawn(begun(wait_for_json(&path).typed::<[u8; 1]>()));
    let entries = tokio::spawn(begun(wait_for_entries(&project, 1)));
    let condition = tokio::spawn(wait_until_async("nothing", || async { true }));
    project.write("state.json", "[7]");

    exists.await??;
    assert_eq!(text.await??, "[7]");
    assert_eq!(value.await??, [7]);
    assert_eq!(entries.await??, [path]);
    condition.await??;
    Ok(())
}
