//! Bad input, and binaries that misbehave.

use crate::faults::ORDER;
use crate::project::{Project, manifest};

#[test]
fn a_build_error_shows_the_compilers_message() {
    let project = Project::new("#[test] fn a() { missing() }");
    let outcome = project.run("stress --json").exits(3);
    assert_eq!(outcome.json()["error"]["kind"], "build");
    outcome
        .remarks("cannot find function `missing`")
        .remarks("error: the tests did not build");
}

#[test]
fn an_unknown_name_gets_suggestions() {
    let project = Project::new(ORDER);
    for args in [
        "bisect m_vitcim",
        "m_vitcim",
        "stress m_vitcim",
        "stress --without m_vitcim",
    ] {
        let outcome = project.run(args).exits(2);
        assert_eq!(outcome.remarks("did you mean `m_victim`?").stdout, "");
    }
}

#[test]
fn bad_arguments_are_refused_before_anything_is_built() {
    let project = Project::empty();
    for (args, message) in [
        ("--concurrent=0", "invalid value '0'"),
        ("stress --for soon", "invalid value 'soon'"),
        ("stress --for 2m --runs 3", "cannot be used with"),
        ("bisect a --attempts 0", "invalid value '0'"),
        ("--release stress", "put the arguments after `stress`"),
        ("-- --test-threads=3", "use `--concurrent=N`"),
    ] {
        project.run(args).exits(2).remarks(message);
    }
}

#[test]
fn a_custom_harness_is_skipped_and_never_started() {
    let custom = "[workspace]\n[[test]]\nname = 'custom'\nharness = false";
    let project = Project::new("#[test] fn a() {}")
        .file("Cargo.toml", &manifest("suite", custom))
        .file(
            "tests/custom.rs",
            r#"fn main() { std::fs::write("ran", "").unwrap() }"#,
        );
    let warning = "skipping suite (test \"custom\"): it has `harness = false`";

    let outcome = project.run("--json").exits(0).remarks(warning);
    assert_eq!(outcome.json()["skipped"][0]["name"], "custom");
    for args in [
        "--test custom",
        "stress --test custom",
        "bisect a --test custom",
    ] {
        project.run(args).exits(2).remarks(warning);
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn a_binary_that_stops_early_never_passes() {
    let project = Project::new(
        "#[test] fn a_passes() {}
         #[test] fn b_exits() { std::process::exit(0) }
         #[test] fn c_aborts() { std::process::abort() }
         #[test] fn d_hangs() { loop { std::thread::park() } }",
    );
    project
        .run("--concurrent=1")
        .exits(1)
        .prints("exited with status 0 while running `b_exits`; 2 tests never started")
        .prints("1 passed, 0 failed, 0 ignored, 3 unfinished");

    let report = project.run("c_aborts --json").exits(1).json();
    let incident = &report["binaries"][0]["incident"];
    assert_eq!(incident["kind"], "crashed");
    assert!(incident["message"].as_str().unwrap().contains("SIGABRT"));

    let hung = project.run("d_hangs --timeout 2s").exits(1);
    hung.prints("hung (no test ended within the --timeout of 2s) while running `d_hangs`");
}

#[test]
fn a_binary_that_fails_after_its_tests_never_passes() {
    let project = Project::new(
        r#"extern "C" { fn atexit(hook: extern "C" fn()) -> i32; fn _exit(code: i32) -> !; }
           extern "C" fn audit() { unsafe { _exit(7) } }
           #[test] fn a() { unsafe { atexit(audit) }; }"#,
    );
    for args in ["", "stress --runs 1"] {
        let outcome = project.run(args).exits(1);
        outcome.prints("exited with status 7 after its last test had ended");
    }
}
