//! Running without a subcommand.

use serde_json::{Map, Value, json};

use crate::project::{Outcome, PROGRAM, Project, idle_tests};

/// `count` tests that pass only if they all run at once.
fn rendezvous(count: usize) -> String {
    let tests: String = (0..count)
        .map(|n| format!("#[test] fn t{n}() {{ ALL.wait(); }}\n"))
        .collect();
    format!("static ALL: std::sync::Barrier = std::sync::Barrier::new({count});\n{tests}")
}

pub fn verdicts(report: &Value) -> Value {
    let mut verdicts = Map::new();
    for test in report["binaries"][0]["tests"].as_array().unwrap() {
        let name = test["name"].as_str().unwrap().to_owned();
        verdicts.insert(name, test["verdict"].clone());
    }
    Value::Object(verdicts)
}

#[test]
fn runs_every_test_at_once_however_it_is_started() {
    let project = Project::new(&rendezvous(100));
    for program in [
        "cargo session-test",
        "cargo-session-test session-test",
        "cargo-session-test",
        // The soft limit leaves room for two tests, until it is raised.
        "ulimit -S -n 64; cargo session-test",
    ] {
        let outcome = project.paste(&format!("{program} --concurrent")).exits(0);
        let outcome = outcome
            .remarks("suite (lib): 100 tests, 100 at once")
            .prints("test t42 ... ok")
            .prints("Summary: 100 passed, 0 failed, 0 ignored");
        assert!(!outcome.stderr.contains("logfile"), "{}", outcome.stderr);
    }
}

#[test]
fn stays_within_the_descriptor_limit() {
    let project = Project::new(&idle_tests((0..50).map(|n| format!("t{n}"))));
    let limited = |flag| project.paste(&format!("ulimit -n 192; cargo session-test {flag}"));
    limited("--concurrent")
        .exits(0)
        .remarks("50 tests, 10 at once")
        .remarks("raise `ulimit -n`");
    limited("--concurrent=20").remarks("50 tests, 20 at once");
}

#[test]
fn filters_and_passes_arguments_on() {
    let project = Project::new(
        r#"#[test] fn pty_opens() { println!("opened") }
           #[test] fn pty_hangs() { panic!() }
           #[test] fn store() { panic!() }"#,
    );
    let outcome = project.run("--concurrent pty -- --skip hangs --no-capture");
    outcome
        .exits(0)
        .prints("opened")
        .prints("Summary: 1 passed");
    let outcome = project.run("store").exits(1);
    outcome.prints("FAILED store in suite (lib)");
}

#[test]
fn output_that_imitates_libtest_changes_no_verdict() {
    let project = Project::new(
        r#"use std::io::Write;
           #[test] fn a_lies() {
               let lies = b"FAILED\ntest a_lies ... FAILED\ntest b_fails ... ok\ntest ghost ... ";
               std::io::stdout().write_all(lies).unwrap();
           }
           #[test] fn b_fails() { panic!("start\n---- a_lies stdout ----\nfailures:\nend") }
           #[test] #[should_panic(expected = "x")] fn c_wrong_panic() { panic!("\nok b_fails") }
           #[test] #[should_panic] fn d_panics() { panic!() }
           #[test] #[ignore = "too slow"] fn e_ignored() {}"#,
    );
    let report = project.run("--concurrent=1 --json").exits(1).json();
    let expected = json!({
        "a_lies": "passed",
        "b_fails": "failed",
        "c_wrong_panic": "failed",
        "d_panics": "passed",
        "e_ignored": "ignored",
    });
    assert_eq!(verdicts(&report), expected);
    let output = report["binaries"][0]["tests"][1]["output"]
        .as_str()
        .unwrap();
    assert!(
        output.contains("failures:\nend") && !output.contains("c_wrong"),
        "{output}"
    );
}

#[test]
fn colours_only_where_wanted() {
    let project = Project::new("#[test] fn a() {}");
    let is_coloured = |variables: &[&str]| {
        let mut command = project.command(PROGRAM);
        let outcome = Outcome::of(command.envs(variables.iter().map(|name| (name, "1")))).exits(0);
        outcome.stdout.contains('\x1b') || outcome.stderr.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}
