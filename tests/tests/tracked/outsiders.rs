//! Calls from outside any test, from a test without the proxy, and from one that has ended.

use std::panic::catch_unwind;
use std::sync::Arc;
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
    Store::default().open_at(7, "another instance");
}

#[session_test]
#[ignore = "a subject"]
fn b_holds_it(_global: Global) {
    GLOBAL.open("b");
    GLOBAL.plant(7);
}

#[session_test]
#[ignore = "a subject"]
async fn c_forgets_the_proxy() {
    GLOBAL.open_async("c".into()).await;
}

#[test]
fn the_audit_names_tests_that_created_without_the_proxy() {
    let subjects = [
        "outsiders::a_forgets_the_proxy",
        "outsiders::b_holds_it",
        "outsiders::c_forgets_the_proxy",
    ];
    let run = Sandbox::new().launch(&subjects).one_at_a_time().run();
    run.exited_with(101);
    assert_has_all(
        &run.stderr,
        &[
            "3 sessions appeared that no test created: 0, 1, 7",
            concat!(
                "`outsiders::a_forgets_the_proxy` created 0 by `open` at ",
                file!()
            ),
            concat!(
                "`outsiders::c_forgets_the_proxy` created 1 by `open_async` at ",
                file!()
            ),
            "a parameter of the type Global",
        ],
    );
    assert!(!run.stderr.contains("created 7"), "{run}");
}

#[session_proxy(manager = Arc<Store>, id = u32)]
impl Seeded {
    /// It stands for a manager that is built where an earlier test's private one was.
    #[shared]
    fn start() -> Arc<Store> {
        GLOBAL.clear();
        GLOBAL.open("admin");
        Arc::clone(&GLOBAL)
    }

    #[closes]
    fn close(&self, id: u32) -> Result<(), String>;

    #[audit]
    fn ids(manager: &Arc<Store>) -> Vec<u32>;
}

#[session_test]
#[ignore = "a subject"]
fn b_holds_a_seeded_one(_seeded: Seeded) {}

#[test]
fn a_session_of_the_constructor_is_not_blamed_on_an_earlier_test() {
    let subjects = [
        "outsiders::a_forgets_the_proxy",
        "outsiders::b_holds_a_seeded_one",
    ];
    Sandbox::new()
        .launch(&subjects)
        .one_at_a_time()
        .run()
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_session(global: Global) {
    GLOBAL.open("a");
    log("owned");
    wait_for_log("closed").await;
    assert_eq!(Proxy::owned(&global), [0]);
}

#[session_test]
#[ignore = "a subject"]
async fn closes_without_the_proxy() {
    wait_for_log("owned").await;
    GLOBAL.close(0).unwrap();
    log("closed");
}

#[test]
fn an_owner_is_told_who_closed_its_session_without_the_proxy() {
    let other = "outsiders::closes_without_the_proxy";
    let run = Sandbox::new().run(&["outsiders::loses_its_session", other]);
    run.says(&format!(
        "`{other}`, which holds no proxy of the manager, called `close`"
    ))
    .omits("also:")
    .test_passed(other);
}

#[session_test]
#[ignore = "a subject"]
fn is_outlived(_global: Global, scope: Scope) {
    scope.spawn_thread(|| {
        wait_for_log_blocking("owned");
        catch_unwind(|| GLOBAL.open("late")).unwrap_err();
        catch_unwind(|| GLOBAL.close(0)).unwrap_err();
        log("stopped twice");
    });
}

#[session_test]
#[ignore = "a subject"]
async fn next(_global: Global) {
    GLOBAL.open("a");
    log("owned");
    wait_for_log("stopped twice").await;
    assert_eq!(GLOBAL.truth(), [0]);
}

#[test]
fn a_thread_that_outlives_its_test_neither_creates_nor_interferes() {
    let launch = Sandbox::new().launch(&["outsiders::is_outlived", "outsiders::next"]);
    let run = launch.one_at_a_time().run();
    assert_has(&run.passed().stderr, "interference");
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn denies_leaks_without_the_proxy() {
    GLOBAL.open("a");
}

#[test]
fn deny_leaks_says_what_it_could_not_check() {
    let run = Sandbox::new().run(&["outsiders::denies_leaks_without_the_proxy"]);
    assert_has_all(
        &run.passed().stderr,
        &[
            "`outsiders::denies_leaks_without_the_proxy` has `deny_leaks`, but `open` at ",
            "was not recorded",
        ],
    );
}

#[session_test]
#[ignore = "a subject"]
fn holds_the_proxy_of_another_instance(own: Own) {
    let id = GLOBAL.open("a");
    assert_eq!(Proxy::owned(&own), [id]);
}

#[test]
fn a_report_names_a_create_that_was_not_recorded() {
    let run = Sandbox::new().run(&["outsiders::holds_the_proxy_of_another_instance"]);
    run.says("note: `open` at ").says("was not recorded");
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
