//! `#[uses]` guards a session, and changes nothing about it.

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::slot_files::Manager;
use crate::slots::Slots;

#[session_proxy]
impl Slots {
    #[uses]
    fn write(&self, id: u32) {
        log(format!("write {id}"));
    }

    #[uses(id = from)]
    #[uses(id = to)]
    async fn copy(&self, from: u32, to: u32) {
        log(format!("copy {from} to {to}"));
    }
}

#[session_test]
#[ignore = "a subject"]
async fn owner(slots: Slots) {
    slots.open();
    log("owned");
    wait_for_log("done").await;
}

#[session_test]
#[ignore = "a subject"]
async fn copies_to_theirs(slots: Slots, scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    let own = slots.open();
    let nobodys = Manager.open();
    slots.write(own);
    slots.write(nobodys);
    assert_eq!(Proxy::owned(&slots), [own]);
    assert_eq!(Proxy::history(&slots).len(), 1);
    slots.copy(own, 0).await;
}

#[test]
fn only_another_tests_session_is_refused() {
    let run = Sandbox::new().run(&["uses::copies_to_theirs", "uses::owner"]);
    run.failed("interference: `uses::copies_to_theirs` called `copy`")
        .says("on Slots 0, which belongs to `uses::owner`");
    run.logged(&["owned", "write 1", "write 2", "done"])
        .left(&["2"])
        .test_passed("uses::owner");
}
