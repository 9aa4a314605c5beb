//! `deny_leaks`, where a server closes a session a moment after its client has hung up.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use session_test::prelude::*;
use session_test_tests::{Sandbox, run_all};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};

use crate::flavors::{EVERY, each_flavor, launch_flavors};
use crate::slots::{OnDrop, SLOTS};

/// The server runs `open` for the connection, and drops the result when that has ended.
async fn connect<G: Send>(scope: &Scope, open: impl FnOnce() -> G + Send + 'static) -> TcpStream {
    let listener: TcpListener = scope.async_listener().unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap())
        .await
        .unwrap();
    let (opened, has_opened) = tokio::sync::oneshot::channel();
    scope.spawn(async move {
        let (mut connection, _) = listener.accept().await.unwrap();
        let _session = open();
        opened.send(()).unwrap();
        let _ = connection.read_u8().await;
        tokio::time::sleep(Duration::from_millis(20)).await;
    });
    has_opened.await.unwrap();
    client
}

fn slot() -> impl Send {
    let id = SLOTS.open();
    OnDrop(move || SLOTS.close(id))
}

type Lines = Arc<Mutex<BTreeSet<u8>>>;

#[session_proxy(manager = Lines, id = u8)]
impl Listed {
    #[per_test(owns_all)]
    fn default() -> Lines;

    #[closes]
    fn close(&self, id: u8) {
        self.lock().unwrap().remove(&id);
    }

    #[lists]
    fn ids(&self) -> Vec<u8> {
        self.lock().unwrap().iter().copied().collect()
    }
}

subjects!(
    #[session_test(deny_leaks)]
    async fn hangs_up(scope: Scope) {
        connect(&scope, slot).await;
    }

    #[session_test(deny_leaks)]
    async fn hangs_up_on_a_listed_session(scope: Scope, listed: Listed) {
        let lines = Arc::clone(&listed);
        let open = move || {
            lines.lock().unwrap().insert(7);
            let (sender, receiver) = tokio::sync::oneshot::channel::<()>();
            Scope::current().unwrap().spawn(async move {
                let _ = receiver.await;
                lines.lock().unwrap().remove(&7);
            });
            sender
        };
        connect(&scope, open).await;
    }

    #[session_test(deny_leaks)]
    async fn has_nothing_open() {
        SLOTS.close(SLOTS.open());
    }

    #[session_test(deny_leaks)]
    async fn stays_connected(scope: Scope) {
        std::mem::forget(connect(&scope, slot).await);
    }
);

/// At this scale a whole grace would outlast the check's patience.
#[test]
fn the_grace_ends_with_the_last_close() {
    for subject in [
        "hangs_up",
        "hangs_up_on_a_listed_session",
        "has_nothing_open",
    ] {
        let launches = launch_flavors(&format!("hang_ups::{subject}"), EVERY, &[]).into_iter();
        for run in run_all(launches.map(|launch| launch.env("SESSION_TEST_TIMEOUT_SCALE", "100"))) {
            run.passed();
        }
    }
}

#[test]
fn a_session_that_only_teardown_ends_is_a_leak() {
    for run in each_flavor("hang_ups::stays_connected") {
        run.failed("the body left 1 session open")
            .says("but only during teardown");
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn has_failed_already() {
    SLOTS.open();
    panic!("boom");
}

#[test]
fn a_test_that_has_failed_gets_no_grace() {
    let launch = Sandbox::new().launch(&["hang_ups::has_failed_already"]);
    launch
        .env("SESSION_TEST_TIMEOUT_SCALE", "100")
        .run()
        .failed("boom");
}
