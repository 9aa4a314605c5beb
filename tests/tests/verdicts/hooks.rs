//! Code that replaces the panic hook.

use std::{mem, panic, thread};

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};

async fn lose_a_task() {
    let _ = tokio::spawn(async { panic!("boom") }).await;
}

#[session_test]
#[ignore = "a subject"]
async fn sets_its_own() {
    for _ in 0..3 {
        panic::set_hook(Box::new(|_| log("its own hook")));
    }
    lose_a_task().await;
}

#[session_test]
#[ignore = "a subject"]
async fn restores_the_default() {
    drop(panic::take_hook());
    lose_a_task().await;
}

#[test]
fn a_test_that_replaces_it_still_fails_and_has_its_hook_called() {
    let run = Sandbox::new().run(&["hooks::sets_its_own"]);
    run.failed("boom").omits("also:").logged(&["its own hook"]);
    Sandbox::new()
        .run(&["hooks::restores_the_default"])
        .failed("boom");
}

#[test]
#[ignore = "a subject"]
fn replaces_it_meanwhile() {
    wait_for_log_blocking("guilty began");
    wait_for_log_blocking("innocent began");
    panic::set_hook(Box::new(|_| {}));
    log("replaced");
}

#[session_test]
#[ignore = "a subject"]
async fn guilty() {
    log("guilty began");
    wait_for_log("replaced").await;
    lose_a_task().await;
}

#[session_test(deny_task_panics)]
#[ignore = "a subject"]
async fn innocent() {
    log("innocent began");
    wait_for_log("replaced").await;
}

#[test]
fn a_neighbour_that_replaces_it_changes_no_verdict() {
    let subjects = [
        "hooks::guilty",
        "hooks::innocent",
        "hooks::replaces_it_meanwhile",
    ];
    let run = Sandbox::new().run(&subjects);
    run.failed("boom").test_passed("hooks::innocent");
}

#[session_test]
#[ignore = "a subject"]
fn a_keeps_it_unused() {
    mem::forget(panic::take_hook());
}

#[session_test]
#[ignore = "a subject"]
fn a_wraps_it() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| hook(info)));
}

#[session_test(allow_task_panics)]
#[ignore = "a subject"]
fn a_drops_it_while_unwinding() {
    let unwound = thread::spawn(|| {
        let _hook = panic::take_hook();
        panic!("before it is put back");
    });
    unwound.join().unwrap_err();
}

#[session_test]
#[ignore = "a subject"]
async fn b_loses_a_task() {
    lose_a_task().await;
}

#[test]
fn what_an_earlier_test_has_done_to_it_hides_nothing() {
    for earlier in [
        "hooks::a_keeps_it_unused",
        "hooks::a_wraps_it",
        "hooks::a_drops_it_while_unwinding",
    ] {
        let launch = Sandbox::new().launch(&["hooks::b_loses_a_task", earlier]);
        launch
            .one_at_a_time()
            .run()
            .failed("boom")
            .omits("also:")
            .test_passed(earlier);
    }
}
