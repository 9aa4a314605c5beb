//! The life of a shared manager: its start, its runtime, its audit and its shutdown.

use std::time::Duration;
use std::{env, future, thread};

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_tests::{Outcome, Sandbox};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::files::{Store, holder, plant, url};
use crate::needs::Registry;
use crate::queueing::Lazy;
use crate::watch::{Run, assert_has, assert_success, log, logged, pause, tree};

/// Has the hook of this name `fail`, `panic`, `hang`, `block` or `dawdle`, if the watcher says so.
async fn misbehave(hook: &str) -> Result<(), String> {
    log(hook);
    match env::var(format!("SUBJECT_{hook}")).as_deref() {
        Ok("fail") => return Err("out of order".into()),
        Ok("panic") => panic!("out of order"),
        Ok("hang") => future::pending().await,
        Ok("block") => thread::sleep(Duration::from_secs(600)),
        Ok("dawdle") => tokio::time::sleep(Duration::from_millis(1500)).await,
        _ => {}
    }
    Ok(())
}

#[session_proxy(manager = Registry, id = String)]
impl Audited {
    #[shared]
    async fn start(scope: SharedScope) -> Result<Registry, String> {
        scope.defer(misbehave("defer"));
        misbehave("start").await?;
        let registry = Registry::default();
        registry.open("there from the start");
        Ok(registry)
    }

    #[creates]
    fn open(&self, id: &str) -> String;

    #[closes]
    fn close(&self, id: &str);

    #[audit]
    fn all(manager: &Registry) -> Vec<String> {
        manager.ids()
    }

    #[shutdown]
    async fn stop(manager: &Registry) -> Result<(), String> {
        log(manager.ids().join(", "));
        misbehave("stop").await
    }
}

#[session_test(timeout = "1s")]
#[ignore = "a subject"]
fn opens(audited: Audited) {
    audited.open("closed by teardown");
}

#[session_test]
#[ignore = "a subject"]
fn disowns(audited: Audited) {
    Proxy::disown(&audited, &audited.open("disowned"));
}

#[session_test]
#[ignore = "a subject"]
fn needs_no_manager() {}

fn run_with(sandbox: &Sandbox, settings: &[(&str, &str)]) -> Outcome {
    let subjects = [
        "managers::opens",
        "managers::disowns",
        "managers::needs_no_manager",
    ];
    Run::spawn(
        sandbox,
        sandbox.command(&subjects).envs(settings.iter().copied()),
    )
    .end()
}

#[test]
fn starts_once_and_stops_once_after_the_last_test() {
    let sandbox = Sandbox::default();
    assert_success(&run_with(&sandbox, &[]));
    assert_eq!(
        logged(&sandbox),
        ["start", "disowned, there from the start", "stop", "defer"]
    );
}

#[test]
fn is_not_started_for_tests_that_do_not_take_it() {
    let sandbox = Sandbox::default();
    assert_success(&sandbox.run(&["managers::needs_no_manager"]));
    assert_eq!(logged(&sandbox), [""; 0]);
}

#[test]
fn a_slow_start_does_not_count_against_a_test() {
    assert_success(&run_with(
        &Sandbox::default(),
        &[("SUBJECT_start", "dawdle")],
    ));
}

#[test]
fn a_bad_start_fails_each_test_that_needs_it_with_one_cause() {
    let cases = [
        ("fail", "out of order"),
        ("panic", "out of order"),
        ("hang", "timed out"),
        ("block", "timed out"),
    ];
    thread::scope(|threads| {
        for (how, cause) in cases {
            threads.spawn(move || {
                let sandbox = Sandbox::default();
                let outcome = run_with(
                    &sandbox,
                    &[("SUBJECT_start", how), ("SESSION_TEST_TIMEOUT", "2s")],
                );
                let cause_of = |test| {
                    outcome
                        .failed(test)
                        .lines()
                        .find(|line| line.contains("cause:"))
                        .unwrap()
                };
                assert_has(
                    cause_of("managers::opens"),
                    "its shared manager failed to start",
                );
                assert_has(cause_of("managers::opens"), cause);
                assert_eq!(cause_of("managers::opens"), cause_of("managers::disowns"));
                outcome.passed("managers::needs_no_manager");
                assert_eq!(logged(&sandbox), ["start", "defer"]);
            });
        }
    });
}

#[test]
fn a_bad_shutdown_fails_the_run_and_stops_no_later_step() {
    for (how, cause) in [
        ("fail", "out of order"),
        ("panic", "out of order"),
        ("hang", "timed out"),
    ] {
        let sandbox = Sandbox::default();
        let mut command = sandbox.command(&["managers::disowns"]);
        let scale = if how == "hang" { "0.15" } else { "1" };
        let outcome = Run::spawn(
            &sandbox,
            command.envs([("SUBJECT_stop", how), ("SESSION_TEST_TIMEOUT_SCALE", scale)]),
        )
        .end();
        outcome.passed("managers::disowns");
        assert_eq!(outcome.status.code(), Some(101), "{outcome}");
        assert_has(
            outcome
                .stderr
                .split_once("shutting down Audited failed")
                .unwrap()
                .1,
            cause,
        );
        assert_eq!(logged(&sandbox).last().unwrap(), "defer");
    }
}

#[test]
fn a_bad_deferred_step_fails_the_run() {
    let outcome = run_with(&Sandbox::default(), &[("SUBJECT_defer", "fail")]);
    assert_eq!(outcome.status.code(), Some(101), "{outcome}");
    assert_has(&outcome.stderr, "the teardown of Audited failed");
}

#[session_test]
#[ignore = "a subject"]
fn bypasses(audited: Audited) {
    Proxy::manager(&audited).open("stray");
}

#[test]
fn the_audit_fails_the_run_for_a_stray_and_leaves_it_open() {
    let sandbox = Sandbox::default();
    let outcome = sandbox.run(&["managers::bypasses", "managers::disowns"]);
    assert_has(&outcome.stdout, "test result: ok. 2 passed");
    assert_eq!(outcome.status.code(), Some(101), "{outcome}");
    assert_has(
        &outcome.stderr,
        "the audit of Audited failed: 1 session appeared that no test created: \"stray\"\n",
    );
    assert_has(&logged(&sandbox)[1], "stray");
}

#[session_proxy(manager = Store, id = String)]
impl AuditedFiles {
    #[shared(external = url())]
    fn connect() -> std::io::Result<Store>;

    #[creates]
    fn create(&self) -> std::io::Result<String>;

    #[closes]
    async fn remove(&self, id: &str) -> std::io::Result<()>;

    #[audit]
    fn all(_: &Store) -> Vec<String> {
        let paths = tree(&session_test_tests::outside().join("sessions"));
        paths
            .iter()
            .map(|path| path.file_name().unwrap().display().to_string())
            .collect()
    }
}

#[session_test]
#[ignore = "a subject"]
async fn holds_a_file(files: AuditedFiles) {
    files.create().unwrap();
    pause("holding").await;
}

#[test]
fn an_external_audit_knows_other_runs_sessions() {
    let sandbox = Sandbox::default();
    let [first, second] = [(); 2].map(|()| {
        let run = Run::start(&sandbox, &["managers::holds_a_file"]);
        run.reaches("holding");
        run
    });
    first.resume("holding");
    assert_success(&first.end());

    plant(&sandbox, "stray");
    second.resume("holding");
    assert_has(
        &second.end().stderr,
        "1 session appeared that no test created: \"stray\"",
    );
}

#[test]
fn an_external_audit_knows_other_proxies_sessions() {
    let sandbox = Sandbox::default();
    let audited = Run::start(&sandbox, &["managers::holds_a_file"]);
    audited.reaches("holding");
    let _other = holder(&sandbox, "of-another-proxy");
    audited.resume("holding");
    assert_success(&audited.end());
}

/// Doubles numbers in a background task, and panics at zero.
struct Doubler {
    requests: mpsc::UnboundedSender<(u32, oneshot::Sender<u32>)>,
    runtime: Handle,
}

#[session_proxy(manager = Doubler, id = u32)]
impl Doubling {
    #[shared]
    fn start() -> Doubler {
        let (requests, mut inbox) = mpsc::unbounded_channel::<(u32, oneshot::Sender<u32>)>();
        tokio::spawn(async move {
            while let Some((number, reply)) = inbox.recv().await {
                assert!(number > 0, "the worker hates zero");
                tokio::time::sleep(Duration::from_millis(1)).await;
                let _ = reply.send(number * 2);
            }
        });
        Doubler {
            requests,
            runtime: Handle::current(),
        }
    }

    async fn double(&self, number: u32) -> Result<u32, oneshot::error::RecvError> {
        let (reply, answer) = oneshot::channel();
        let _ = self.requests.send((number, reply));
        answer.await
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
async fn doubles(doubling: Doubling) {
    assert_eq!(doubling.double(2).await, Ok(4));
}

#[session_test]
#[ignore = "a subject"]
async fn doubles_again(doubling: Doubling) {
    assert_eq!(doubling.double(3).await, Ok(6));
}

#[session_test]
#[ignore = "a subject"]
async fn doubles_zero(doubling: Doubling) {
    doubling.double(0).await.unwrap();
}

#[test]
fn its_tasks_outlive_the_first_test_and_their_panic_reaches_the_caller() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command(&[
        "managers::doubles",
        "managers::doubles_again",
        "managers::doubles_zero",
    ]);
    let outcome = Run::spawn(&sandbox, command.arg("--test-threads=1")).end();
    outcome.passed("managers::doubles");
    outcome.passed("managers::doubles_again");
    let (_, report) = outcome
        .failed("managers::doubles_zero")
        .split_once("session-test:")
        .unwrap();
    assert_has(report, "the worker hates zero");
}

#[session_test]
async fn a_test_has_a_runtime_of_its_own(doubling: Doubling) {
    assert_ne!(Handle::current().id(), doubling.runtime.id());
}

#[session_test(flavor = "shared")]
async fn the_shared_flavor_runs_on_the_managers_runtime(doubling: Doubling) {
    assert_eq!(Handle::current().id(), doubling.runtime.id());
    assert!(Scope::current().is_some());
    assert!(
        tokio::spawn(async { Scope::current() })
            .await
            .unwrap()
            .is_none()
    );
}

#[session_test]
fn a_runtime_proxy_puts_its_test_there_too(doubling: Doubling, _: Lazy) {
    assert_eq!(Handle::current().id(), doubling.runtime.id());
}

#[session_test(start_paused = true)]
#[ignore = "a subject"]
async fn pauses_the_shared_runtime(_: Lazy) {}

#[test]
fn the_shared_runtime_cannot_be_paused() {
    let outcome = Sandbox::default().run(&["managers::pauses_the_shared_runtime"]);
    assert_has(
        outcome.failed("managers::pauses_the_shared_runtime"),
        "remove `start_paused`",
    );
}
