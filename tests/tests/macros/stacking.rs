//! Stacked with other attributes, each test is listed exactly once, and runs under the harness.

use std::env;
use std::process::Command;

use session_test::prelude::*;
use session_test_tests::assert_has;

use crate::package::{Package, Printed};

#[track_caller]
fn assert_is(scope: &Scope, name: &str) {
    assert_eq!(scope.test_name(), format!("stacking::stacked::{name}"));
}

#[track_caller]
fn assert_is_case_of(name: &str) {
    let scope = Scope::current().unwrap();
    let prefix = format!("stacking::stacked::{name}::");
    assert!(scope.test_name().starts_with(&prefix));
}

mod stacked {
    use rstest::rstest;
    use rstest_reuse::{apply, template};
    use serial_test::serial;
    use test_case::{test_case, test_matrix};

    use super::{Scope, assert_is, assert_is_case_of, session_test};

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

    #[session_test(timeout = "30s")]
    #[rstest]
    #[case(1)]
    #[case(2)]
    #[serial]
    async fn rstest_below(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("rstest_below::case_{number}"));
    }

    #[rstest]
    #[session_test::test(timeout = "30s")]
    #[case(1)]
    #[session_test::test]
    #[case(2)]
    async fn rstest_each(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("rstest_each::case_{number}"));
    }

    #[rstest]
    #[session_test::test]
    #[case(1)]
    async fn rstest_only(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("rstest_only::case_{number}"));
    }

    #[template]
    #[rstest]
    #[case(1)]
    #[case(2)]
    fn two_cases(#[case] number: u8) {}

    #[apply(two_cases)]
    #[session_test::test]
    async fn reuse_above(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("reuse_above::case_{number}"));
    }

    #[session_test]
    #[apply(two_cases)]
    async fn reuse_below(#[case] number: u8, #[ignore] scope: Scope) {
        assert_is(&scope, &format!("reuse_below::case_{number}"));
    }

    #[test_case("table_above" => 11; "a")]
    #[test_case("table_above" => 11; "b")]
    #[session_test]
    fn table_above(name: &str) -> usize {
        assert_is_case_of(name);
        name.len()
    }

    #[test_case("table_async"; "a")]
    #[session_test]
    async fn table_async(name: &str) {
        tokio::task::yield_now().await;
        assert_is_case_of(name);
    }

    #[session_test]
    #[test_matrix([1, 2])]
    fn table_below(_number: u8) {
        assert_is_case_of("table_below");
    }

    #[test_case("table_logged"; "a")]
    #[session_test]
    #[test_log::test]
    fn table_logged(name: &str) {
        assert_is_case_of(name);
    }

    #[test_case("boom" => panics "boom"; "a")]
    #[session_test]
    fn table_panics(message: &str) {
        panic!("{message}");
    }

    #[allow(clippy::bool_assert_comparison)]
    #[session_test]
    fn table_lookalike() {
        let _result = super::Scope::current();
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
        "reuse_above::case_1",
        "reuse_above::case_2",
        "reuse_below::case_1",
        "reuse_below::case_2",
        "rstest_below::case_1",
        "rstest_below::case_2",
        "rstest_cases::case_1",
        "rstest_cases::case_2",
        "rstest_each::case_1",
        "rstest_each::case_2",
        "rstest_only::case_1",
        "rstest_sync::number_1_7",
        "serial_above",
        "serial_below",
        "table_above::test_case_1_a",
        "table_above::test_case_2_b",
        "table_async::test_case_1_a",
        "table_below::test_case_1_1_expects",
        "table_below::test_case_2_2_expects",
        "table_logged::test_case_1_a",
        "table_lookalike",
        "table_panics::test_case_1_a",
        "test_log_above",
        "test_log_around",
        "test_log_below",
    ];
    assert_eq!(list(&[]), expected);
    assert_eq!(list(&["--ignored"]), ["ignored_above", "ignored_below"]);
}

/// trybuild does not build with `--test`, and without that rstest makes no cases.
fn compile_cases(attributes: &str) -> Printed {
    let source = format!("{attributes}\nasync fn cases(#[case] _name: &str) {{}}");
    let package = Package::new("").file("it.rs", &source);
    package.shell(r#"rustc --edition 2024 --test it.rs "$@""#)
}

#[test]
fn an_order_that_would_lose_a_case_is_refused() {
    for attributes in [
        r#"#[rstest::rstest] #[session_test::test] #[case("é")] #[case("fn ")]"#,
        r#"#[rstest::rstest] #[case("é")] #[session_test::test] #[case::named("")]"#,
    ] {
        for separator in [" #", "\n#", "\r\n#"] {
            let printed = compile_cases(&attributes.replace(" #", separator));
            assert!(!printed.has_succeeded, "{printed}");
            assert_has(printed, "move it below the last `#[case]`");
        }
    }
}

#[test]
fn a_macro_that_is_not_imported_is_refused() {
    let printed = compile_cases(r#"#[session_test::test] #[rstest] #[case("")]"#);
    assert_has(printed, "has not run; import it");
}
