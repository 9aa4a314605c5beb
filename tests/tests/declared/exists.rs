//! `exists` as a closure, for a manager that has no such method.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::log;

#[derive(Default)]
struct Shells(BTreeSet<u8>);

#[track(
    id = u8,
    creates(open, claims = id),
    closes(close),
    closes(pretend_to_close, verify),
    lists(ids),
    exclusive(close_all),
    exists = |shells, id| shells.ids().contains(id),
)]
impl Shells {
    fn open(&mut self, id: u8) {
        self.0.insert(id);
    }

    fn close(&mut self, id: u8) {
        log(format!("close {id}"));
        self.0.remove(&id);
    }

    fn pretend_to_close(&self, _id: u8) {}

    fn ids(&self) -> Vec<u8> {
        self.0.iter().copied().collect()
    }

    fn close_all(&mut self) {
        self.0.clear();
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn closes_all(scope: Scope) {
    let shells = scope.manage(Arc::new(Mutex::new(Shells::default())));
    shells.lock().unwrap().open(1);
    shells.lock().unwrap().close_all();
}

#[test]
fn a_session_that_has_gone_is_no_leak_and_is_not_closed() {
    let run = Sandbox::new().run(&["exists::closes_all"]);
    run.passed().logged(&[]);
}

#[session_fixture(Seeded, shared)]
fn seeded() -> Mutex<Shells> {
    Mutex::new(Shells([1].into()))
}

#[session_test]
#[ignore = "a subject"]
fn joins_one_and_opens_another(shells: Seeded) {
    shells.lock().unwrap().open(1);
    shells.lock().unwrap().open(2);
}

#[test]
fn the_closure_sees_sessions_that_the_test_does_not() {
    let run = Sandbox::new().run(&["exists::joins_one_and_opens_another"]);
    run.passed().logged(&["close 2"]);
}

#[session_test]
#[ignore = "a subject"]
fn pretends(shells: Seeded) {
    shells.lock().unwrap().open(2);
    shells.lock().unwrap().pretend_to_close(2);
}

#[test]
fn the_closure_verifies_a_close() {
    let run = Sandbox::new().run(&["exists::pretends"]);
    run.failed("is still there").logged(&["close 2"]);
}

static NAMES: Mutex<BTreeSet<char>> = Mutex::new(BTreeSet::new());

#[track(id = char, creates(claims = name), exists = |name| NAMES.lock().unwrap().contains(name))]
fn register(name: char) {
    NAMES.lock().unwrap().insert(name);
}

#[track(id = char, closes)]
fn unregister(name: char) {
    NAMES.lock().unwrap().remove(&name);
    log(format!("unregister {name}"));
}

#[session_test]
#[ignore = "a subject"]
fn registers_two_and_loses_one() {
    register('a');
    register('b');
    NAMES.lock().unwrap().remove(&'a');
}

#[test]
fn on_a_function_the_closure_takes_only_the_id() {
    let run = Sandbox::new().run(&["exists::registers_two_and_loses_one"]);
    run.passed().logged(&["unregister b"]);
}

struct Pipes;

#[track(id = u8, creates(open), closes(close), exclusive(close_all))]
impl Pipes {
    fn open(&self) -> u8 {
        0
    }

    fn close(&self, _id: u8) {}

    fn close_all(&self) {}
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn closes_all_without_exists(scope: Scope) {
    let pipes = scope.manage(Arc::new(Pipes));
    pipes.open();
    pipes.close_all();
}

#[test]
fn without_exists_the_report_names_the_exclusive_call() {
    Sandbox::new()
        .run(&["exists::closes_all_without_exists"])
        .failed("the body left 1 session open")
        .says("if it ends them, declare `exists`");
}

#[derive(Default)]
struct Tabs(tokio::sync::Mutex<BTreeSet<u16>>);

#[track(
    id = u16,
    creates(open),
    closes(close),
    lists(ids),
    exists = async |tabs, id| tabs.ids().await.contains(id),
)]
impl Tabs {
    async fn open(&self, id: u16) -> u16 {
        self.0.lock().await.insert(id);
        id
    }

    /// It forgets to close the first.
    async fn close(&self, id: u16) {
        log(format!("close {id}"));
        self.0.lock().await.retain(|other| *other != id || id == 1);
    }

    async fn ids(&self) -> Vec<u16> {
        self.0.lock().await.iter().copied().collect()
    }
}

#[session_test]
#[ignore = "a subject"]
async fn has_an_async_closure(scope: Scope) {
    let tabs = scope.manage(Arc::new(Tabs::default()));
    for id in 1..=3 {
        tabs.open(id).await;
    }
    tabs.0.lock().await.remove(&3);
}

#[test]
fn the_closure_may_be_async() {
    let run = Sandbox::new().run(&["exists::has_an_async_closure"]);
    run.failed("is still there").logged(&["close 2", "close 1"]);
}
