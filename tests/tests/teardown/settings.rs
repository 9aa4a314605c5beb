//! The variables that change the time limits.

use session_test_tests::Outcome;

use crate::prelude::*;

const TIMEOUT: &str = "SESSION_TEST_TIMEOUT";
const SCALE: &str = "SESSION_TEST_TIMEOUT_SCALE";

fn run(subject: &str, settings: &[(&str, &str)]) -> Outcome {
    let subject = format!("settings::{subject}");
    Sandbox::new().launch(&[&subject]).envs(settings).run()
}

#[session_test]
#[ignore = "a subject"]
async fn hangs() {
    pending().await
}

#[test]
fn the_default_timeout_is_replaced_by_what_people_type() {
    for text in ["30ms", "0.03s", " 30 MS\n", "0.0005 min"] {
        run("hangs", &[(TIMEOUT, text)]).failed("timed out after 30ms");
    }
}

#[session_test(timeout = " 0.02 S ")]
#[ignore = "a subject"]
async fn hangs_with_its_own_limit() {
    pending().await
}

#[test]
fn a_tests_own_timeout_wins() {
    run("hangs_with_its_own_limit", &[(TIMEOUT, "1h")]).failed("timed out after 20ms");
}

#[session_test(teardown_timeout = "100ms")]
#[ignore = "a subject"]
async fn hangs_in_teardown(scope: Scope) {
    scope.defer(pending::<()>());
}

#[test]
fn the_scale_multiplies_every_limit() {
    run("hangs", &[(SCALE, "0.001"), (TIMEOUT, "")]).failed("timed out after 60ms");
    run("hangs", &[(SCALE, " 2 "), (TIMEOUT, "30ms")]).failed("timed out after 60ms");
    run("hangs_with_its_own_limit", &[(SCALE, "1.5")]).failed("timed out after 30ms");
    run("hangs_in_teardown", &[(SCALE, "2")]).says("timed out after 200ms");
}

#[session_test(timeout = "1ms", teardown_timeout = "1ms")]
#[ignore = "a subject"]
async fn overruns_its_limits(scope: Scope) {
    let overrun = || tokio::time::sleep(Duration::from_millis(50));
    scope.defer(async move { overrun().await });
    overrun().await;
}

#[test]
fn zero_turns_every_limit_off() {
    run("overruns_its_limits", &[(TIMEOUT, "0")]).passed();
    run("overruns_its_limits", &[(SCALE, "1e300")]).passed();
}

#[session_test]
#[ignore = "a subject"]
#[should_panic]
fn expects_a_panic() {
    log("the body ran");
}

#[test]
fn a_malformed_setting_is_named_with_a_valid_form() {
    let timeouts = ["5", "soon", "-1s", "1,5s"].map(|value| (TIMEOUT, value, "such as 500ms"));
    let scales = ["0", "-2", "NaN", "inf", "twice"].map(|value| (SCALE, value, "such as 3 or 1.5"));
    let others = [("SESSION_TEST_KEEP", "sometimes", "failed, always or never")];
    for (name, value, valid) in timeouts.into_iter().chain(scales).chain(others) {
        run("expects_a_panic", &[(name, value)])
            .failed(&format!("{name}={value:?}"))
            .says(valid)
            .logged(&[]);
    }
}
