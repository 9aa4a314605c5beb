//! An id that another test's create has been given, while that create has yet to return.

use std::time::Duration;

use session_test::prelude::*;
use session_test_tests::subject::{log, pause, wait_for_log};
use session_test_tests::{Sandbox, assert_has};

use crate::slot_files::Manager;
use crate::slots::Slots;

/// Its create takes the lowest free id, and returns when the check says so.
#[session_test]
#[ignore = "a subject"]
async fn creates_slowly(slots: Slots) {
    wait_for_log("ready").await;
    let in_flight = async {
        log("in flight");
        pause("creating").await;
    };
    let id = slots.open_then(in_flight).await;
    log("created");
    pause("created").await;
    assert!(Manager.is_open(id));
}

#[session_test(teardown_timeout = "1s")]
#[ignore = "a subject"]
async fn has_lost_its_session(slots: Slots) {
    Manager.close(slots.open());
    log("ready");
    wait_for_log("in flight").await;
}

#[test]
fn a_close_that_is_put_off_spares_the_new_owner() {
    let run = Sandbox::new().start(&["rivals::has_lost_its_session", "rivals::creates_slowly"]);
    run.wait_for_stderr("`rivals::has_lost_its_session` has put off closing Slots 0");
    run.resume("creating");
    run.resume("created");
    run.wait().passed().left(&[]);
}

#[session_test(teardown_timeout = "1s")]
#[ignore = "a subject"]
async fn keeps_two_sessions(slots: Slots) {
    slots.open();
    slots.open();
    log("ready");
    wait_for_log("in flight").await;
}

#[test]
fn a_close_that_is_put_off_follows_when_the_create_ends() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&["rivals::keeps_two_sessions", "rivals::creates_slowly"]);
    run.wait_for_stderr("has put off closing Slots 1, closing Slots 0");
    assert_eq!(sandbox.sessions(), ["0", "1", "2"]);

    run.resume("creating");
    let closed = wait_until("both closes", || sandbox.sessions() == ["2"]);
    closed
        .timeout(session_test_tests::WAIT_LIMIT)
        .blocking()
        .unwrap();
    run.resume("created");
    run.wait().passed().left(&[]);
}

#[session_test(teardown_timeout = "60s")]
#[ignore = "a subject"]
async fn lists_beside_the_create(slots: Slots) {
    slots.close(slots.open()).await;
    log("ready");
    wait_for_log("in flight").await;
    // The second half runs only if the listing leaves this thread free.
    let (ids, ()) = tokio::join!(biased; slots.list(), pause("listing"));
    assert_eq!(ids, [0; 0]);
}

#[test]
fn an_async_listing_awaits_the_create() {
    let run = Sandbox::new().start(&["rivals::lists_beside_the_create", "rivals::creates_slowly"]);
    run.wait_for("listing");
    for point in ["listing", "creating", "created"] {
        run.resume(point);
    }
    assert_eq!(run.wait().passed().stderr, "");
}

#[session_test]
#[ignore = "a subject"]
async fn fails_to_create(slots: Slots) {
    wait_for_log("ready").await;
    let in_flight = async {
        log("in flight");
        pause("creating").await;
    };
    slots.fail_to_open(in_flight).await.unwrap_err();
}

#[test]
fn a_listing_leaves_out_an_id_that_a_failed_create_may_have_held() {
    let run = Sandbox::new().start(&["rivals::lists_beside_the_create", "rivals::fails_to_create"]);
    run.wait_for("listing");
    run.resume("listing");
    run.resume("creating");
    assert_has(&run.wait().passed().stderr, "has left out Slots 0");
}

#[session_test(teardown_timeout = "100ms")]
#[ignore = "a subject"]
async fn lists_until_the_limit(slots: Slots) {
    slots.close(slots.open()).await;
    log("ready");
    wait_for_log("in flight").await;
    assert_eq!(slots.ids(), [0; 0]);
    pause("listed").await;
}

#[test]
fn a_listing_leaves_out_what_it_cannot_decide_and_says_so() {
    let run = Sandbox::new().start(&["rivals::lists_until_the_limit", "rivals::creates_slowly"]);
    run.wait_for("listed");
    for point in ["listed", "creating", "created"] {
        run.resume(point);
    }
    assert_has(&run.wait().passed().stderr, "has left out Slots 0");
}

#[session_proxy(manager = tokio::sync::Semaphore, id = u32)]
impl Pool {
    #[shared]
    fn start() -> tokio::sync::Semaphore {
        tokio::sync::Semaphore::new(1)
    }

    #[creates]
    async fn take(&self) -> u32 {
        log("taking");
        self.acquire().await.unwrap().forget();
        0
    }

    #[closes]
    fn give_back(&self, _id: u32) {
        self.add_permits(1);
    }
}

#[session_test]
#[ignore = "a subject"]
async fn drains_the_pool(pool: Pool) {
    pool.take().await;
    log("drained");
    wait_for_log("drained\ntaking").await;
}

#[session_test]
#[ignore = "a subject"]
async fn waits_for_the_pool(pool: Pool) {
    wait_for_log("drained").await;
    tokio::time::timeout(Duration::from_secs(20), pool.take())
        .await
        .unwrap();
}

#[test]
fn without_exists_a_close_does_not_wait_for_a_create_that_waits_for_it() {
    let run = Sandbox::new().run(&["rivals::drains_the_pool", "rivals::waits_for_the_pool"]);
    assert_eq!(run.passed().stderr, "");
}
