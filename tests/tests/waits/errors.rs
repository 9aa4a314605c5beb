//! What a wait says when it fails.

use std::future;
use std::os::unix::fs::symlink;
use std::time::Duration;

use session_test::prelude::*;
use session_test_tests::subject::outside;
use session_test_tests::{Sandbox, assert_has, assert_has_all, make_fifo};

use super::{AMPLE, BRIEF};

#[session_test]
async fn a_timeout_names_the_path_the_caller_and_the_nearest_directory(project: ProjectDir) {
    project.write("out/reslt.txt", "");
    let out = project.join("out");
    let path = project.join("out/deep/result.txt");
    let line = line!() + 1;
    let wait = wait_for_file(&path);
    let error = wait.timeout(BRIEF).await.unwrap_err();

    assert!(error.is_timeout());
    assert_eq!(format!("{error:?}"), error.to_string());
    let nearest = format!("{}, which holds reslt.txt", out.display());
    assert_has_all(
        error,
        &[
            "timed out after",
            path.to_str().unwrap(),
            &format!("{}:{line}:", file!()),
            &nearest,
        ],
    );
}

#[session_test]
async fn a_timeout_shows_the_size_and_a_safe_tail(project: ProjectDir) {
    let path = project.write("log", "x".repeat(100_000) + "\u{1b}[31mfailed\n");
    let error = wait_for_file(path)
        .containing("done")
        .timeout(BRIEF)
        .await
        .unwrap_err()
        .to_string();
    assert_has_all(
        &error,
        &[
            "to contain \"done\"",
            "100012 bytes",
            r"xx\u{1b}[31mfailed\n`",
        ],
    );
    assert!(error.len() < 1_000, "{error}");
}

#[session_test]
async fn a_timeout_bounds_a_long_listing(project: ProjectDir) {
    for number in 0..50 {
        project.write(format!("{number:02}"), "");
    }
    let error = wait_for_entries(&project, 51)
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(
        error,
        &[
            "at least 51",
            "50 in the directory",
            "00, 01",
            "and 38 more",
        ],
    );
}

#[session_test]
async fn a_timeout_says_what_is_still_there(project: ProjectDir) {
    let error = wait_for_removal(project.write("lock", "1234"))
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(error, &["lock to be removed", "a file of 4 bytes"]);
}

#[session_test]
async fn a_timeout_names_a_link_that_leads_nowhere(project: ProjectDir) {
    symlink("releases/2", project.join("current")).unwrap();
    let error = wait_for_file(project.join("current"))
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has(error, "a link to releases/2, which does not exist");
}

#[session_test]
async fn a_timeout_names_a_condition_and_a_check_that_hangs() {
    let error = wait_until("the queue to drain", || false)
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(error, &["the queue to drain", "did not hold"]);
    let error = wait_until_async("a reply", future::pending::<bool>)
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(error, &["a reply", "a check had not finished"]);
}

#[session_test]
async fn a_timeout_does_not_blame_a_check_that_has_answered_before() {
    let mut is_first = true;
    let check = || {
        let answers = std::mem::take(&mut is_first);
        async move { !answers && future::pending().await }
    };
    let error = wait_until_async("a reply", check).timeout(BRIEF).await;
    assert_has_all(error.unwrap_err(), &["did not hold"]);
}

#[test]
fn the_shortest_and_longest_timeouts_both_look() {
    wait_until("yes", || true)
        .timeout(Duration::ZERO)
        .blocking()
        .unwrap();
    assert!(
        wait_until("no", || false)
            .timeout(Duration::ZERO)
            .blocking()
            .unwrap_err()
            .is_timeout()
    );
    let mut answers = [false, true].into_iter();
    wait_until("yes", || answers.next().unwrap())
        .timeout(Duration::MAX)
        .blocking()
        .unwrap();
}

#[session_test]
fn what_cannot_heal_fails_at_once(project: ProjectDir) {
    make_fifo(&project.join("pipe"));
    symlink("loop", project.join("loop")).unwrap();
    project.write("file", "");
    for (path, cause) in [
        (project.to_path_buf(), "is a directory"),
        (project.join("pipe"), "FIFO"),
        (project.join("loop"), "symbolic links"),
        (project.join("file/below"), "Not a directory"),
        (project.join("nul\0"), "NUL"),
        ("".into(), "the path is empty"),
    ] {
        let error = wait_for_file(path)
            .containing("x")
            .timeout(AMPLE)
            .blocking()
            .unwrap_err();
        assert!(!error.is_timeout(), "{error}");
        assert_has_all(error, &[cause, file!()]);
    }
}

#[session_test]
fn the_size_limit_is_stated_and_adjustable(project: ProjectDir) {
    let path = project.write("big", "12345");
    let error = wait_for_file(&path)
        .containing("1")
        .max_size(4)
        .blocking()
        .unwrap_err();
    assert_has_all(error, &["limit of 4 bytes", ".max_size("]);
    assert_eq!(
        wait_for_file(&path)
            .containing("1")
            .max_size(5)
            .blocking()
            .unwrap(),
        "12345"
    );

    std::fs::File::create(&path)
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert_has(
        wait_for_json(&path).blocking().unwrap_err(),
        "limit of 16777216 bytes",
    );
}

#[session_test(timeout = "1s")]
#[ignore = "a subject"]
async fn outwaits_its_test() {
    let _ = wait_for_file(outside().join("never.txt"))
        .timeout(AMPLE)
        .await;
}

#[test]
fn a_test_that_times_out_says_what_it_was_waiting_for() {
    let test = "errors::outwaits_its_test";
    assert_has_all(
        Sandbox::new().run(&[test]).failure(),
        &["timed out", "never.txt to exist", file!()],
    );
}
