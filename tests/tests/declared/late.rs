//! Tracked creates after the end of the body.

use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::rooms::ROOMS;

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn creates_late(scope: Scope) {
    let gate = scope.gate("the end");
    let passed = gate.pass();
    let task = tokio::spawn(async {
        passed.await;
        ROOMS.connect("by a task").await;
    });
    gate.reached().await.unwrap();
    scope.defer(async { task.await.unwrap() });
}

#[test]
fn a_late_create_is_admitted_and_closed() {
    let run = Sandbox::new().run(&["late::creates_late"]);
    run.passed().logged(&["open by a task", "close by a task"]);
}

#[session_test]
#[ignore = "a subject"]
async fn creates_without_end(scope: Scope) {
    tokio::spawn(async {
        for number in 0.. {
            ROOMS.connect(&format!("task {number}")).await;
        }
    });
    scope.spawn(async {
        for number in 0.. {
            ROOMS.connect(&format!("scoped {number}")).await;
        }
    });
    let gate = scope.gate("the end");
    scope.spawn_thread(move || {
        gate.pass().blocking();
        for number in 0.. {
            ROOMS.open(&format!("thread {number}"));
        }
    });
    wait_for_log("open scoped 1").await;
    scope.gate("the end").reached().await.unwrap();
}

#[test]
fn callers_that_create_without_end_leave_nothing() {
    Sandbox::new()
        .run(&["late::creates_without_end"])
        .passed()
        .left(&[]);
}

/// Its close needs the lock that a caller of `open` holds.
#[derive(Default)]
struct Service {
    lock: tokio::sync::Mutex<()>,
}

impl Service {
    async fn open(&self, id: u8) -> u8 {
        log(format!("open {id}"));
        id
    }

    async fn close(&self, id: u8) {
        let _guard = self.lock.lock().await;
        log(format!("close {id}"));
    }
}

#[derive(Default)]
struct TrackedService(Service);

#[track(id = u8, creates(open), closes(close))]
impl TrackedService {
    async fn open(&self, id: u8) -> u8 {
        self.0.open(id).await
    }

    async fn close(&self, id: u8) {
        self.0.close(id).await;
    }
}

#[session_proxy(manager = Service, id = u8)]
impl Calls {
    #[per_test]
    fn default() -> Service;
    #[creates]
    async fn open(&self, id: u8) -> u8;
    #[closes]
    async fn close(&self, id: u8);
}

#[session_test]
#[ignore = "a subject"]
async fn creates_late_under_a_lock(scope: Scope) {
    let service = scope.manage(Arc::new(TrackedService::default()));
    service.open(1).await;
    let passed = scope.gate("the end").pass();
    tokio::spawn(async move {
        let _guard = service.0.lock.lock().await;
        passed.await;
        service.open(2).await;
    });
    scope.gate("the end").reached().await.unwrap();
}

#[session_test]
#[ignore = "a subject"]
async fn creates_late_under_a_lock_through_a_proxy(scope: Scope, calls: Calls) {
    calls.open(1).await;
    let passed = scope.gate("the end").pass();
    tokio::spawn(async move {
        let _guard = calls.lock.lock().await;
        passed.await;
        calls.open(2).await;
    });
    scope.gate("the end").reached().await.unwrap();
}

#[test]
fn a_late_create_does_not_keep_its_callers_locks_from_teardown() {
    let sandbox = Sandbox::new();
    sandbox.run(&["late::creates_late_under_a_lock"]).passed();
    let mut log = sandbox.log();
    log.sort();
    assert_eq!(log, ["close 1", "close 2", "open 1", "open 2"]);

    let run = Sandbox::new().run(&["late::creates_late_under_a_lock_through_a_proxy"]);
    run.passed().logged(&["open 1", "close 1"]);
}

#[derive(Default)]
struct Refilling(u32);

#[track(id = u32, creates(open), closes(close))]
impl Refilling {
    fn open(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    fn close(&mut self, _id: u32) {
        self.open();
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_a_close_that_refills(scope: Scope) {
    scope
        .manage(Arc::new(Mutex::new(Refilling::default())))
        .lock()
        .unwrap()
        .open();
}

#[test]
fn a_close_that_refills_its_pool_ends_the_test_and_is_named() {
    let run = Sandbox::new().run(&["late::has_a_close_that_refills"]);
    run.failed("teardown keeps adding steps")
        .says(concat!("which teardown had created by `open` at ", file!()))
        .says("does a close create a session")
        .omits("also:");
}
