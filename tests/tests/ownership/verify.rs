//! After a `#[closes(verify)]`, the session must be gone.

use std::error::Error;

use session_test::prelude::*;
use session_test_tests::subject::{log, pause, wait_for_log};
use session_test_tests::{Sandbox, assert_has};

use crate::slot_files::Manager;

#[session_proxy(manager = Manager, id = u32)]
impl Verified {
    #[shared]
    fn start() -> Manager;

    #[creates]
    fn open(&self) -> u32;

    #[creates]
    async fn open_then(&self, before_returning: impl Future<Output = ()>) -> u32 {
        let id = Manager.open();
        before_returning.await;
        id
    }

    #[closes(verify)]
    fn close(&self, id: u32) {
        if std::env::var_os("SUBJECT_NEVER_CLOSES").is_none() {
            Manager.close(id);
        }
    }

    #[closes(verify)]
    async fn close_then(&self, id: u32, before_returning: impl Future<Output = ()>) {
        Manager.close(id);
        before_returning.await;
    }

    #[closes(verify)]
    async fn pretend(&self, _id: u32) {}

    #[closes(verify)]
    fn pretend_sync(&self, _id: u32) {}

    #[closes(verify)]
    async fn pretend_unsendably(&self, _id: u32) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    #[closes]
    async fn pretend_inside(&self, id: u32) {
        self.pretend(id).await;
    }

    #[exists]
    async fn is_open(&self, id: u32) -> bool {
        tokio::task::yield_now().await;
        Manager.is_open(id)
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn closes(verified: Verified) {
    verified.close_then(verified.open(), async {}).await;
    verified.close(verified.open());
    verified.close(verified.open());
}

#[test]
fn a_close_that_works_passes() {
    Sandbox::new().run(&["verify::closes"]).passed().left(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn pretends(verified: Verified) {
    verified.pretend(verified.open()).await;
    verified.pretend_inside(verified.open()).await;
    log(format!("{:?}", Proxy::owned(&verified)));
    log(Proxy::history(&verified).len());
}

#[test]
fn a_close_that_does_nothing_fails_the_test_which_still_owns_the_session() {
    let run = Sandbox::new().run(&["verify::pretends"]);
    run.failed("succeeded, but `exists` says that Verified 0 is still there")
        .says(concat!("`pretend` at ", file!()))
        .says("Verified 1 is still there");
    run.logged(&["[0, 1]", "2"]).left(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn pretends_without_waiting(verified: Verified) {
    verified.pretend_sync(verified.open());
    verified.pretend_unsendably(verified.open()).await.unwrap();
    tokio::select! {
        biased;
        () = verified.pretend(verified.open()) => unreachable!("`#[exists]` yields first"),
        () = async {} => {}
    }
}

#[test]
fn what_the_caller_cannot_wait_for_is_verified_at_teardown() {
    let run = Sandbox::new().run(&["verify::pretends_without_waiting"]);
    for id in 0..3 {
        run.says(&format!("Verified {id} is still there"));
    }
    run.left(&[]);
}

#[session_test]
#[ignore = "a subject"]
fn opens(verified: Verified) {
    verified.open();
}

#[test]
fn teardowns_own_close_is_verified_once() {
    let launch = Sandbox::new().launch(&["verify::opens"]);
    let run = launch.env("SUBJECT_NEVER_CLOSES", "1").run();
    run.failed("Verified 0 is still there")
        .says("its cleanup FAILED")
        .omits("also:");
}

#[session_test(teardown_timeout = "60s")]
#[ignore = "a subject"]
async fn closes_beside_a_create(verified: Verified) {
    let reused = async {
        log("freed");
        wait_for_log("in flight").await;
    };
    // The second half runs when the verification has to wait.
    let close = verified.close_then(verified.open(), reused);
    tokio::join!(close, wait_then_mark());
    log("verified");
}

async fn wait_then_mark() {
    wait_for_log("in flight").await;
    pause("verifying").await;
}

#[session_test(teardown_timeout = "200ms")]
#[ignore = "a subject"]
async fn gives_up_on_a_create(verified: Verified) {
    let reused = async {
        log("freed");
        wait_for_log("in flight").await;
    };
    verified.close_then(verified.open(), reused).await;
    log("verified");
}

#[session_test]
#[ignore = "a subject"]
async fn takes_the_id(verified: Verified) {
    wait_for_log("freed").await;
    let in_flight = async {
        log("in flight");
        pause("creating").await;
    };
    let id = verified.open_then(in_flight).await;
    wait_for_log("verified").await;
    assert_eq!(Proxy::owned(&verified), [id]);
}

#[test]
fn an_id_that_another_test_has_been_given_is_no_evidence() {
    let run = Sandbox::new().start(&["verify::closes_beside_a_create", "verify::takes_the_id"]);
    run.wait_for("verifying").resume("verifying");
    run.resume("creating");
    assert_eq!(run.wait().passed().left(&[]).stderr, "");
}

#[test]
fn nor_is_a_wait_that_runs_out() {
    let run = Sandbox::new().start(&["verify::gives_up_on_a_create", "verify::takes_the_id"]);
    run.wait_for_stderr("was not verified").resume("creating");
    assert_has(&run.wait().passed().left(&[]).stderr, "Verified 0");
}
