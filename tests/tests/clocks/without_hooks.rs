//! What needs `interpose!()` says so in a binary that lacks it.

use session_test::Env;
use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has};

#[session_test]
#[ignore = "a subject"]
fn takes_env(_env: Env) {}

#[session_test]
#[should_panic]
#[ignore = "a subject"]
fn intercepts(clock: Clock) {
    clock.intercept();
}

#[session_test]
#[ignore = "a subject"]
fn intercepts_instants(clock: Clock) {
    clock.intercept_monotonic();
}

#[test]
fn instants_need_their_own_line() {
    let run = Sandbox::new().run(&["without_hooks::intercepts_instants"]);
    run.failed("needs `session_test::interpose!(monotonic);`");
}

#[test]
fn env_and_intercept_name_the_missing_line() {
    let env = "without_hooks::takes_env";
    let clock = "without_hooks::intercepts";
    let outcome = Sandbox::new().run(&[env, clock]);
    assert_has(
        outcome.failure_of(env),
        "`Env` needs `session_test::interpose!();`",
    );
    assert_has(
        outcome.failure_of(clock),
        "`Clock::intercept` needs `session_test::interpose!();`",
    );
}
