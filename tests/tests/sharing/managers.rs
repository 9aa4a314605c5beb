//! The life of a shared manager: its start, its runtime, its audit and its shutdown.

use std::time::Duration;
use std::{env, future, thread};

use session_test::SharedScope;
use session_test::prelude::*;
use session_test_tests::subject::{log, pause, sessions_dir};
use session_test_tests::{Launch, Sandbox, assert_has, assert_has_all, run_all, tree};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::files::{Store, holder, plant, url};
use crate::needs::Registry;
use crate::queueing::Lazy;

/// Has the hook of this name `fail`, `panic`, `hang`, `block` or `dawdle`, if the check says so.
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

/// Prepares a run of two subjects that take the manager, and one that does not.
fn launch_three(sandbox: &Sandbox) -> Launch {
    let subjects = [
        "managers::opens",
        "managers::disowns",
        "managers::needs_no_manager",
    ];
    sandbox.launch(&subjects)
}

#[test]
fn starts_once_and_stops_once_after_the_last_test() {
    let sandbox = Sandbox::new();
    launch_three(&sandbox).run().passed();
    assert_eq!(
        sandbox.log(),
        ["start", "disowned, there from the start", "stop", "defer"]
    );
}

#[test]
fn is_not_started_for_tests_that_do_not_take_it() {
    let sandbox = Sandbox::new();
    sandbox.run(&["managers::needs_no_manager"]).passed();
    assert_eq!(sandbox.log(), [""; 0]);
}

#[test]
fn a_slow_start_does_not_count_against_a_test() {
    launch_three(&Sandbox::new())
        .env("SUBJECT_start", "dawdle")
        .run()
        .passed();
}

#[test]
fn a_bad_start_fails_each_test_that_needs_it_with_one_cause() {
    let cases = [
        ("fail", "out of order"),
        ("panic", "out of order"),
        ("hang", "timed out"),
        ("block", "timed out"),
    ];
    let outcomes = run_all(cases.map(|(how, _)| {
        launch_three(&Sandbox::new())
            .env("SUBJECT_start", how)
            .env("SESSION_TEST_TIMEOUT", "2s")
    }));
    for (outcome, (_, expected)) in outcomes.iter().zip(cases) {
        let cause_of = |test| {
            let mut lines = outcome.failure_of(test).lines();
            lines.find(|line| line.contains("cause:")).unwrap()
        };
        let cause = cause_of("managers::opens");
        assert_has_all(cause, &["its shared manager failed to start", expected]);
        assert_eq!(cause, cause_of("managers::disowns"));
        outcome
            .test_passed("managers::needs_no_manager")
            .logged(&["start", "defer"]);
    }
}

#[test]
fn a_bad_shutdown_fails_the_run_and_stops_no_later_step() {
    for (how, cause) in [
        ("fail", "out of order"),
        ("panic", "out of order"),
        ("hang", "timed out"),
    ] {
        let sandbox = Sandbox::new();
        let scale = if how == "hang" { "0.15" } else { "1" };
        let outcome = sandbox
            .launch(&["managers::disowns"])
            .env("SUBJECT_stop", how)
            .env("SESSION_TEST_TIMEOUT_SCALE", scale)
            .run();
        outcome.test_passed("managers::disowns").exited_with(101);
        let (_, reason) = outcome
            .stderr
            .split_once("shutting down Audited failed")
            .unwrap();
        assert_has(reason, cause);
        assert_eq!(sandbox.log().last().unwrap(), "defer");
    }
}

#[test]
fn a_bad_deferred_step_fails_the_run() {
    let outcome = launch_three(&Sandbox::new())
        .env("SUBJECT_defer", "fail")
        .run();
    outcome.exited_with(101);
    assert_has(&outcome.stderr, "the teardown of Audited failed");
}

#[session_test]
#[ignore = "a subject"]
fn bypasses(audited: Audited) {
    Proxy::manager(&audited).open("stray");
}

#[test]
fn the_audit_fails_the_run_for_a_stray_and_leaves_it_open() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["managers::bypasses", "managers::disowns"]);
    assert_has(&outcome.stdout, "test result: ok. 2 passed");
    outcome.exited_with(101);
    assert_has(
        &outcome.stderr,
        "the audit of Audited failed: 1 session appeared that no test created: \"stray\"\n",
    );
    assert_has(&sandbox.log()[1], "stray");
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
        let paths = tree(&sessions_dir());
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
    let sandbox = Sandbox::new();
    let first = sandbox.start(&["managers::holds_a_file"]);
    first.wait_for("holding");
    let second = sandbox.start(&["managers::holds_a_file"]);
    second.wait_for("holding");
    first.resume("holding");
    first.wait().passed();

    plant(&sandbox, "stray");
    second.resume("holding");
    assert_has(
        &second.wait().stderr,
        "1 session appeared that no test created: \"stray\"",
    );
}

#[test]
fn an_external_audit_knows_other_proxies_sessions() {
    let sandbox = Sandbox::new();
    let audited = sandbox.start(&["managers::holds_a_file"]);
    audited.wait_for("holding");
    let _other = holder(&sandbox, "of-another-proxy");
    audited.resume("holding");
    audited.wait().passed();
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
    let subjects = [
        "managers::doubles",
        "managers::doubles_again",
        "managers::doubles_zero",
    ];
    let outcome = Sandbox::new().launch(&subjects).one_at_a_time().run();
    outcome.test_passed("managers::doubles");
    outcome.test_passed("managers::doubles_again");
    let output = outcome.failure_of("managers::doubles_zero");
    let (_, report) = output.split_once("session-test:").unwrap();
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
    let outcome = Sandbox::new().run(&["managers::pauses_the_shared_runtime"]);
    assert_has(outcome.failure(), "remove `start_paused`");
}
