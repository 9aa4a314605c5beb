//! A run takes nothing for its own, or for a stray, that another process may have been given.

use std::fs;

use session_test::prelude::*;
use session_test_tests::subject::{pause, sessions_dir};
use session_test_tests::{Running, Sandbox, assert_has};

use crate::files::Store;

#[session_proxy(manager = Store, id = String)]
impl Jobs {
    #[shared(external = "jobs")]
    fn connect() -> std::io::Result<Store>;

    /// The session is there before the create returns.
    #[creates]
    async fn submit(&self) -> String {
        let id = self.create_as("job").unwrap();
        pause("creating").await;
        id
    }

    #[closes]
    async fn remove(&self, id: &str) -> std::io::Result<()>;

    #[exists]
    fn has(&self, id: &str) -> bool {
        sessions_dir().join(id).exists()
    }

    #[lists]
    fn list(&self) -> Vec<String> {
        all()
    }

    #[audit]
    fn all(_: &Store) -> Vec<String> {
        all()
    }
}

fn all() -> Vec<String> {
    let entries = fs::read_dir(sessions_dir()).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[session_test]
#[ignore = "a subject"]
async fn submits(jobs: Jobs) {
    let id = jobs.submit().await;
    pause("holding").await;
    assert!(jobs.has(&id));
}

#[session_test]
#[ignore = "a subject"]
async fn idles(_jobs: Jobs) {
    pause("started").await;
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_job(jobs: Jobs) {
    fs::remove_file(sessions_dir().join(jobs.submit().await)).unwrap();
    pause("started").await;
}

#[session_test]
#[ignore = "a subject"]
async fn lists_after_its_close(jobs: Jobs) {
    jobs.remove(&jobs.submit().await).await.unwrap();
    pause("started").await;
    assert_eq!(jobs.list(), [""; 0]);
}

/// Returns a run of `subject` that has got to the point "started", with short teardown limits.
fn started(sandbox: &Sandbox, subject: &str) -> Running {
    let settings = [
        ("SESSION_TEST_TIMEOUT_SCALE", "0.1"),
        ("SESSION_TEST_TIMEOUT", "1h"),
    ];
    let run = sandbox.launch(&[subject]).envs(&settings).start();
    run.resume("creating");
    run.wait_for("started");
    run
}

fn creating(sandbox: &Sandbox) -> Running {
    let run = sandbox.start(&["other_runs::submits"]);
    run.wait_for("creating");
    run
}

/// Lets `run` end, and returns its standard error. `rival` must then still have its session.
#[track_caller]
fn end_beside(run: Running, rival: Running) -> String {
    run.resume("started");
    let outcome = run.wait();
    outcome.passed();
    rival.resume("creating");
    rival.resume("holding");
    rival.wait().passed().left(&[]);
    outcome.stderr
}

#[test]
fn an_audit_does_not_blame_a_create_in_flight() {
    let sandbox = Sandbox::new();
    let auditor = started(&sandbox, "other_runs::idles");
    assert_has(
        end_beside(auditor, creating(&sandbox)),
        "cannot tell whose \"job\"",
    );
}

#[test]
fn an_audit_still_finds_a_stray_once_the_create_has_ended() {
    let sandbox = Sandbox::new();
    let auditor = sandbox.start(&["other_runs::idles"]);
    auditor.wait_for("started");
    let rival = creating(&sandbox);
    crate::files::plant(&sandbox, "stray");
    auditor.resume("started");
    rival.resume("creating");
    assert_has(
        &auditor.wait().exited_with(101).stderr,
        "1 session appeared that no test created: \"stray\"",
    );
}

#[test]
fn teardown_spares_an_id_whose_new_create_is_in_flight() {
    let sandbox = Sandbox::new();
    let run = started(&sandbox, "other_runs::loses_its_job");
    assert_has(
        end_beside(run, creating(&sandbox)),
        "leaving Jobs \"job\" to the next run",
    );
}

#[test]
fn neither_teardown_nor_a_listing_takes_an_id_that_another_run_has_now() {
    for subject in [
        "other_runs::loses_its_job",
        "other_runs::lists_after_its_close",
    ] {
        let sandbox = Sandbox::new();
        let run = started(&sandbox, subject);
        let rival = creating(&sandbox);
        rival.resume("creating");
        rival.wait_for("holding");
        assert_eq!(end_beside(run, rival), "");
    }
}

#[test]
fn the_newer_holder_closes_an_id_that_an_older_run_still_has_on_record() {
    let sandbox = Sandbox::new();
    let _older = started(&sandbox, "other_runs::loses_its_job");
    let newer = creating(&sandbox);
    newer.resume("creating");
    newer.resume("holding");
    newer.wait().passed().left(&[]);
}

#[test]
fn a_sweep_spares_an_id_whose_new_create_is_in_flight() {
    let sandbox = Sandbox::new();
    let killed = started(&sandbox, "other_runs::loses_its_job");
    let rival = creating(&sandbox);
    killed.end_by(libc::SIGKILL);
    let sweeper = started(&sandbox, "other_runs::idles");
    assert_has(end_beside(sweeper, rival), "leaving 1 more session of Jobs");
}
