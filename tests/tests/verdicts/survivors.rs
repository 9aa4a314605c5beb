//! A close that succeeds, and after which `exists` still finds the session.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::tasks::on_own_runtimes;

/// `close` does nothing for a room whose name begins with "stuck".
#[derive(Default)]
struct Rooms(Mutex<BTreeSet<String>>);

#[track(
    id = String,
    creates(open),
    closes(close),
    closes(pretend),
    closes(close_soon),
    closes(close_under),
    exists(has),
)]
impl Rooms {
    fn open(&self, name: &str) -> String {
        self.0.lock().unwrap().insert(name.to_owned());
        name.to_owned()
    }

    fn close(&self, name: &str) {
        log(format!("close {name}"));
        if !name.starts_with("stuck") {
            self.0.lock().unwrap().remove(name);
        }
    }

    fn pretend(&self, _name: &str) {}

    /// It ends the room only once teardown has asked about it.
    fn close_soon(self: &Arc<Self>, name: &str) {
        let (rooms, name) = (Arc::clone(self), name.to_owned());
        tokio::spawn(async move {
            wait_for_log("teardown asks").await;
            rooms.0.lock().unwrap().remove(&name);
        });
    }

    fn close_under(&self, name: &str, locked: &mut BTreeSet<String>) {
        locked.remove(name);
    }

    fn has(&self, name: &str) -> bool {
        let has = self.0.lock().unwrap().contains(name);
        if name == "slow" && Scope::current().unwrap().try_fixture::<InBody>().is_none() {
            log("teardown asks");
        }
        has
    }
}

#[session_fixture(InBody)]
fn in_body() {}

fn rooms(scope: &Scope) -> Arc<Rooms> {
    scope.manage(Arc::default())
}

subjects!(
    #[session_test]
    async fn pretends(scope: Scope) {
        let rooms = rooms(&scope);
        rooms.pretend(&rooms.open("a"));
    }

    #[session_test]
    async fn pretends_in_a_task(scope: Scope) {
        let rooms = rooms(&scope);
        tokio::spawn(async move { rooms.pretend(&rooms.open("a")) })
            .await
            .unwrap();
    }

    #[session_test]
    async fn pretends_on_a_plain_thread(scope: Scope) {
        let rooms = rooms(&scope);
        let room = rooms.open("a");
        std::thread::spawn(move || rooms.pretend(&room))
            .join()
            .unwrap();
    }

    #[session_test]
    async fn closes_in_the_background(scope: Scope) {
        let rooms = rooms(&scope);
        rooms.close_soon(&rooms.open("slow"));
        scope.fixture::<InBody>().await.unwrap();
    }
);

#[test]
fn it_fails_the_test_and_teardown_closes_the_session() {
    for subject in [
        "pretends",
        "pretends_in_a_task",
        "pretends_on_a_plain_thread",
    ] {
        for run in on_own_runtimes(&format!("survivors::{subject}")) {
            run.failed("`pretend` at tests/tests/verdicts/survivors.rs")
                .says("Rooms \"a\" is still there")
                .says("closed by teardown")
                .logged(&["close a"]);
        }
    }
}

#[test]
fn a_close_that_finishes_within_the_grace_is_one() {
    let subject = "survivors::closes_in_the_background";
    for launch in crate::flavors::launch_flavors(subject, crate::tasks::WITH_OWN_RUNTIME, &[]) {
        launch
            .env("SESSION_TEST_TIMEOUT_SCALE", "20")
            .run()
            .passed();
    }
}

#[session_test]
#[ignore = "a subject"]
fn leaves_many_that_teardown_cannot_close(scope: Scope) {
    let rooms = rooms(&scope);
    for number in 0..100 {
        rooms.open(&format!("stuck {number}"));
    }
}

/// With a grace for each, the run would outlast the check's patience.
#[test]
fn teardowns_own_close_is_verified_too() {
    let run = Sandbox::new().run(&["survivors::leaves_many_that_teardown_cannot_close"]);
    run.failed("teardown's close succeeded, but")
        .says("its cleanup FAILED");
}

#[session_test]
fn exists_is_not_asked_under_a_lock_that_the_caller_holds(scope: Scope) {
    let rooms = rooms(&scope);
    let room = rooms.open("a");
    rooms.close_under(&room, &mut rooms.0.lock().unwrap());
    assert!(scope.sessions::<String>().is_empty());
}

#[session_test]
#[ignore = "a subject"]
fn sees_the_id_go_to_a_stranger(scope: Scope) {
    let rooms = rooms(&scope);
    rooms.close(&rooms.open("a"));
    rooms.0.lock().unwrap().insert("a".to_owned());
}

#[test]
fn a_session_that_was_gone_is_not_taken_for_its_successor() {
    let run = Sandbox::new().run(&["survivors::sees_the_id_go_to_a_stranger"]);
    run.passed().logged(&["close a"]);
}

#[session_proxy(manager = (), id = u8)]
impl Unanswering {
    #[per_test]
    fn start() {}

    #[creates]
    fn open(&self) -> u8 {
        7
    }

    #[closes]
    fn close(&self, _id: u8) {}

    #[exists]
    fn has(&self, _id: u8) -> Result<bool, &'static str> {
        Err("no such session")
    }
}

#[session_test]
fn an_exists_that_fails_is_no_evidence(sessions: Unanswering) {
    sessions.close(sessions.open());
    assert!(Proxy::owned(&sessions).is_empty());
}

#[session_proxy(manager = tokio::sync::Mutex<()>, id = u8)]
impl Busy {
    #[per_test]
    fn default() -> tokio::sync::Mutex<()>;

    #[creates]
    fn open(&self) -> u8 {
        7
    }

    #[closes]
    async fn close(&self, _id: u8) {}

    #[exists]
    async fn has(&self, _id: u8) -> bool {
        drop(self.lock().await);
        false
    }
}

#[session_test]
async fn a_close_does_not_wait_for_an_exists_that_its_caller_obstructs(sessions: Busy) {
    let _held = sessions.lock().await;
    sessions.close(sessions.open()).await;
    assert!(Proxy::owned(&sessions).is_empty());
}

#[session_test(teardown_timeout = "1s")]
#[ignore = "a subject"]
async fn gets_no_answer(sessions: Busy) {
    sessions.close(sessions.open()).await;
    let id = sessions.open();
    std::mem::forget(sessions.lock().await);
    sessions.close(id).await;
}

#[test]
fn an_exists_that_never_answers_is_no_evidence() {
    Sandbox::new().run(&["survivors::gets_no_answer"]).passed();
}
