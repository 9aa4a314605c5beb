//! A refusal fails its own test, and spares the neighbours that need its caller to go on.

use std::collections::BTreeSet;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Sandbox, assert_has};

use crate::store::{GLOBAL, Global};

static DESK: Mutex<Desk> = Mutex::new(Desk(BTreeSet::new()));

struct Desk(BTreeSet<u32>);

#[track(id = u32, creates(open, claims = id), closes(close), closes(close_everywhere))]
impl Desk {
    fn open(&mut self, id: u32) {
        self.0.insert(id);
    }

    fn close(&mut self, id: u32) {
        self.0.remove(&id);
    }

    fn close_everywhere(&mut self, id: u32, in_store: u32) {
        self.0.remove(&id);
        let _ = GLOBAL.close(in_store);
    }

    fn drain(&mut self) {
        while let Some(id) = self.0.first().copied() {
            self.close(id);
        }
    }
}

#[session_proxy(manager = &'static Mutex<Desk>, id = u32)]
impl Desks {
    #[shared]
    fn start() -> &'static Mutex<Desk> {
        &DESK
    }

    #[closes]
    fn close(&self, id: u32) {
        let desk = self.lock();
        desk.unwrap_or_else(|poison| poison.into_inner()).close(id);
    }
}

#[session_test]
#[ignore = "a subject"]
async fn owner(_desks: Desks, _global: Global) {
    DESK.lock().unwrap().open(0);
    GLOBAL.open("the owner");
    log("owned");
    wait_for_log("done").await;
    assert_eq!(GLOBAL.truth(), [0]);
    assert!(DESK.try_lock().unwrap().0.contains(&0));
}

struct LogsOut;

impl Drop for LogsOut {
    fn drop(&mut self) {
        DESK.lock().unwrap().close(0);
        let _ = GLOBAL.close(0);
    }
}

#[session_test]
#[ignore = "a subject"]
async fn interferes_while_it_panics(_desks: Desks, _global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    let _logs_out = LogsOut;
    panic!("its own assertion");
}

#[test]
fn a_destructor_goes_on_during_a_panic() {
    let run = Sandbox::new().run(&["refusals::interferes_while_it_panics", "refusals::owner"]);
    run.says("its own assertion")
        .says("called `close`")
        .omits("left behind")
        .test_passed("refusals::owner");
}

#[session_test]
#[ignore = "a subject"]
async fn interferes_with_a_second_manager(_desks: Desks, _global: Global, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    DESK.lock().unwrap().close_everywhere(1, 0);
}

#[test]
fn another_managers_refusal_does_not_poison_the_lock() {
    let subject = "refusals::interferes_with_a_second_manager";
    let run = Sandbox::new().run(&[subject, "refusals::owner"]);
    run.failed("interference").test_passed("refusals::owner");
}

#[session_test]
#[ignore = "a subject"]
fn is_outlived(_desks: Desks, scope: Scope) {
    scope.spawn_thread(|| {
        wait_for_log_blocking("owned");
        let _ = std::panic::catch_unwind(|| DESK.lock().unwrap().close(0));
        log("done");
    });
}

#[test]
fn a_refusal_after_its_test_does_not_poison_the_lock() {
    let launch = Sandbox::new().launch(&["refusals::is_outlived", "refusals::owner"]);
    let run = launch.one_at_a_time().run();
    assert_has(&run.passed().stderr, "interference");
}

#[session_test]
#[ignore = "a subject"]
async fn idles(_desks: Desks) {
    DESK.lock().unwrap().open(0);
    log("owned");
    wait_for_log("done").await;
}

#[session_test(timeout = "20s")]
#[ignore = "a subject"]
async fn retries_for_ever(_desks: Desks, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    DESK.lock().unwrap().drain();
}

#[test]
fn a_loop_that_retries_a_refused_call_is_stopped_in_the_end() {
    let run = Sandbox::new().run(&["refusals::retries_for_ever", "refusals::idles"]);
    run.failed("interference").test_passed("refusals::idles");
}
