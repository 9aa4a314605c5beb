//! Lines of a log, and records of a JSON Lines file.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all};

use super::{BRIEF, begun};

fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap();
    file.write_all(bytes.as_ref()).unwrap();
}

#[session_test]
async fn a_line_counts_once_it_is_whole_however_it_was_saved(project: ProjectDir) -> Result<()> {
    let text = "\u{feff}ready on 1\r\n\r\n\u{1b}[32mready\u{1b}[0m on\t日本\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [("utf8", text.as_bytes().to_vec()), ("utf16", utf16)] {
        let path = project.join(name);
        let mut wait = wait_for_line(&path, "ready on").nth(2);
        for byte in bytes {
            wait = begun(wait);
            append(&path, [byte]);
        }
        assert_eq!(wait.await?, "ready on\t日本");
        assert_eq!(wait_for_line(&path, "ready").await?, "ready on 1");
    }
    Ok(())
}

#[session_test]
async fn it_follows_rotation_and_truncation(project: ProjectDir) -> Result<()> {
    let [log, old] = [project.write("log", "hit 1\n"), project.join("log.1")];
    let mut wait = begun(wait_for_line(&log, "hit").nth(7));

    append(&log, "hit 2\n");
    fs::rename(&log, &old)?;
    wait = begun(wait);
    append(&log, "hit 3\n");
    wait = begun(wait);
    append(&old, "hit 4, from a writer that has not reopened it\n");
    wait = begun(wait);
    fs::write(&log, "hit\n")?;
    wait = begun(wait);
    // It has grown past the reader's place before that looks again.
    fs::write(&log, "a hit 6\na hit 7\na hit 8\n")?;
    assert_eq!(wait.await?, "a hit 7");
    Ok(())
}

#[session_test]
async fn a_timeout_shows_the_last_lines_and_an_unfinished_one(project: ProjectDir) {
    let path = project.write("log", "first\n2\n3\n4\n5\nready\nready on 40");
    let error = wait_for_line(path, "ready")
        .nth(2)
        .timeout(BRIEF)
        .await
        .unwrap_err();
    assert_has_all(
        &error,
        &[
            "only 1 of 2",
            "6 whole lines",
            "\n  5\n",
            "without a line end: ready on 40",
        ],
    );
    assert!(error.is_timeout() && !error.to_string().contains("first\n"));
}

#[session_test]
async fn a_line_past_the_limit_is_named(project: ProjectDir) {
    for end in ["", "\n"] {
        let path = project.write("log", format!("short\n\n{}{end}", "x".repeat(101)));
        let error = wait_for_line(path, "y").max_size(100).await.unwrap_err();
        assert_has_all(
            &error,
            &["line 3 is longer than the limit of 100 bytes", "max_size"],
        );
    }
}

#[derive(Debug, Deserialize, PartialEq)]
struct Closed {
    code: u8,
}

#[session_test]
async fn a_record_is_whole_and_of_the_type(project: ProjectDir) -> Result<()> {
    let path = project.join("2026/12/31/transcript.jsonl");
    let mut wait = begun(
        wait_for_json_line(&path)
            .nth(2)
            .typed::<Closed>()
            .matching(|closed| closed.code > 0),
    );
    fs::create_dir_all(path.parent().unwrap())?;
    for piece in [
        "{\"type\":\"open\"}\n\n",
        "{\"code\":0}\n{\"code\":1}",
        "\r\n{\"a\":{}",
        ",\"code\":2",
        "5}",
    ] {
        wait = begun(wait);
        append(&path, piece);
    }
    assert_eq!(wait.await?, Closed { code: 25 });
    assert_eq!(wait_for_json_line(&path).await?["type"], "open");

    let as_one_document = wait_for_json(&path).timeout(BRIEF).await;
    assert_has(as_one_document.unwrap_err(), "use `wait_for_json_line`");
    let other_type = wait_for_json_line(&path)
        .typed::<Vec<u8>>()
        .timeout(BRIEF)
        .await;
    assert_has(other_type.unwrap_err(), "line 5 is not of the type");
    Ok(())
}

#[session_test]
async fn a_record_that_is_not_json_fails_at_once_and_is_named(project: ProjectDir) {
    let flawed: [(&[u8], _); 2] = [
        (b"{\"code\":\"x\",}", "is not JSON"),
        (b"\"Gr\xf6\xdfe\"", "is not UTF-8"),
    ];
    for (line, cause) in flawed {
        let path = project.write("t.jsonl", [b"{}\n\n", line, b"\n{\"code\":1}\n"].concat());
        let error = wait_for_json_line(path)
            .typed::<Closed>()
            .await
            .unwrap_err();
        assert_has(&error, &format!("line 3 {cause}"));
        assert!(!error.is_timeout());
    }
}

#[session_test]
async fn entries_are_found_at_any_depth(project: ProjectDir) -> Result<()> {
    let is_session = |path: &Path| path.extension() == Some("jsonl".as_ref());
    let wait = begun(
        wait_for_entries(&project, 2)
            .recursive()
            .matching(is_session),
    );
    std::os::unix::fs::symlink(&project, project.join("loop"))?;
    let saved = ["2026/12/31/a.jsonl", "2027/01/01/b.jsonl"].map(|name| project.write(name, ""));
    assert_eq!(wait.await?, saved);

    let third = wait_for_entries(&project, 3)
        .matching(is_session)
        .recursive();
    assert_has(
        third.timeout(BRIEF).await.unwrap_err(),
        "2027/01/01/b.jsonl",
    );
    Ok(())
}
