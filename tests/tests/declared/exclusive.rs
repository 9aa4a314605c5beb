//! Tests that run alone.

use std::sync::Arc;

use session_test::prelude::*;
use session_test_tests::subject::{log, pause, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Sandbox, assert_has_all};

use crate::rooms::{ROOMS, Rooms};

#[session_proxy(manager = &'static Rooms, id = String)]
impl Proxied {
    #[shared]
    fn start() -> &'static Rooms {
        &ROOMS
    }

    #[closes]
    fn close(&self, name: &str) -> std::io::Result<()>;
}

#[session_test]
#[ignore = "a subject"]
async fn holds_a_room() {
    ROOMS.open("a");
    pause("holding").await;
}

/// Declares a test that libtest starts at once, and that joins the line only when the room is held.
macro_rules! after_the_holder {
    ($name:ident, $($test:tt)*) => {
        #[test]
        #[ignore = "a subject"]
        fn $name() {
            wait_for_log_blocking("open a");
            $name::runs();
        }

        mod $name {
            use super::*;

            $($test)*
        }
    };
}

after_the_holder!(
    by_the_option,
    #[session_test(exclusive)]
    #[ignore = "it is called by the subject"]
    pub fn runs() {
        ROOMS.close_all();
        log("closed all");
    }
);

after_the_holder!(
    by_the_proxy,
    #[session_test]
    #[ignore = "it is called by the subject"]
    pub fn runs(_rooms: Exclusive<Proxied>) {
        ROOMS.close_all();
        log("closed all");
    }
);

#[test]
fn an_exclusive_test_waits_for_one_that_holds_no_proxy() {
    for exclusive in ["exclusive::by_the_option", "exclusive::by_the_proxy"] {
        let launch = Sandbox::new().launch(&[exclusive, "exclusive::holds_a_room"]);
        let running = launch.without_limits().start();
        running.wait_for("holding");
        running.wait_for_stderr("the end of `exclusive::holds_a_room`, as it runs alone");
        running.resume("holding");
        running
            .wait()
            .passed()
            .logged(&["open a", "close a", "closed all"]);
    }
}

#[session_test]
#[ignore = "a subject"]
fn is_not_exclusive() {
    ROOMS.plant("a neighbour's");
    ROOMS.close_all();
}

#[test]
fn any_other_test_is_refused() {
    let run = Sandbox::new().run(&["exclusive::is_not_exclusive"]);
    run.failed("affects every session of Rooms")
        .says("`#[session_test(exclusive)]`");
    run.left(&["a neighbour's"]);
}

#[session_test]
#[ignore = "a subject"]
fn has_a_manager_of_its_own(scope: Scope) {
    Rooms::new().close_all();
    scope.manage(Arc::new(Rooms::new())).close_all();
}

#[test]
fn a_manager_of_the_tests_own_needs_no_exclusivity() {
    Sandbox::new()
        .run(&["exclusive::has_a_manager_of_its_own"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn victim() {
    ROOMS.open("a");
    wait_for_log("wiped").await;
    assert!(ROOMS.has("a"));
}

#[test]
#[ignore = "a subject"]
fn not_migrated() {
    wait_for_log_blocking("open a");
    ROOMS.close_all();
    log("wiped");
}

#[test]
fn a_plain_test_that_calls_an_exclusive_method_is_named() {
    let run = Sandbox::new().run(&["exclusive::victim", "exclusive::not_migrated"]);
    let call = concat!("called `close_all` at ", file!());
    assert_has_all(
        run.report(),
        &["the thread `exclusive::not_migrated`", call],
    );
}
