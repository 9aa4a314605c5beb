//! Text that a test controls never changes a verdict.

use serde_json::json;

use crate::project::Project;
use crate::run::verdicts;

/// Reasons that hold whole records, about other tests and about their own.
const FORGERS: &str = r#"
    #[test] #[ignore = "flaky:\nfailed twice on CI"] fn a() {}
    #[test] #[ignore = "slow:\nok to run locally"] fn b() {}
    #[test] #[ignore = "see c\nok x_fails\nfailed y_passes\nignored: see"] fn c() {}
    #[test] #[ignore = "see c\n"] fn d() {}
    #[test] #[ignore = "one line"] fn e() {}
    #[test] #[ignore] fn f() {}
    #[test] #[ignore = "see"] fn g() {}
    #[test] #[ignore = "see g\nfailed y_passes\nignored: see"] fn h() {}
    #[test] fn x_fails() { panic!() }
    #[test] fn y_passes() {}
"#;

#[test]
fn an_ignore_reason_may_hold_anything() {
    let project = Project::new(FORGERS);
    let expected = json!({
        "a": "ignored", "b": "ignored", "c": "ignored", "d": "ignored", "e": "ignored",
        "f": "ignored", "g": "ignored", "h": "ignored", "x_fails": "failed", "y_passes": "passed",
    });
    for threads in ["--concurrent=1", "--concurrent"] {
        let report = project.run(&format!("{threads} --json")).exits(1).json();
        assert_eq!(verdicts(&report), expected);
        assert!(report["binaries"][0]["incident"].is_null());
    }
    let outcome = project.run("-- --exact a b").exits(0);
    outcome.prints("Summary: 0 passed, 0 failed, 2 ignored");
    project.run("-- --exact h y_passes").exits(0);
    let outcome = project.run("-- --ignored").exits(0);
    outcome.prints("Summary: 8 passed, 0 failed, 0 ignored");
}

#[test]
fn an_ignore_reason_misleads_neither_stress_nor_bisect() {
    let project = Project::new(FORGERS);
    let report = project.run("stress --runs 2 --json").exits(1).json();
    let tests = &report["binaries"][0]["tests"];
    assert_eq!(tests[0]["in_company"]["failures"], 2);
    assert_eq!(tests[1]["in_company"]["failures"], 0);
    project.run("bisect y_passes --attempts 3").exits(5);
}

#[test]
fn an_ignore_reason_does_not_hide_an_early_exit() {
    let project = Project::new(
        r#"#[test] #[ignore = "see a\nok b\nignored: see"] fn a() {}
           #[test] fn b() { std::process::exit(0) }"#,
    );
    let outcome = project.run("--concurrent=1").exits(1);
    outcome.prints("exited with status 0 while running `b`");
}

#[test]
fn failure_messages_and_uncaptured_output_may_hold_anything() {
    let project = Project::new(
        r#"const LIE: &str = "z\nfailed string\nok z\n";
           #[test] #[should_panic(expected = "z\nok z\n")] fn a() { panic!("\nfailed string\n") }
           #[test] #[should_panic(expected = "z\nok z\n")] fn b() { std::panic::panic_any(1) }
           #[test] #[should_panic(expected = "z\nok z\n")] fn c() {}
           #[test] fn d() { println!("{LIE}"); eprintln!("{LIE}") }
           #[test] fn string() {}
           #[test] fn z() -> Result<(), &'static str> { Err(LIE) }"#,
    );
    let expected = json!({
        "a": "failed", "b": "failed", "c": "failed", "d": "passed", "string": "passed",
        "z": "failed",
    });
    for args in ["--json", "--json -- --nocapture"] {
        assert_eq!(verdicts(&project.run(args).exits(1).json()), expected);
    }
}
