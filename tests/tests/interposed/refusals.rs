//! Where interposition cannot work, and what it says there.

use std::time::{SystemTime, UNIX_EPOCH};

use session_test::Env;
use session_test::prelude::*;
use session_test_tests::{Sandbox, assert_has};

#[session_test(flavor = "shared")]
#[ignore = "a subject"]
async fn takes_env_on_the_shared_runtime(_env: Env) {}

#[session_test(flavor = "shared")]
#[ignore = "a subject"]
async fn intercepts_on_the_shared_runtime(clock: Clock) {
    clock.intercept();
}

#[test]
fn the_shared_runtime_is_refused() {
    let tests = [
        "refusals::takes_env_on_the_shared_runtime",
        "refusals::intercepts_on_the_shared_runtime",
    ];
    let outcome = Sandbox::new().run(&tests);
    for test in tests {
        assert_has(
            outcome.failure_of(test),
            "cannot work on the shared runtime",
        );
    }
}

#[session_test]
#[ignore = "a subject"]
fn runs_without_unshare(env: Env, clock: Clock, project: ProjectDir) {
    let before = std::env::current_dir().unwrap();
    let error = env.set_current_dir(&project).unwrap_err().to_string();
    assert!(error.contains("unshare"), "{error}");
    assert!(error.contains("isolate"), "{error}");
    assert_eq!(std::env::current_dir().unwrap(), before);

    clock.intercept();
    clock.set(UNIX_EPOCH);
    assert_eq!(Some(env.private_home()), std::env::home_dir());
    assert_eq!(SystemTime::now(), UNIX_EPOCH);
}

#[test]
fn where_unshare_is_denied_only_the_directory_fails() {
    Sandbox::new()
        .launch(&["refusals::runs_without_unshare"])
        .deny_syscall(libc::SYS_unshare, libc::EPERM)
        .run()
        .passed();
}
