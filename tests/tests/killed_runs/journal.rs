//! The journal on disk: its format, damage to it, and a disk that is full.

use std::fs;
use std::hash::Hasher;
use std::path::PathBuf;
use std::process::Command;

use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has, tree};

use crate::files::{
    CLOSES, Files, PASSWORD, abandon, journals, next_run, next_run_with, plant, url,
};
use crate::sys;

/// The journal that a killed run left with the sessions a, b and c, after `edit`.
fn edited(sandbox: &Sandbox, edit: impl FnOnce(String) -> Vec<u8>) -> PathBuf {
    abandon(sandbox, "a b c");
    let path = journals(sandbox).pop().unwrap();
    fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
    path
}

#[test]
#[expect(
    deprecated,
    reason = "the format is defined by SipHash-2-4, which only this hasher promises"
)]
fn is_written_as_documented() {
    let hash = |parts: &[&str]| {
        let mut hasher = std::hash::SipHasher::new_with_keys(0, 0);
        for part in parts {
            hasher.write(part.as_bytes());
            hasher.write(&[0xFF]);
        }
        format!("{:016x}", hasher.finish())
    };
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a");

    let declaration = [
        "session-test-tests",
        "tests/tests/killed_runs/../support/files.rs",
        "files",
        "Files",
    ];
    let path = journals(&sandbox).pop().unwrap();
    let key = hash(&[&url()]) + &hash(&declaration);
    assert_eq!(
        path.parent().unwrap(),
        sandbox.state().join("journals").join(&key)
    );
    let expected = format!(
        "session-test journal 1 Files\n{} [0,\"a\"]\n",
        hash(&[&key, "[0,\"a\"]"])
    );
    assert_eq!(fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn a_torn_one_gives_its_whole_entries() {
    let sandbox = Sandbox::new();
    let path = edited(&sandbox, |text| text.as_bytes()[..text.len() - 3].into());
    let said = next_run(&sandbox).stderr;
    assert_has(&said, "is damaged: 1 line cannot be read");
    assert_eq!(sandbox.sessions(), ["c"]);
    let damaged = path.with_extension("damaged");
    assert_has(&said, damaged.file_name().unwrap().to_str().unwrap());
    assert!(damaged.exists());
    assert_eq!(next_run(&sandbox).stderr, "");
}

#[test]
fn damage_that_names_another_session_closes_nothing_wrongly() {
    let sandbox = Sandbox::new();
    plant(&sandbox, "x");
    edited(&sandbox, |text| {
        [b"\xff\0", text.replace("\"b\"", "\"x\"").as_bytes()].concat()
    });
    assert_has(
        &next_run(&sandbox).stderr,
        "is damaged: 2 lines cannot be read",
    );
    assert_eq!(sandbox.sessions(), ["b", "x"]);
}

#[test]
fn a_newer_one_is_used_as_far_as_it_reads_and_kept() {
    let sandbox = Sandbox::new();
    let path = edited(&sandbox, |text| {
        (text.replace("journal 1", "journal 2") + "a new kind of line\n").into()
    });
    assert_has(
        &next_run(&sandbox).stderr,
        "has the newer format 2; upgrade session-test",
    );
    assert_eq!(sandbox.sessions(), [""; 0]);
    assert_has(fs::read_to_string(path).unwrap(), "a new kind of line");
}

#[test]
fn what_is_not_a_plain_file_is_never_opened() {
    let sandbox = Sandbox::new();
    let path = edited(&sandbox, String::into_bytes);
    let precious = sandbox.root().join("precious");
    fs::write(&precious, "precious").unwrap();
    std::os::unix::fs::symlink(&precious, path.with_file_name("link.journal")).unwrap();
    let fifos = [
        path.with_file_name("fifo.journal"),
        sandbox.state().join("fifo.run"),
    ];
    let status = Command::new("mkfifo").args(fifos).status().unwrap();
    assert!(status.success());

    assert_has(&next_run(&sandbox).stderr, "closed 3 sessions");
    assert_eq!(fs::read_to_string(precious).unwrap(), "precious");
}

#[session_test]
#[ignore = "a subject"]
fn fills_the_disk(files: Files) {
    files.create_as("fits").unwrap();
    sys::limit_file_size(65);
    let _ = files.create_as("does-not-fit");
}

#[test]
fn a_full_disk_fails_the_test_and_leaks_nothing() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["journal::fills_the_disk"]);
    let report = outcome.failure();
    assert_has(report, ".journal: File too large");
    assert_has(report, "set SESSION_TEST_STATE_DIR");
    assert_has(report, "\"does-not-fit\"");
    assert_eq!(sandbox.sessions(), [""; 0]);
    assert_eq!(next_run(&sandbox).stderr, "");
}

#[session_test]
#[ignore = "a subject"]
async fn starts_on_a_full_disk(scope: Scope) {
    sys::limit_file_size(5);
    assert!(scope.fixture::<ProjectDir>().await.is_err());
    scope.fixture::<Files>().await.unwrap();
}

#[test]
fn a_disk_that_is_full_from_the_start_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["journal::starts_on_a_full_disk"]);
    assert_has(
        outcome.failure(),
        "make that place writable with room to spare",
    );
    next_run(&sandbox);
    let left: Vec<_> = tree(&sandbox.state())
        .into_iter()
        .filter(|path| path.extension().is_some())
        .collect();
    assert_eq!(left, [""; 0].map(PathBuf::from));
}

#[test]
fn the_external_key_is_neither_stored_nor_printed() {
    let sandbox = Sandbox::new();
    let run = crate::files::holder(&sandbox, "a");
    for path in tree(&sandbox.state()) {
        let contents = fs::read_to_string(&path).unwrap_or_default();
        assert!(!format!("{} {contents}", path.display()).contains(PASSWORD));
    }
    drop(run);
    let failed_sweep = next_run_with(&sandbox, CLOSES, "fail");
    assert_has(&failed_sweep.stderr, "<external> is busy");

    let store = sandbox.sessions_dir();
    fs::remove_dir_all(&store).unwrap();
    fs::write(&store, "").unwrap();
    let failed_start = sandbox.run(&["files::starts"]);
    assert_has(failed_start.failure(), "no way to <external>");
    assert!(!format!("{failed_sweep}{failed_start}").contains(PASSWORD));
}
