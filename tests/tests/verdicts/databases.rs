//! A session that cannot be closed while a fixture or task of the test uses it.

use std::process::Command;
use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};

use crate::slots::{OnDrop, keep_in_a_task};
use crate::tasks::on_own_runtimes;

type Connection = Arc<()>;

#[derive(Default)]
struct Server {
    database: Connection,
    /// That of a child which the server needs, if any.
    process: Mutex<Option<u32>>,
}

#[session_proxy(manager = Server, id = &'static str)]
impl Databases {
    #[shared]
    fn default() -> Server;

    #[creates]
    fn create(&self, name: &'static str) -> &'static str {
        name
    }

    #[closes]
    fn remove(&self, name: &'static str) -> Result<(), &'static str> {
        let process = *self.process.lock().unwrap();
        let is_in_use = Arc::strong_count(&self.database) > 1;
        if process.is_some_and(|id| !std::fs::exists(format!("/proc/{id}")).unwrap()) {
            return Err("the server is down");
        }
        log(if is_in_use { "refused" } else { "removed" });
        match name {
            _ if !is_in_use => Ok(()),
            "panicky" => panic!("a client is connected"),
            _ => Err("a client is connected"),
        }
    }
}

#[session_fixture(Client)]
fn client(databases: Databases) -> Connection {
    databases.create("a");
    Arc::clone(&databases.database)
}

#[session_test]
#[ignore = "a subject"]
fn has_a_newer_fixture(_client: Client) {}

#[test]
fn a_fixture_is_dropped_before_what_it_has_created_is_closed() {
    let run = Sandbox::new().run(&["databases::has_a_newer_fixture"]);
    run.passed().logged(&["removed"]);
}

#[session_fixture(First)]
fn first(scope: Scope) -> Box<dyn Send + Sync> {
    scope.defer(async { log("first's step") });
    Box::new(OnDrop(|| log("first")))
}

#[session_fixture(Second)]
fn second(_first: First) -> Box<dyn Send + Sync> {
    Box::new(OnDrop(|| log("second")))
}

#[session_test]
#[ignore = "a subject"]
async fn interleaves(_first: First, scope: Scope) {
    scope.defer(async { log("between") });
    scope.fixture::<Second>().await.unwrap();
    scope.defer(async { log("newest") });
}

#[test]
fn fixtures_take_their_place_among_the_steps() {
    let run = Sandbox::new().run(&["databases::interleaves"]);
    run.passed()
        .logged(&["newest", "second", "between", "first", "first's step"]);
}

#[session_fixture(Pool)]
fn pool(databases: Databases) -> Connection {
    Arc::clone(&databases.database)
}

subjects!(
    #[session_test]
    async fn has_an_older_fixture(_pool: Pool, databases: Databases) {
        databases.create("a");
    }

    #[session_test]
    async fn has_a_task(databases: Databases) {
        databases.create("a");
        keep_in_a_task(Arc::clone(&databases.database));
    }

    #[session_test]
    async fn has_a_blocking_task(databases: Databases) {
        databases.create("a");
        let connection = Arc::clone(&databases.database);
        tokio::task::spawn_blocking(move || {
            let _connection = connection;
            log("connected");
            wait_for_log_blocking("refused");
        });
        wait_for_log("connected").await;
    }

    #[session_test]
    async fn has_a_close_that_panics(databases: Databases) {
        databases.create("panicky");
        keep_in_a_task(Arc::clone(&databases.database));
    }

    #[session_test]
    async fn has_a_server_of_its_own(databases: Databases, scope: Scope) {
        let server = scope.spawn_child(Command::new("cat")).unwrap();
        *databases.process.lock().unwrap() = Some(server.id());
        databases.create("a");
        keep_in_a_task(Arc::clone(&databases.database));
    }

    #[session_test]
    async fn never_lets_go(databases: Databases) {
        databases.create("a");
        std::mem::forget(Arc::clone(&databases.database));
        keep_in_a_task(());
    }
);

#[test]
fn the_close_is_tried_again_once_they_are_gone() {
    for subject in [
        "has_an_older_fixture",
        "has_a_task",
        "has_a_close_that_panics",
        "has_a_server_of_its_own",
    ] {
        for run in on_own_runtimes(&format!("databases::{subject}")) {
            run.passed().logged(&["refused", "removed"]);
        }
    }
}

#[test]
fn a_blocking_task_is_such_a_task() {
    let subject = "databases::has_a_blocking_task";
    let flavors = ["current_thread", "local", "sync"];
    for launch in crate::flavors::launch_flavors(subject, &flavors, &[]) {
        let run = launch.env("SESSION_TEST_TIMEOUT_SCALE", "20").run();
        run.passed().logged(&["connected", "refused", "removed"]);
    }
}

#[test]
fn a_second_failure_fails_the_test() {
    for run in on_own_runtimes("databases::never_lets_go") {
        run.failed("teardown failed: closing Databases \"a\": ")
            .says("a client is connected")
            .says("was tried again")
            .logged(&["refused", "refused"]);
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_nothing_that_could_let_go(databases: Databases) {
    databases.create("a");
    std::mem::forget(Arc::clone(&databases.database));
}

#[test]
fn there_is_no_second_try_if_nothing_can_change() {
    let run = Sandbox::new().run(&["databases::has_nothing_that_could_let_go"]);
    run.failed("a client is connected").logged(&["refused"]);
}

#[session_proxy(manager = Connection, id = u8)]
impl Embedded {
    #[per_test]
    fn default() -> Connection;

    #[creates]
    fn create(&self) -> u8 {
        7
    }

    #[closes]
    fn remove(&self, _id: u8) -> Result<(), &'static str> {
        if Arc::strong_count(self) > 1 {
            log("refused");
            return Err("a client is connected");
        }
        log("removed");
        Ok(())
    }

    #[shutdown]
    fn stop(_server: &Connection) {
        log("stopped");
    }
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_manager_of_its_own(embedded: Embedded) {
    embedded.create();
    keep_in_a_task(Arc::clone(&embedded));
}

#[test]
fn the_managers_shutdown_waits_for_the_second_try() {
    let run = Sandbox::new().run(&["databases::has_a_manager_of_its_own"]);
    run.passed().logged(&["refused", "removed", "stopped"]);
}

#[derive(Default)]
struct Locked(Arc<tokio::sync::Mutex<()>>);

#[session_test::track(id = u8, creates(open), closes(close))]
impl Locked {
    fn open(&self) -> u8 {
        1
    }

    async fn close(&self, _id: u8) {
        let _lock = self.0.lock().await;
        log("closed");
    }
}

#[session_test(teardown_timeout = "1s")]
#[ignore = "a subject"]
async fn leaves_a_task_with_the_lock(scope: Scope) {
    let manager = scope.manage(Arc::new(Locked::default()));
    manager.open();
    let lock = Arc::clone(&manager.0).lock_owned().await;
    tokio::spawn(async move {
        let _lock = lock;
        std::future::pending::<()>().await;
    });
}

#[test]
fn a_close_that_a_task_has_held_up_is_made_when_that_is_gone() {
    let run = Sandbox::new().run(&["databases::leaves_a_task_with_the_lock"]);
    run.failed("timed out")
        .says("`scope.spawn`")
        .logged(&["closed"]);
}
