//! The next run closes what dead runs left, and nothing else.

use std::fs;

use session_test::prelude::*;
use session_test_tests::subject::{log, pause};
use session_test_tests::{Sandbox, assert_has, run_all, tree};

use crate::files::{
    CLOSES, Files, PASSWORD, abandon, holder, journals, next_run, next_run_with, plant,
};

#[test]
fn closes_a_dead_runs_sessions_and_says_so_once() {
    let sandbox = Sandbox::new();
    plant(&sandbox, "unrecorded");
    let runs = [holder(&sandbox, "a b"), holder(&sandbox, "c")];
    drop(runs);
    assert_eq!(sandbox.sessions(), ["a", "b", "c", "unrecorded"]);

    assert_eq!(
        next_run(&sandbox).stderr,
        "session-test: closed 3 sessions of Files that an earlier run left behind\n"
    );
    assert_eq!(sandbox.sessions(), ["unrecorded"]);
    assert!(
        sandbox
            .log()
            .iter()
            .all(|project| !fs::exists(project).unwrap())
    );
    assert_eq!(next_run(&sandbox).stderr, "");
    assert!(journals(&sandbox).is_empty());
}

#[test]
fn spares_a_live_run_even_if_it_is_stopped_and_old() {
    let sandbox = Sandbox::new();
    let live = holder(&sandbox, "live");
    live.signal(libc::SIGSTOP);
    for path in tree(&sandbox.state()) {
        fs::File::open(path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    assert_eq!(next_run(&sandbox).stderr, "");

    live.signal(libc::SIGCONT);
    live.resume("holding");
    live.wait().passed();
}

#[test]
fn runs_that_sweep_at_once_close_each_session_once() {
    let sandbox = Sandbox::new();
    let _live = holder(&sandbox, "live");
    let ids: Vec<_> = (0..50).map(|number| number.to_string()).collect();
    abandon(&sandbox, &ids.join(" "));

    let sweepers = (0..6).map(|_| sandbox.launch(&["files::starts"]));
    let mut said = String::new();
    for outcome in run_all(sweepers) {
        outcome.passed();
        said.push_str(&outcome.stderr);
    }
    assert_eq!(
        said,
        "session-test: closed 50 sessions of Files that an earlier run left behind\n"
    );
    assert_eq!(sandbox.sessions(), ["live"]);
}

#[test]
fn leaves_another_outside_things_journal_alone() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a");
    assert_eq!(
        next_run_with(&sandbox, "SUBJECT_URL", "files://elsewhere").stderr,
        ""
    );
    assert_eq!(sandbox.sessions(), ["a"]);
}

/// A proxy with the name and the outside thing of another, whose ids might be of any other kind.
mod namesake {
    use session_test::prelude::*;

    use super::pause;
    use crate::files::{Store, url};

    #[session_proxy(manager = Store, id = String)]
    impl Files {
        #[shared(external = url())]
        fn connect() -> std::io::Result<Store>;

        #[creates]
        fn create_as(&self, id: &str) -> std::io::Result<String>;

        #[closes]
        async fn remove(&self, id: &str) -> std::io::Result<()>;
    }

    #[session_test]
    #[ignore = "a subject"]
    fn starts(_files: Files) {}

    #[session_test]
    #[ignore = "a subject"]
    async fn reuses_an_id(files: Files) {
        files.create_as("reused").unwrap();
        pause("holding").await;
    }
}

#[test]
fn puts_off_an_id_that_a_live_run_holds_through_another_proxy() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "reused");
    fs::remove_file(sandbox.sessions_dir().join("reused")).unwrap();
    let live = sandbox.start(&["sweeping::namesake::reuses_an_id"]);
    live.wait_for("holding");
    assert_has(
        &next_run(&sandbox).stderr,
        "leaving 1 more session of Files to the next run",
    );
    assert_eq!(sandbox.sessions(), ["reused"]);
}

#[test]
fn leaves_the_journal_of_another_proxy_of_its_name_alone() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a");
    sandbox.run(&["sweeping::namesake::starts"]).passed();
    assert_eq!(sandbox.sessions(), ["a"]);
    assert_has(&next_run(&sandbox).stderr, "closed 1 session");
}

#[session_test]
#[ignore = "a subject"]
async fn lets_some_go(files: Files) {
    for id in ["kept", "closed", "disowned"] {
        files.create_as(id).unwrap();
    }
    files.create_as("taken").unwrap_err();
    files.remove("closed").await.unwrap();
    Proxy::disown(&files, "disowned");
    pause("holding").await;
}

#[test]
fn closes_only_what_the_dead_run_still_owned() {
    let sandbox = Sandbox::new();
    plant(&sandbox, "taken");
    let run = sandbox.start(&["sweeping::lets_some_go"]);
    run.wait_for("holding");
    run.end_by(libc::SIGKILL);
    plant(&sandbox, "closed");
    next_run(&sandbox);
    assert_eq!(sandbox.sessions(), ["closed", "disowned", "taken"]);
}

#[session_test]
#[ignore = "a subject"]
async fn reuses_an_id(files: Files) {
    pause("started").await;
    files.create_as("reused").unwrap();
    pause("holding").await;
}

#[test]
fn spares_an_id_that_a_live_run_gets_in_the_middle_of_the_sweep() {
    let sandbox = Sandbox::new();
    let live = sandbox.start(&["sweeping::reuses_an_id"]);
    live.wait_for("started");
    abandon(&sandbox, "reused newer");
    fs::remove_file(sandbox.sessions_dir().join("reused")).unwrap();

    let sweeper = sandbox
        .launch(&["files::starts"])
        .env(CLOSES, "pause")
        .start();
    sweeper.wait_for("closing");
    live.resume("started");
    live.wait_for("holding");
    sweeper.resume("closing");
    sweeper.wait().passed();
    assert_eq!(sandbox.sessions(), ["reused"]);
}

#[test]
fn a_killed_sweep_is_taken_up_again() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a b");
    let run = sandbox
        .launch(&["files::starts"])
        .env(CLOSES, "pause")
        .start();
    run.wait_for("closing");
    run.end_by(libc::SIGKILL);
    assert_has(&next_run(&sandbox).stderr, "closed 2 sessions");
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[test]
fn a_close_that_failed_is_tried_again() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .launch(&["files::holds"])
        .envs(&[("SUBJECT_IDS", "a"), (CLOSES, "fail")])
        .start();
    run.resume("holding");
    assert_has(run.wait().failure(), "is busy");

    let said = next_run_with(&sandbox, CLOSES, "panic").stderr;
    assert_has(&said, "the client broke at <external>");
    assert!(!said.contains(PASSWORD), "{said}");
    assert_has(&next_run(&sandbox).stderr, "closed 1 session of Files");
    assert_eq!(sandbox.sessions(), [""; 0]);
}

#[test]
fn tries_are_bounded() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "stuck");
    for sequel in [
        "the next run will try again",
        "the next run will try again",
        "giving up, so close it by hand",
    ] {
        let said = next_run_with(&sandbox, CLOSES, "fail").stderr;
        assert_has(
            &said,
            "cannot close a session of Files that an earlier run left behind: \"stuck\"",
        );
        assert_has(&said, sequel);
    }
    assert_eq!(next_run(&sandbox).stderr, "");
    assert_eq!(sandbox.sessions(), ["stuck"]);
    assert!(journals(&sandbox).is_empty());
}

#[test]
fn closes_that_hang_hold_a_run_up_for_only_so_long() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a b c d e");
    let outcome = sandbox
        .launch(&["files::starts"])
        .env(CLOSES, "block")
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.05")
        .run();
    outcome.passed();
    assert_eq!(outcome.stderr.matches("timed out").count(), 2, "{outcome}");
    assert_has(
        &outcome.stderr,
        "leaving 3 more sessions of Files to the next run",
    );
    assert_has(&next_run(&sandbox).stderr, "closed 5 sessions");
}

#[session_test(timeout = "0")]
#[ignore = "a subject"]
fn runs_after_the_sweep(_files: Files) {
    log("the test runs");
}

#[test]
fn a_close_that_timed_out_does_not_go_on_beside_the_tests() {
    let sandbox = Sandbox::new();
    abandon(&sandbox, "a");
    sandbox.clear_log();
    let outcome = sandbox
        .launch(&["sweeping::runs_after_the_sweep"])
        .env(CLOSES, "hang")
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.05")
        .run();
    outcome
        .passed()
        .logged(&["the close was dropped", "the test runs"]);
}
