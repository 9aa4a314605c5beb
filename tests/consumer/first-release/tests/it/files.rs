//! `ProjectDir`, and the waits.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use session_test::condition::{
    Condition, Containing, Content, Entries, Exists, Json, Matching, Removed, Until, UntilAsync,
};
use session_test::prelude::*;
use session_test::{Wait, WaitError};

use crate::support::TestResult;

#[session_test]
fn files_are_written_copied_and_edited(project: ProjectDir) -> TestResult {
    let old: ProjectDir = project.child("old");
    let notes: PathBuf = old.write("deep/notes", b"text");
    assert_eq!(notes, old.join("deep/notes"));
    let ports: PathBuf = old.write_json::<[u16]>("ports.json", &[80, 81]);
    assert!(ports.is_file());

    let copy: PathBuf = project.copy_from(&old, "new");
    assert_eq!(copy, project.join("new"));
    assert_eq!(project.read("new/deep/notes"), "text");
    project.edit_json("new/ports.json", "/1", 443);
    assert_eq!(
        project.read_json::<Value>("new/ports.json"),
        json!([80, 443])
    );

    old.set_mtime("deep/notes", UNIX_EPOCH);
    assert_eq!(notes.metadata()?.modified()?, UNIX_EPOCH);
    Ok(())
}

#[session_test]
fn a_script_runs_in_the_project(project: ProjectDir) -> TestResult {
    let script: PathBuf = project.write_executable("job", "#!/bin/sh\necho done > out");
    assert!(project.command(script).status()?.success());
    assert_eq!(project.read("out"), "done\n");
    Ok(())
}

#[session_test]
async fn waits_follow_a_file(project: ProjectDir, scope: Scope) -> TestResult {
    let path = project.join("later/log");
    let exists: Wait<Exists> = wait_for_file(&path);
    scope.spawn(async move { project.write("later/log", "all done") });
    exists.await?;

    let text: Wait<Content<Containing>> = wait_for_file(&path).containing("done");
    assert_eq!(text.max_size(100).await?, "all done");
    let bytes: Wait<Content<Matching<_>>> = wait_for_file(&path).matching(|bytes| bytes.len() == 8);
    assert_eq!(bytes.await?, b"all done");

    let removed: Wait<Removed> = wait_for_removal(&path);
    scope.spawn(async move { fs::remove_file(path).unwrap() });
    Ok(removed.await?)
}

#[session_test]
async fn waits_parse_json(project: ProjectDir) -> TestResult {
    let path = project.write("rows.json", "[1, 2]");
    let value: Wait<Content<Json>> = wait_for_json(&path);
    assert_eq!(value.matching(|value| value[0] == 1).await?, json!([1, 2]));
    let typed: Wait<Content<Json<Vec<u8>>>> = wait_for_json(&path).typed::<Vec<u8>>();
    assert_eq!(
        typed.matching(|rows| rows.len() == 2).max_size(100).await?,
        [1, 2]
    );
    Ok(())
}

#[session_test]
async fn waits_count_entries(project: ProjectDir) -> TestResult {
    let paths = [project.write("a", ""), project.write("b", "")];
    let all: Wait<Entries> = wait_for_entries(&project, 1);
    assert_eq!(all.await?, paths);
    let some = wait_for_entries(&project, 1).matching(|path| path.ends_with("b"));
    assert_eq!(some.exactly().await?, paths[1..]);
    Ok(())
}

#[session_test]
async fn waits_poll_a_closure() -> TestResult {
    let mut answers = [None, Some(7)].into_iter();
    let plain: Wait<Until<_>> = wait_until("an answer", || answers.next().flatten());
    assert_eq!(plain.await?, 7);
    let future: Wait<UntilAsync<_, _>> = wait_until_async("an answer", || async { Some(8) });
    assert_eq!(future.await?, 8);
    Ok(())
}

#[session_test(start_paused = true)]
async fn a_wait_advances_a_paused_clock(scope: Scope) -> TestResult {
    let timer = scope.spawn(tokio::time::sleep(Duration::from_secs(1000)));
    let wait = wait_until("the timer", || timer.is_finished());
    Ok(wait.advancing(Duration::from_secs(500)).await?)
}

#[session_test]
fn a_failed_wait_says_whether_it_timed_out(project: ProjectDir) {
    fn briefly<C: Condition>(wait: Wait<C>) -> Result<C::Output, WaitError> {
        wait.timeout(Duration::from_millis(1)).blocking()
    }

    let error = briefly(wait_for_file(project.join("absent"))).unwrap_err();
    assert!(error.is_timeout());
    assert!(error.to_string().contains("absent"));

    let large = wait_for_file(project.write("large", "too long")).containing("long");
    assert!(!large.max_size(2).blocking().unwrap_err().is_timeout());
}
