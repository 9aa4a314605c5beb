//! The state directory is private, or refused.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use session_test_tests::{Sandbox, assert_has, tree};

use crate::files::{holder, next_run};

#[track_caller]
fn assert_refused(sandbox: &Sandbox, state: &Path, reason: &str) {
    let outcome = sandbox
        .launch(&["files::holds"])
        .env("SUBJECT_IDS", "a")
        .env("SESSION_TEST_STATE_DIR", state)
        .run();
    assert_has(outcome.failure(), reason);
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[test]
fn all_of_it_is_private() {
    let sandbox = Sandbox::new();
    let _run = holder(&sandbox, "a");
    for path in tree(&sandbox.state()).iter().chain([&sandbox.state()]) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_link_in_its_place_is_refused() {
    let sandbox = Sandbox::new();
    let target = sandbox.root().join("target");
    fs::create_dir(&target).unwrap();
    symlink(&target, sandbox.state()).unwrap();
    for spelling in [
        sandbox.state(),
        sandbox.state().join(""),
        sandbox.state().join("."),
    ] {
        assert_refused(&sandbox, &spelling, "is a symbolic link");
    }
    assert!(tree(&target).is_empty());
}

#[test]
fn a_link_inside_it_is_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.state()).unwrap();
    symlink(sandbox.outside(), sandbox.state().join("journals")).unwrap();
    fs::set_permissions(sandbox.state(), Permissions::from_mode(0o700)).unwrap();
    assert_refused(
        &sandbox,
        &sandbox.state(),
        "journals, which is a symbolic link",
    );
}

#[test]
fn a_file_in_its_place_is_refused() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.state(), "").unwrap();
    assert_refused(&sandbox, &sandbox.state(), "is not a directory");
}

#[test]
fn one_that_others_can_write_is_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.state()).unwrap();
    fs::set_permissions(sandbox.state(), Permissions::from_mode(0o777)).unwrap();
    assert_refused(&sandbox, &sandbox.state(), "can be written by other users");
}

/// Only root can give a directory away, and only others are kept out of a read-only one.
#[test]
fn one_that_is_another_users_or_read_only_is_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.state()).unwrap();
    fs::set_permissions(sandbox.state(), Permissions::from_mode(0o500)).unwrap();
    let reason = match chown(
        sandbox.state(),
        Some(sandbox.state().metadata().unwrap().uid() + 1),
        None,
    ) {
        Ok(()) => "belongs to another user",
        Err(_) => "make that place writable",
    };
    assert_refused(&sandbox, &sandbox.state(), reason);
}

#[test]
fn a_relative_path_is_refused() {
    assert_refused(
        &Sandbox::new(),
        Path::new("state"),
        "it must be an absolute path",
    );
}

#[test]
fn a_missing_parent_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    assert_refused(
        &sandbox,
        &sandbox.state().join("below"),
        "create the directory above it",
    );
}

#[test]
fn what_only_looks_like_a_runs_is_left_alone() {
    let sandbox = Sandbox::new();
    next_run(&sandbox);
    let record = sandbox.state().join("job.run");
    let dir = sandbox.state().join("job");
    fs::write(&record, "").unwrap();
    fs::create_dir(&dir).unwrap();
    next_run(&sandbox);
    assert!(record.exists());
    assert!(dir.exists());
}

#[test]
fn a_queue_that_cannot_be_read_is_not_taken_for_empty() {
    let outcome = Sandbox::new()
        .launch(&["queueing::locks"])
        .deny_syscall(libc::SYS_getdents64, libc::EIO)
        .run();
    assert_has(outcome.failure(), "queue: Input/output error");
}

#[session_test::session_test(isolate, lock = "state")]
#[ignore = "a subject"]
fn uses_all_of_it(files: crate::files::Files, project: session_test::ProjectDir) {
    files.create().unwrap();
    assert_eq!(project.to_str(), None);
}

#[test]
fn its_path_need_not_be_text() {
    let sandbox = Sandbox::new();
    let state = sandbox.root().join(OsStr::from_bytes(b"st\xFFte"));
    let launch = sandbox.launch(&["state::uses_all_of_it"]);
    launch
        .env("SESSION_TEST_STATE_DIR", state)
        .run()
        .passed()
        .left(&[]);
}
