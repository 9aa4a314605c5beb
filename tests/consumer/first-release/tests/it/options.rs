//! Each option of `#[session_test]`, and the shapes that a test may have.

use std::env;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use session_test as renamed;
use session_test::prelude::*;
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::support::{TestResult, fails, passes, subject};

#[test]
fn the_prelude_leaves_the_built_in_attribute_alone() {
    assert!(Scope::current().is_none());
}

#[session_test]
fn a_sync_body_runs_beside_its_runtime() -> ExitCode {
    let task = tokio::spawn(async { 7 });
    assert_eq!(Handle::current().block_on(task).unwrap(), 7);
    ExitCode::SUCCESS
}

#[session_test::test(flavor = "current_thread", name = "named-runtime")]
async fn an_async_body_need_not_be_send() {
    let handle = Rc::new(Handle::current());
    tokio::task::yield_now().await;
    assert_eq!(handle.runtime_flavor(), RuntimeFlavor::CurrentThread);
    assert_eq!(handle.name(), Some("named-runtime"));
}

#[session_test(flavor = "multi_thread", worker_threads = 3)]
async fn a_pool_has_its_workers() {
    assert_eq!(
        Handle::current().runtime_flavor(),
        RuntimeFlavor::MultiThread
    );
    assert_eq!(Handle::current().metrics().num_workers(), 3);
}

#[session_test(flavor = "local")]
async fn a_local_runtime_spawns_what_is_not_send() {
    let value = Rc::new(7);
    let task = tokio::task::spawn_local(async move { *value });
    assert_eq!(task.await.unwrap(), 7);
}

#[session_test(flavor = "shared")]
async fn a_plain_task_on_the_shared_runtime_has_no_scope() {
    assert!(Scope::current().is_some());
    assert!(
        tokio::spawn(async { Scope::current() })
            .await
            .unwrap()
            .is_none()
    );
}

#[session_test(start_paused = true, timeout = "1m 30s", teardown_timeout = "20.5s")]
async fn a_paused_day_passes_at_once(clock: Clock) {
    let start = clock.now();
    let day = Duration::from_hours(24);
    tokio::time::sleep(day).await;
    assert_eq!(clock.now(), start + day);
}

#[renamed::session_test(crate = renamed, timeout = "0", start_paused = false)]
fn the_crate_is_named_by_a_path(scope: Scope) {
    assert!(scope.test_name().ends_with("the_crate_is_named_by_a_path"));
}

#[session_test(crate = "renamed", timeout = "2 min")]
#[should_panic(expected = "on purpose")]
fn a_panic_may_be_expected() {
    panic!("on purpose");
}

#[session_test(isolate)]
fn an_isolated_test_lives_in_its_project_dir(project: ProjectDir) -> TestResult {
    assert_eq!(env::current_dir()?, *project);
    assert!(env::temp_dir().starts_with(&project));
    assert!(env::home_dir().unwrap().starts_with(&project));
    Ok(())
}

#[session_test(env(MODE = "offline", LEVEL = "2"), env(COLOUR = "never"))]
fn variables_imply_isolation(project: ProjectDir) -> TestResult {
    assert_eq!(env::var("MODE")?, "offline");
    assert_eq!(env::var("LEVEL")?, "2");
    assert_eq!(env::var("COLOUR")?, "never");
    assert_eq!(env::current_dir()?, *project);
    Ok(())
}

/// Whether a test is within the locks.
static LOCKED: AtomicBool = AtomicBool::new(false);

fn assert_alone(scope: &Scope) {
    assert!(!LOCKED.swap(true, Ordering::SeqCst));
    scope.defer(async { LOCKED.store(false, Ordering::SeqCst) });
}

#[session_test(lock = "first-release a", lock = "first-release b")]
fn a_test_holds_two_locks(scope: Scope) {
    assert_alone(&scope);
}

#[session_test(lock = "first-release b")]
fn its_rival_holds_one_of_them(scope: Scope) {
    assert_alone(&scope);
}

#[session_test]
fn the_limits_end_what_hangs(project: ProjectDir) {
    for name in ["hangs_in_its_body", "hangs_in_its_teardown"] {
        let output = fails(&mut subject(
            &project,
            &format!("options::subjects::{name}"),
        ));
        assert!(output.contains("50ms"), "{output}");
    }
}

#[session_test]
fn a_caught_panic_fails_only_a_test_that_denies_it(project: ProjectDir) {
    passes(&mut subject(&project, "options::subjects::allows_a_panic"));
    let output = fails(&mut subject(&project, "options::subjects::denies_a_panic"));
    assert!(output.contains("in a task"), "{output}");
}

mod subjects {
    use std::future::pending;

    use super::*;

    #[session_test(timeout = "50ms")]
    #[ignore = "a subject"]
    async fn hangs_in_its_body() {
        pending::<()>().await;
    }

    #[session_test(teardown_timeout = "50ms")]
    #[ignore = "a subject"]
    fn hangs_in_its_teardown(scope: Scope) {
        scope.defer(pending::<()>());
    }

    #[session_test(allow_task_panics)]
    #[ignore = "a subject"]
    async fn allows_a_panic() {
        assert!(tokio::spawn(async { panic!("in a task") }).await.is_err());
    }

    #[session_test(deny_task_panics)]
    #[ignore = "a subject"]
    async fn denies_a_panic() {
        assert!(tokio::spawn(async { panic!("in a task") }).await.is_err());
    }
}
