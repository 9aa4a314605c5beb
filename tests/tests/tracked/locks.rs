//! A manager behind a mutex, whose tracked methods run while their caller holds it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};

static TABLE: Mutex<Table> = Mutex::new(Table(BTreeSet::new()));

struct Table(BTreeSet<String>);

#[track(
    id = String,
    creates(open, claims = name),
    closes(close, verify),
    closes(pretend_to_close, verify),
    exclusive(clear),
)]
impl Table {
    fn open(&mut self, name: &str) {
        self.0.insert(name.to_owned());
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        log(format!("close {name}"));
        self.0
            .take(name)
            .map(drop)
            .ok_or_else(|| "not found".to_owned())
    }

    fn pretend_to_close(&mut self, _name: &str) {}

    fn clear(&mut self) {
        self.0.clear();
    }
}

#[session_proxy(manager = &'static Mutex<Table>, id = String)]
impl Tables {
    #[shared]
    fn start() -> &'static Mutex<Table> {
        &TABLE
    }

    #[closes]
    fn close(&self, name: &str) -> Result<(), String> {
        self.lock().unwrap().close(name)
    }

    #[exists]
    fn has(&self, name: &str) -> bool {
        self.lock().unwrap().0.contains(name)
    }
}

#[session_test]
#[ignore = "a subject"]
fn claims_and_closes(tables: Tables) {
    TABLE.lock().unwrap().open("a");
    TABLE.lock().unwrap().open("b");
    TABLE.lock().unwrap().close("a").unwrap();
    assert_eq!(Proxy::owned(&tables), ["b"]);
}

#[test]
fn exists_is_not_asked_under_the_lock() {
    let run = Sandbox::new().run(&["locks::claims_and_closes"]);
    run.passed().logged(&["close a", "close b"]);
}

#[session_test]
#[ignore = "a subject"]
fn closes_in_vain(_tables: Tables) {
    TABLE.lock().unwrap().open("a");
    TABLE.lock().unwrap().pretend_to_close("a");
}

#[test]
fn a_close_under_the_lock_is_verified_at_teardown() {
    let run = Sandbox::new().run(&["locks::closes_in_vain"]);
    run.failed(r#"`exists` says that Tables "a" is still there"#)
        .logged(&["close a"]);
}

#[session_test]
#[ignore = "a subject"]
async fn owner(tables: Tables) {
    TABLE.lock().unwrap().open("theirs");
    log("owned");
    wait_for_log("done").await;
    assert!(tables.has("theirs"));
}

#[session_test]
#[ignore = "a subject"]
async fn interferes(_tables: Tables, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    let _ = TABLE.lock().unwrap().close("theirs");
    TABLE.lock().unwrap().open("theirs");
    TABLE.lock().unwrap().clear();
}

#[test]
fn a_refusal_does_not_poison_the_lock() {
    let run = Sandbox::new().run(&["locks::interferes", "locks::owner"]);
    run.failed("interference: `locks::interferes` called `close`")
        .says("called `open`")
        .says("take `Exclusive<Tables>`");
    run.test_passed("locks::owner")
        .logged(&["owned", "done", "close theirs"]);
}

#[session_test]
#[ignore = "a subject"]
fn creates_after_the_body(_tables: Tables, scope: Scope) {
    let gate = scope.gate("the thread");
    scope.spawn_thread(move || {
        gate.pass().blocking();
        TABLE.lock().unwrap().open("late");
    });
    scope.gate("the thread").reached().blocking().unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn is_outlived(_tables: Tables, scope: Scope) {
    scope.spawn_thread(|| {
        wait_for_log_blocking("next");
        TABLE.lock().unwrap().open("late");
    });
}

#[session_test]
#[ignore = "a subject"]
async fn next(_tables: Tables) {
    log("next");
    wait_for_log("close late").await;
    assert!(!TABLE.is_poisoned());
}

#[test]
fn a_late_create_under_the_lock_is_closed_and_not_stopped() {
    for subject in ["locks::creates_after_the_body", "locks::is_outlived"] {
        let launch = Sandbox::new().launch(&[subject, "locks::next"]);
        launch.one_at_a_time().run().passed();
    }
}
