//! Calls from outside any test, from a test without the proxy, and from one that has ended.

use std::panic::catch_unwind;
use std::thread;

use session_test::EventKind::{Closed, Created};
use session_test::prelude::*;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Sandbox, assert_has, assert_has_all};

use crate::store::{GLOBAL, Global, Own, Store, history};

fn outside<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|threads| threads.spawn(work).join().unwrap())
}

#[session_test]
fn outside_any_test_only_a_close_is_recorded(own: Own) {
    let store: &Store = &own;
    let id = store.open("a");
    let unowned = outside(|| store.open("b"));
    assert_eq!(outside(|| store.ids()), [id, unowned]);
    assert_eq!(outside(|| store.user(id)).unwrap(), "a");

    outside(|| Store::default().close(id)).unwrap_err();
    assert_eq!(Proxy::owned(&own), [id]);
    outside(|| store.close(id)).unwrap();
    assert_eq!(history(&own), [(Created, id), (Closed, id)]);
    outside(|| store.clear());
}

#[session_test]
fn a_close_from_outside_meets_no_fault(own: Own) {
    let store: &Store = &own;
    let id = store.open("a");
    inject!(own, close).fail("busy".to_owned());
    outside(|| store.close(id)).unwrap();
    assert_eq!(store.close(id), Err("busy".into()));
}

#[session_proxy(manager = Store, id = u32)]
impl Raced {
    #[per_test]
    fn default() -> Store;

    /// A handler gets there first, after teardown has found the session open.
    #[cleanup]
    fn close(&self, id: &u32) -> Result<(), String> {
        let store = Proxy::manager(self);
        if *id == 0 {
            outside(|| store.close(0))?;
        } else {
            store.close(*id)?;
        }
        store.close(*id)
    }
}

#[session_test]
#[ignore = "a subject"]
fn is_raced(raced: Raced) {
    raced.open("closed by a handler");
    raced.open("closed twice by its cleanup");
}

#[test]
fn a_cleanup_may_lose_to_a_handler_but_not_to_itself() {
    let run = Sandbox::new().run(&["outsiders::is_raced"]);
    run.failed("closing Raced 1: no session 1").omits("also:");
}

#[session_test]
#[ignore = "a subject"]
fn a_forgets_the_proxy() {
    GLOBAL.open("a");
    GLOBAL.close(GLOBAL.open("tidy")).unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn b_holds_it(_global: Global) {
    GLOBAL.open("b");
}

#[session_test]
#[ignore = "a subject"]
async fn c_forgets_the_proxy() {
    GLOBAL.open_async("c".into()).await;
}

#[test]
fn a_test_that_forgets_the_proxy_fails_whether_or_not_another_has_taken_it() {
    let [before, holder, after] = [
        "outsiders::a_forgets_the_proxy",
        "outsiders::b_holds_it",
        "outsiders::c_forgets_the_proxy",
    ];
    let run = Sandbox::new()
        .launch(&[before, holder, after])
        .one_at_a_time()
        .run();
    run.test_passed(holder);
    for (test, method) in [(before, "`open`"), (after, "`open_async`")] {
        let line = format!("{method} at {}", file!());
        assert_has_all(
            run.failure_of(test),
            &["teardown cannot reach", &line, "take that as a parameter"],
        );
    }
    // The audit would find the later one's session, if it had not been closed after its test.
    assert_eq!(run.stderr, "");
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_session(global: Global) {
    GLOBAL.open("a");
    log("owned");
    wait_for_log("closed").await;
    assert_eq!(Proxy::owned(&global), [0]);
}

#[test]
#[ignore = "a subject"]
fn closes_outside_the_harness() {
    wait_for_log_blocking("owned");
    GLOBAL.close(0).unwrap();
    log("closed");
}

#[test]
fn an_owner_is_told_which_plain_test_closed_its_session() {
    let other = "outsiders::closes_outside_the_harness";
    let run = Sandbox::new().run(&["outsiders::loses_its_session", other]);
    run.says(&format!(
        "the thread `{other}`, which works for no session test, called `close`"
    ))
    .omits("also:")
    .test_passed(other);
}

#[session_test]
#[ignore = "a subject"]
fn is_outlived(_global: Global, scope: Scope) {
    scope.spawn_thread(|| {
        wait_for_log_blocking("owned");
        GLOBAL.open("late");
        catch_unwind(|| GLOBAL.close(0)).unwrap_err();
        log("stopped");
    });
}

#[session_test]
#[ignore = "a subject"]
async fn next(_global: Global) {
    GLOBAL.open("a");
    log("owned");
    wait_for_log("stopped").await;
    wait_until("the late session's close", || GLOBAL.truth() == [0])
        .await
        .unwrap();
}

#[test]
fn a_thread_that_outlives_its_test_neither_leaks_nor_interferes() {
    let launch = Sandbox::new().launch(&["outsiders::is_outlived", "outsiders::next"]);
    let run = launch.one_at_a_time().run();
    assert_has(&run.passed().stderr, "interference");
}

#[session_test]
#[ignore = "a subject"]
fn is_swept(own: Own) {
    let store: &Store = &own;
    let id = store.open("a");
    outside(|| store.close(id)).unwrap();
    assert_eq!(Proxy::owned(&own), [id]);
}

#[test]
fn a_close_from_outside_is_not_reported_as_the_tests() {
    let run = Sandbox::new().run(&["outsiders::is_swept"]);
    run.says("closed by code outside the test")
        .omits("closed by the test");
}
