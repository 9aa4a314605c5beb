//! Ownership that travels with a name, to workers and servers that all tests share.

use std::sync::{LazyLock, mpsc};
use std::thread;

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};
use tokio::sync::oneshot;

use crate::store::{GLOBAL, Global, Own, Store};

type Job = Box<dyn FnOnce(&tokio::runtime::Runtime) + Send>;

/// Runs `job` on the one worker of the process. If a job ends that worker, every later one fails.
async fn on_the_worker<T: Send + 'static>(job: impl Future<Output = T> + Send + 'static) -> T {
    static JOBS: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            for job in jobs {
                job(&runtime);
            }
        });
        sender
    });
    let (sender, result) = oneshot::channel();
    let job: Job = Box::new(|runtime| drop(sender.send(runtime.block_on(job))));
    JOBS.send(job).unwrap();
    result.await.unwrap()
}

#[session_test]
#[ignore = "a subject"]
async fn first(global: Global, scope: Scope) {
    let user = scope.unique("user");
    let id = on_the_worker(GLOBAL.open_async(format!("{user}1@example.test"))).await;
    log(&user);
    log("first");
    wait_for_log("second").await;
    // The other test has made the second, by this one's name.
    assert_eq!(Proxy::owned(&global), [id, 20]);
    log("checked");
}

#[session_test]
#[ignore = "a subject"]
async fn second(global: Global, scope: Scope) {
    wait_for_log("first").await;
    let logged = std::fs::read_to_string(session_test_tests::subject::outside().join("log"));
    GLOBAL.open_at(20, logged.unwrap().lines().next().unwrap());

    let mut expected = vec![GLOBAL.open("no name")];
    // Their numbers pass 10, so one starts with the number of the first test's name.
    for _ in 0..12 {
        let user = scope.unique("user");
        expected.push(on_the_worker(async move { GLOBAL.open(&user) }).await);
    }
    assert_eq!(Proxy::owned(&global), expected);
    log("second");
    wait_for_log("checked").await;
}

#[test]
fn a_session_is_the_named_tests_and_else_the_callers() {
    Sandbox::new()
        .run(&["owners::first", "owners::second"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn is_named_without_the_proxy(scope: Scope) {
    let user = scope.unique("user");
    on_the_worker(GLOBAL.open_async(user)).await;
}

#[session_test]
#[ignore = "a subject"]
async fn needs_the_worker(global: Global, scope: Scope) {
    let id = on_the_worker(GLOBAL.open_async(scope.unique("user"))).await;
    assert_eq!(Proxy::owned(&global), [id]);
}

#[test]
fn an_owner_that_holds_no_proxy_fails() {
    let subjects = [
        "owners::is_named_without_the_proxy",
        "owners::needs_the_worker",
    ];
    let run = Sandbox::new().launch(&subjects).one_at_a_time().run();
    run.failed("teardown cannot reach")
        .says("Store 0, from `open_async`");
}

#[session_test]
#[ignore = "a subject"]
async fn ends_before_its_jobs(_global: Global, scope: Scope) {
    let user = scope.unique("user");
    scope.defer(async move {
        let carried = Scope::for_name(&user).unwrap();
        on_the_worker(GLOBAL.open_async(user)).await;
        // It is bound over there, where it has none of this step's rights.
        on_the_worker(async move { carried.bind(GLOBAL.open_async("a".into())).await }).await;
    });
}

#[test]
fn a_late_create_does_not_stop_a_shared_worker_and_is_closed() {
    let subjects = ["owners::ends_before_its_jobs", "owners::needs_the_worker"];
    Sandbox::new()
        .launch(&subjects)
        .one_at_a_time()
        .run()
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn interferes_through_the_worker(_global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    let user = scope.unique("user");
    let carried = Scope::for_name(&user).unwrap();
    let _ = on_the_worker(carried.bind(async { GLOBAL.close(0) })).await;
    on_the_worker(async move { GLOBAL.open_at(0, &user) }).await;
}

#[session_test]
#[ignore = "a subject"]
async fn owner(_global: Global) {
    GLOBAL.open("the owner");
    log("owned");
    wait_for_log("done").await;
    assert_eq!(
        on_the_worker(async { GLOBAL.user(0) }).await.unwrap(),
        "the owner"
    );
}

#[test]
fn a_refusal_does_not_stop_a_shared_worker() {
    let run = Sandbox::new().run(&["owners::interferes_through_the_worker", "owners::owner"]);
    run.failed("called `close`")
        .says("called `open_at`")
        .says("belongs to `owners::owner`")
        .test_passed("owners::owner");
}

#[session_test]
#[ignore = "a subject"]
async fn reads_theirs(_global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    let id = GLOBAL.open("mine");
    assert_eq!(GLOBAL.records(), [(id, Some("mine".into()))]);
    GLOBAL.user(0);
}

#[test]
fn a_tracked_use_is_refused_except_inside_a_listing() {
    let run = Sandbox::new().run(&["owners::reads_theirs", "owners::owner"]);
    run.failed("interference: `owners::reads_theirs` called `user`")
        .says(concat!("`user` at ", file!()))
        .test_passed("owners::owner");
}

#[session_test]
#[ignore = "a subject"]
async fn waits_to_be_let_in(global: Global, scope: Scope) {
    log(scope.unique("user"));
    log("waiting");
    wait_for_log("let in").await;
    assert_eq!(Proxy::owned(&global), [0]);
}

#[session_test]
#[ignore = "a subject"]
async fn lets_another_in(global: Global) {
    wait_for_log("waiting").await;
    let logged = std::fs::read_to_string(session_test_tests::subject::outside().join("log"));
    GLOBAL.open_after(&logged.unwrap());
    let owned = Proxy::owned(&global);
    log("let in");
    assert_eq!(owned, [1]);
}

#[test]
fn a_name_counts_inside_another_tests_create() {
    let subjects = ["owners::waits_to_be_let_in", "owners::lets_another_in"];
    Sandbox::new().run(&subjects).passed();
}

#[session_test]
fn an_outer_create_outside_any_test_leaves_the_session_to_its_owner(own: Own, scope: Scope) {
    let store: &Store = &own;
    let log_in = || store.log_in(&scope.unique("ada"));
    let id = std::thread::scope(|threads| threads.spawn(log_in).join().unwrap());
    assert_eq!(Proxy::owned(&own), [id]);
}

#[session_test]
#[ignore = "a subject"]
async fn logs_another_in(global: Global) {
    wait_for_log("waiting").await;
    let logged = std::fs::read_to_string(session_test_tests::subject::outside().join("log"));
    GLOBAL.log_in(&logged.unwrap());
    let owned = Proxy::owned(&global);
    log("let in");
    assert_eq!(owned, [0; 0]);
}

#[test]
fn an_outer_create_of_another_test_leaves_the_session_to_its_owner() {
    let subjects = ["owners::waits_to_be_let_in", "owners::logs_another_in"];
    Sandbox::new().run(&subjects).passed();
}
