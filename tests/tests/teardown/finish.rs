//! `Proxy::finish` runs its steps with the guarantees of teardown.

use std::io;
use std::sync::Mutex;

use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::prelude::*;

#[session_proxy(manager = Mutex<Vec<&'static str>>, id = &'static str)]
impl Clients {
    #[per_test]
    fn start() -> Mutex<Vec<&'static str>> {
        Mutex::default()
    }

    #[creates]
    fn open(&self, name: &'static str) -> &'static str {
        self.lock().unwrap().push(name);
        name
    }

    #[closes]
    async fn close(&self, name: &'static str) {
        match name {
            "blocking" => use_a_blocking_client(),
            _ => timeout(Duration::from_secs(20), reply_from_a_server())
                .await
                .unwrap(),
        }
        self.lock().unwrap().retain(|open| *open != name);
        log(format!("close {name}"));
    }

    #[audit]
    fn all(clients: &Mutex<Vec<&'static str>>) -> Vec<&'static str> {
        clients.lock().unwrap().clone()
    }

    #[shutdown]
    fn stop(_: &Mutex<Vec<&'static str>>) {
        log("shut down");
    }
}

/// Such a client has a runtime of its own, which panics inside another.
fn use_a_blocking_client() {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {});
}

/// Takes real time, during which a paused clock would jump to its next timer.
async fn reply_from_a_server() {
    let (sender, reply) = oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(50));
        sender.send(())
    });
    reply.await.unwrap();
}

subjects!(
    #[session_test]
    async fn closes_with_a_blocking_client(clients: Clients) {
        clients.open("blocking");
        Proxy::finish(clients).await;
        log("finished");
    }
);

#[test]
fn a_close_may_use_a_blocking_client() {
    for run in each_flavor("finish::closes_with_a_blocking_client") {
        run.passed()
            .logged(&["close blocking", "shut down", "finished"]);
    }
}

#[session_test(start_paused = true, timeout = "30s")]
#[ignore = "a subject"]
async fn closes_on_paused_time(clients: Clients, clock: Clock) {
    const HOUR: Duration = Duration::from_secs(3_600);
    let start = clock.now();
    clients.open("remote");
    Proxy::finish(clients).await;
    assert_eq!(clock.now(), start);

    sleep(HOUR).await;
    assert!(clock.now() >= start + HOUR);
}

#[test]
fn a_close_runs_on_real_time_and_the_clock_is_then_paused_again() {
    let run = Sandbox::new().run(&["finish::closes_on_paused_time"]);
    run.passed().logged(&["close remote", "shut down"]);
}

subjects!(
    #[session_test]
    async fn has_a_fault_armed(sessions: Sessions) {
        sessions.open("a");
        inject!(sessions, close).fail(io::Error::other("injected"));
        Proxy::finish(sessions.clone()).await;
        sessions.close("another").await.unwrap_err();
    }
);

#[test]
fn a_close_meets_no_injected_fault() {
    for run in each_flavor("finish::has_a_fault_armed") {
        run.passed().closed_its_session();
    }
}

subjects!(
    #[session_test(teardown_timeout = "1s")]
    async fn has_a_close_that_blocks(sessions: Sessions) {
        sessions.open("a");
        sessions.open("blocks");
        Proxy::finish(sessions).await;
        log("finished");
    }
);

#[test]
fn a_close_that_blocks_stops_neither_the_next_nor_the_test() {
    for run in each_flavor("finish::has_a_close_that_blocks") {
        run.failed("closing Sessions \"blocks\" timed out")
            .says("blocked its thread");
        run.logged(&["open a", "open blocks", "close a", "finished"])
            .left(&["blocks"]);
    }
}

subjects!(
    #[session_test]
    async fn has_a_stray(clients: Clients) {
        clients.lock().unwrap().push("stray");
        Proxy::finish(clients).await;
    }
);

#[test]
fn the_audit_comes_before_the_shutdown() {
    for run in each_flavor("finish::has_a_stray") {
        run.failed("1 session appeared that no test created: \"stray\"");
        run.logged(&["shut down"]);
    }
}
