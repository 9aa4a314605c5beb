//! A guard that closes its session after teardown has.

use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::thread;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Sandbox, assert_has};

use crate::slots::{OnDrop, SLOTS, Slots, SlotsProxy, keep_in_a_task};

/// Lets the neighbour take the id once teardown has closed the session, and before the guard is dropped.
fn share_the_id(scope: &Scope) {
    scope.defer(async {
        log("freed");
        wait_for_log("taken").await;
    });
}

fn guard(mut close: impl FnMut(u32) + Send + Sync + 'static) -> impl Send + Sync {
    let id = SLOTS.open();
    let witness = OnDrop(|| log("dropped"));
    (OnDrop(move || close(id)), witness)
}

#[session_test]
#[ignore = "a subject"]
async fn takes_the_id() {
    wait_for_log("freed").await;
    let id = SLOTS.open();
    log("taken");
    wait_for_log("dropped").await;
    assert!(SLOTS.has(id));
}

#[session_test]
#[ignore = "a subject"]
async fn in_a_task(scope: Scope) {
    share_the_id(&scope);
    keep_in_a_task(guard(|id| SLOTS.close(id)));
}

#[session_test]
#[ignore = "a subject"]
async fn through_a_proxy(scope: Scope, slots: SlotsProxy) {
    share_the_id(&scope);
    keep_in_a_task(guard(move |id| slots.close(id)));
}

#[session_test]
#[ignore = "a subject"]
async fn without_a_stand_in(scope: Scope) {
    share_the_id(&scope);
    keep_in_a_task(guard(|id| _ = SLOTS.redeem(id)));
}

#[session_test]
#[ignore = "a subject"]
fn on_a_plain_thread(scope: Scope) {
    share_the_id(&scope);
    let guard = guard(|id| SLOTS.close(id));
    thread::spawn(move || {
        let _guard = guard;
        wait_for_log_blocking("taken");
    });
}

#[session_test]
#[ignore = "a subject"]
fn on_a_thread_of_the_scope(scope: Scope) {
    share_the_id(&scope);
    let guard = guard(|id| SLOTS.close(id));
    scope.spawn_thread(move || {
        let _guard = guard;
        wait_for_log_blocking("taken");
    });
}

#[session_fixture(Pool)]
fn pool() -> Mutex<Option<Box<dyn Send + Sync>>> {
    Mutex::default()
}

#[session_test]
#[ignore = "a subject"]
fn in_an_older_fixture(pool: Pool, scope: Scope) {
    share_the_id(&scope);
    *pool.lock().unwrap() = Some(Box::new(guard(|id| SLOTS.close(id))));
}

#[test]
fn it_does_not_meet_the_next_owner_of_the_id() {
    for subject in [
        "in_a_task",
        "through_a_proxy",
        "without_a_stand_in",
        "on_a_plain_thread",
        "on_a_thread_of_the_scope",
        "in_an_older_fixture",
    ] {
        let run = Sandbox::new().run(&[&format!("guards::{subject}"), "guards::takes_the_id"]);
        run.passed()
            .logged(&["close 0", "freed", "taken", "dropped", "close 0"]);
        assert_eq!(run.stderr, "");
    }
}

#[session_test]
#[ignore = "a subject"]
fn is_still_creating_the_id() {
    wait_for_log_blocking("freed");
    let id = SLOTS.open_slowly(|| {
        log("taken");
        wait_for_log_blocking("dropped");
    });
    assert!(SLOTS.has(id));
}

#[test]
fn it_does_not_meet_a_create_in_flight() {
    let subjects = [
        "guards::without_a_stand_in",
        "guards::is_still_creating_the_id",
    ];
    let run = Sandbox::new().run(&subjects);
    run.passed()
        .logged(&["close 0", "freed", "taken", "dropped", "close 0"]);
}

#[session_test]
#[ignore = "a subject"]
async fn alone() {
    keep_in_a_task(guard(|id| SLOTS.close(id)));
}

#[session_test]
#[ignore = "a subject"]
async fn on_a_manager_of_its_own(scope: Scope) {
    let slots = scope.manage(Arc::new(Slots::new()));
    let id = slots.open();
    keep_in_a_task((OnDrop(move || slots.close(id)), OnDrop(|| log("dropped"))));
}

#[session_fixture(Login)]
fn login() -> Box<dyn Send + Sync> {
    Box::new(guard(|id| SLOTS.close(id)))
}

#[session_test]
#[ignore = "a subject"]
fn as_a_fixture(_login: Login) {}

#[test]
fn the_manager_sees_one_close() {
    for subject in ["alone", "on_a_manager_of_its_own", "as_a_fixture"] {
        let run = Sandbox::new().run(&[&format!("guards::{subject}")]);
        run.passed().logged(&["close 0", "dropped"]);
    }
}

#[session_test]
#[ignore = "a subject"]
fn a_leaves_a_thread() {
    let guard = guard(|id| SLOTS.close(id));
    thread::spawn(move || {
        let _guard = guard;
        wait_for_log_blocking("taken");
    });
}

#[session_test]
#[ignore = "a subject"]
fn b_comes_after_its_end() {
    let id = SLOTS.open();
    log("taken");
    wait_for_log_blocking("dropped");
    assert!(!SLOTS.has(id), "it is still open");
}

#[test]
fn a_thread_that_outlives_its_test_is_kept_back_and_the_owner_is_told() {
    let launch =
        Sandbox::new().launch(&["guards::b_comes_after_its_end", "guards::a_leaves_a_thread"]);
    launch
        .one_at_a_time()
        .run()
        .failed("it is still open")
        .says("was kept from the manager");
}

/// The sender is dropped when the function has run.
type Job = (fn(), mpsc::Sender<()>);

fn on_the_pool(job: fn()) {
    static POOL: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (jobs, queue) = mpsc::channel::<Job>();
        thread::spawn(move || queue.into_iter().for_each(|(job, _done)| job()));
        jobs
    });
    let (done, finished) = mpsc::channel();
    POOL.send((job, done)).unwrap();
    let _ = finished.recv();
}

#[session_test]
#[ignore = "a subject"]
fn a_starts_a_pool() {
    on_the_pool(|| {});
    SLOTS.open();
}

#[session_test]
#[ignore = "a subject"]
fn b_has_the_pool_open_and_close() {
    on_the_pool(|| SLOTS.close(SLOTS.open()));
    assert!(!SLOTS.has(0));
}

#[test]
fn a_pool_may_close_what_it_has_created_anew() {
    let launch = Sandbox::new().launch(&[
        "guards::a_starts_a_pool",
        "guards::b_has_the_pool_open_and_close",
    ]);
    launch.one_at_a_time().run().passed();
}

/// Its close only asks for the removal, which comes when the task is dropped.
struct Jobs;

#[track(id = u32, creates(start), closes(cancel), closes(remove))]
impl Jobs {
    fn start(&self) -> u32 {
        7
    }

    fn cancel(&self, _id: u32) {
        log("cancel");
    }

    fn remove(&self, _id: u32) {
        log("remove");
    }
}

#[session_test]
#[ignore = "a subject"]
async fn closes_in_two_halves(scope: Scope) {
    let jobs = scope.manage(Arc::new(Jobs));
    let id = jobs.start();
    keep_in_a_task(OnDrop(move || jobs.remove(id)));
}

#[test]
fn the_second_half_of_a_close_goes_ahead() {
    let run = Sandbox::new().run(&["guards::closes_in_two_halves"]);
    run.passed().logged(&["cancel", "remove"]);
}

struct Tickets;

struct Stub;

#[track(id = u32, creates(issue), closes(void))]
impl Tickets {
    fn issue(&mut self) -> u32 {
        7
    }

    fn void(&mut self, _id: u32) -> Stub {
        Stub
    }
}

#[session_fixture(Office, shared)]
fn office() -> Arc<Mutex<Tickets>> {
    Arc::new(Mutex::new(Tickets))
}

#[session_test]
#[ignore = "a subject"]
async fn closes_under_the_lock(office: Office) {
    let id = office.lock().unwrap().issue();
    let watched = Arc::clone(&office);
    let witness = OnDrop(move || log(format!("poisoned: {}", watched.is_poisoned())));
    keep_in_a_task((OnDrop(move || _ = office.lock().unwrap().void(id)), witness));
}

#[test]
fn it_is_not_unwound_under_the_managers_lock() {
    let sandbox = Sandbox::new();
    sandbox.run(&["guards::closes_under_the_lock"]).passed();
    assert_has(&sandbox.log()[0], "poisoned: false");
}
