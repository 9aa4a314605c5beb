//! The processes of one run sweep once between them.

use std::fs;
use std::path::PathBuf;

use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, tree};

#[session_test]
#[ignore = "a subject"]
fn has_a_dir(project: ProjectDir) {
    log(project.display());
}

/// Returns the test's dir.
fn run_test(sandbox: &Sandbox, run: &str, keep: &str) -> PathBuf {
    let launch = sandbox.launch(&["sweeps::has_a_dir"]);
    launch
        .envs(&[("NEXTEST_RUN_ID", run), ("SESSION_TEST_KEEP", keep)])
        .run()
        .passed();
    sandbox.log().pop().unwrap().into()
}

#[test]
fn a_later_test_does_not_look_at_what_others_have_left() {
    let sandbox = Sandbox::new();
    let abandoned = run_test(&sandbox, "one", "always").with_file_name("abandoned");
    run_test(&sandbox, "one", "failed");
    fs::create_dir(&abandoned).unwrap();
    let before = tree(&sandbox.state());

    run_test(&sandbox, "one", "failed");
    assert_eq!(tree(&sandbox.state()), before);
    run_test(&sandbox, "two", "failed");
    assert!(!abandoned.exists());
}

#[test]
fn three_runs_keep_their_dirs_whichever_test_keeps_one() {
    let sandbox = Sandbox::new();
    let kept = ["a", "b", "c", "d"].map(|run| {
        run_test(&sandbox, run, "failed");
        run_test(&sandbox, run, "always")
    });
    assert_eq!(kept.map(|dir| dir.exists()), [false, true, true, true]);
}
