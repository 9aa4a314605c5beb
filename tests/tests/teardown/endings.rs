//! However the body ends, its sessions are closed and the failure is its own.

use std::process::{self, ExitCode};

use session_test::BoxError;
use session_test_tests::{assert_has, assert_has_all};

use crate::prelude::*;

subjects!(
    #[session_test]
    async fn panics(sessions: Sessions) {
        sessions.open("a");
        panic!("boom");
    }
);

#[test]
fn a_panic_is_the_cause() {
    for run in each_flavor("endings::panics") {
        run.failed(concat!("the test panicked at ", file!()))
            .says(": boom")
            .closed_its_session();
    }
}

subjects!(
    #[session_test]
    async fn returns_an_error(sessions: Sessions) -> anyhow::Result<()> {
        sessions.open("a");
        anyhow::bail!("no luck")
    }

    #[session_test]
    async fn returns_a_failure(sessions: Sessions) -> ExitCode {
        sessions.open("a");
        ExitCode::FAILURE
    }
);

#[test]
fn a_returned_failure_is_the_cause() {
    for run in each_flavor("endings::returns_an_error") {
        run.failed("the test returned an error: no luck")
            .closed_its_session();
    }
    for run in each_flavor("endings::returns_a_failure") {
        run.failed("the test returned a failure")
            .closed_its_session();
    }
}

/// Opens a session during set-up.
#[derive(Clone)]
struct Seeded;

impl Fixture for Seeded {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        scope.fixture::<Sessions>().await?.open("a");
        Ok(Self)
    }
}

#[derive(Clone)]
struct Broken;

impl Fixture for Broken {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Err("no database".into())
    }
}

#[derive(Clone)]
pub struct Panicking;

impl Fixture for Panicking {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        panic!("boom")
    }
}

subjects!(
    #[session_test]
    async fn set_up_fails(_first: Seeded, _later: Broken) {
        log("the body ran");
    }

    #[session_test]
    async fn set_up_panics(_first: Seeded, _later: Panicking) {
        log("the body ran");
    }
);

#[test]
fn a_failed_set_up_undoes_the_fixtures_before_it() {
    for run in each_flavor("endings::set_up_fails") {
        run.failed("the fixture Broken could not be set up: no database")
            .closed_its_session();
    }
    for run in each_flavor("endings::set_up_panics") {
        run.failed("setting up the fixture Panicking panicked at")
            .says(": boom")
            .closed_its_session();
    }
}

#[derive(Clone)]
struct Stuck;

impl Fixture for Stuck {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        pending().await
    }
}

subjects!(
    #[session_test(timeout = "1s")]
    async fn set_up_hangs(_first: Seeded, _later: Stuck) {
        log("the body ran");
    }

    #[session_test(timeout = "1s")]
    async fn awaits_forever(sessions: Sessions) {
        sessions.open("a");
        pending().await
    }

    #[session_test(timeout = "1s")]
    async fn sleeps_forever(sessions: Sessions) {
        sessions.open("a");
        loop {
            tokio::time::sleep(Duration::from_secs(3_600)).await;
        }
    }

    #[session_test(timeout = "1s")]
    async fn blocks_when_dropped(sessions: Sessions) {
        let _guard = OnDrop(block_forever);
        sessions.open("a");
        pending().await
    }
);

#[test]
fn a_test_that_waits_forever_times_out() {
    let subjects = [
        "endings::set_up_hangs",
        "endings::awaits_forever",
        "endings::sleeps_forever",
        "endings::blocks_when_dropped",
    ];
    for run in each_flavor_of(&subjects) {
        run.failed("the test timed out after 1s")
            .closed_its_session();
        if run.subject().starts_with("endings::set_up_hangs::") {
            run.says("waiting on: the set-up of the fixture Stuck");
        }
    }
}

subjects!(
    #[session_test(timeout = "1s")]
    async fn blocks_forever(sessions: Sessions) {
        sessions.open("a");
        block_forever();
    }
);

#[session_test]
#[ignore = "a subject"]
async fn outlasts_its_neighbour(sessions: Sessions) {
    wait_for_log("close a").await;
    sessions.open("b");
}

#[test]
fn a_body_that_blocks_its_thread_fails_alone() {
    for run in each_flavor_beside("endings::blocks_forever", "endings::outlasts_its_neighbour") {
        run.failed("the test timed out after 1s")
            .says("blocked its thread");
        run.logged(&["open a", "close a", "open b", "close b"])
            .left(&[]);
        run.test_passed("endings::outlasts_its_neighbour");
    }
}

subjects!(
    #[session_test]
    async fn leaves_a_blocking_task(sessions: Sessions) {
        sessions.open("a");
        tokio::task::spawn_blocking(|| {
            log("blocking");
            block_forever();
        });
        wait_for_log("blocking").await;
    }
);

#[test]
fn a_blocking_task_that_never_returns_does_not_hold_the_test() {
    for run in each_flavor("endings::leaves_a_blocking_task") {
        run.passed()
            .logged(&["open a", "blocking", "close a"])
            .left(&[]);
    }
}

subjects!(
    #[session_test]
    async fn exits(sessions: Sessions) {
        wait_for_log("open theirs").await;
        sessions.open("a");
        process::exit(0);
    }
);

#[session_test]
#[ignore = "a subject"]
async fn is_running_at_the_exit(sessions: Sessions) {
    sessions.open("theirs");
    pending().await
}

#[test]
fn an_exit_closes_the_sessions_of_running_tests_and_names_them() {
    let neighbour = "endings::is_running_at_the_exit";
    for run in each_flavor_beside("endings::exits", neighbour) {
        run.exited_with(101).left(&[]);
        let running = run
            .stderr
            .lines()
            .find(|line| line.contains("2 tests still running"));
        let Some(running) = running else {
            panic!("no line names the running tests\n{run}");
        };
        assert_has_all(running, &[run.subject(), neighbour]);
        assert_has(&run.stderr, &format!("`{}`: the body", run.subject()));
        assert_has(&run.stderr, "called `process::exit`");
        assert!(!run.stderr.contains("blocked"), "{run}");
    }
}

subjects!(
    #[session_test(teardown_timeout = "0")]
    async fn exits_in_teardown(scope: Scope, sessions: Sessions) {
        sessions.open("a");
        scope.defer(async { process::exit(0) });
    }
);

#[test]
fn an_exit_in_a_teardown_step_without_a_limit_does_not_hang() {
    for run in each_flavor("endings::exits_in_teardown") {
        run.exited_with(101).closed_its_session();
        assert_has(&run.stderr, "called `process::exit`");
    }
}

subjects!(
    #[session_test]
    async fn exits_in_a_task(sessions: Sessions) {
        sessions.open("a");
        tokio::spawn(async { process::exit(0) });
        pending().await
    }
);

#[test]
fn an_exit_in_a_task_closes_the_tests_sessions() {
    for run in each_flavor("endings::exits_in_a_task") {
        run.exited_with(101).closed_its_session();
        assert_has(&run.stderr, run.subject());
    }
}
