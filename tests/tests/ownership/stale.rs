//! A proxy that has outlived its test.

use std::sync::OnceLock;

use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has};

use crate::slots::Slots;

static STALE: OnceLock<Slots> = OnceLock::new();

#[session_test]
#[ignore = "a subject"]
async fn keeps_its_proxy(slots: Slots) {
    STALE.set(slots).unwrap();
}

#[session_test]
#[ignore = "a subject"]
async fn uses_a_stale_proxy() {
    std::thread::spawn(keeps_its_proxy).join().unwrap();
    STALE.get().unwrap().open();
}

#[test]
fn a_create_on_an_ended_tests_proxy_fails_the_caller() {
    let outcome = Sandbox::new().run(&["stale::uses_a_stale_proxy"]);
    assert_has(outcome.failure(), "of `keeps_its_proxy`, which has ended");
}
