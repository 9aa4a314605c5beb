//! Stacked with other attributes, each test is listed exactly once, and runs under the harness.

use std::env;
use std::process::Command;

use session_test::prelude::*;

#[track_caller]
fn assert_is(scope: &Scope, name: &str) {
    assert_eq!(scope.test_name(), format!("stacking::stacked::{name}"));
}

mod stacked {
    use rstest::rstest;
    use serial_test::serial;

    use super::{Scope, assert_is, session_test};

    #[rstest]
    #[case(1)]
    #[case(2)]
    #[session_test::test]
    async fn rstest_cases(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("rstest_cases::case_{number}"));
    }

    #[rstest]
    #[test_attr(session_test(timeout = "30s"))]
    fn rstest_sync(#[values(7)] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("rstest_sync::number_1_{number}"));
    }

    #[test_log::test(session_test)]
    async fn test_log_around(scope: Scope) {
        assert_is(&scope, "test_log_around");
    }

    #[test_log::test]
    #[session_test]
    async fn test_log_above(scope: Scope) {
        assert_is(&scope, "test_log_above");
    }

    #[session_test]
    #[test_log::test]
    async fn test_log_below(scope: Scope) {
        assert_is(&scope, "test_log_below");
    }

    #[serial]
    #[session_test]
    async fn serial_above() {
        assert_is(&Scope::current().unwrap(), "serial_above");
    }

    #[session_test]
    #[serial]
    async fn serial_below(scope: Scope) {
        assert_is(&scope, "serial_below");
    }

    #[session_test]
    #[test]
    fn builtin_below(scope: Scope) {
        assert_is(&scope, "builtin_below");
    }

    /// A doc comment above.
    #[ignore = "above"]
    #[expect(unused_variables)]
    #[session_test]
    fn ignored_above(scope: Scope) {
        unreachable!();
    }

    #[session_test]
    /// A doc comment below.
    #[ignore = "below"]
    #[expect(unused_variables)]
    fn ignored_below(scope: Scope) {
        unreachable!();
    }

    #[cfg(any())]
    #[session_test]
    fn absent_above(_: Undefined) {}

    #[session_test]
    #[cfg(any())]
    fn absent_below(_: Undefined) {}
}

fn list(flags: &[&str]) -> Vec<String> {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--list", "stacking::stacked::"])
        .args(flags)
        .output()
        .unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let names = listing.lines().filter_map(|line| {
        line.strip_prefix("stacking::stacked::")?
            .strip_suffix(": test")
    });
    names.map(str::to_owned).collect()
}

#[test]
fn each_is_listed_once() {
    let expected = [
        "builtin_below",
        "ignored_above",
        "ignored_below",
        "rstest_cases::case_1",
        "rstest_cases::case_2",
        "rstest_sync::number_1_7",
        "serial_above",
        "serial_below",
        "test_log_above",
        "test_log_around",
        "test_log_below",
    ];
    assert_eq!(list(&[]), expected);
    assert_eq!(list(&["--ignored"]), ["ignored_above", "ignored_below"]);
}
