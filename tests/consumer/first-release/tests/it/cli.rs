//! The flags, exit codes and JSON fields of `cargo session-test`. Later releases may add fields.
//!
//! These tests are ignored, as they need the subcommand on `PATH`. `.ci/consume` runs them.

use std::process::Command;

use serde_json::{Value, json};
use session_test::prelude::*;

use crate::state;
use crate::support::{command, printed};

const MANIFEST: &str = r#"
[package]
name = "shop"
edition = "2021"

[features]
extra = []

[workspace]
"#;

const TESTS: &str = r#"
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static DIRTY: AtomicBool = AtomicBool::new(false);

#[test] fn a_polluter() { DIRTY.store(true, SeqCst) }
#[test] fn b_victim() { assert!(!DIRTY.load(SeqCst)) }
#[test] #[ignore] fn broken() { panic!("on purpose") }
#[test] #[ignore] fn crashes() { std::process::abort() }
"#;

/// A package without dependencies, which builds in a moment.
fn write_package(project: &ProjectDir) {
    project.write("Cargo.toml", MANIFEST);
    project.write("src/lib.rs", TESTS);
}

fn subcommand(project: &ProjectDir, arguments: &str) -> Command {
    let mut command = command(project, "cargo");
    command.env("CARGO_TARGET_DIR", project.join("target"));
    command.arg("session-test").args(arguments.split(' '));
    command
}

#[track_caller]
fn report(project: &ProjectDir, arguments: &str, exit_code: i32) -> Value {
    let output = subcommand(project, arguments).output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(exit_code),
        "{}",
        printed(&output)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fields(object: &Value, fields: &str) {
    for field in fields.split(' ') {
        assert!(object.get(field).is_some(), "no `{field}` in {object}");
    }
}

#[track_caller]
fn named<'a>(tests: &'a Value, name: &str) -> &'a Value {
    let tests = tests.as_array().unwrap();
    tests.iter().find(|test| test["name"] == name).unwrap()
}

#[session_test]
#[ignore = "needs the subcommand"]
fn every_flag_is_accepted(project: ProjectDir) {
    let common = [
        "-p a --package b --workspace --exclude c --lib --bin a --bins --test a --tests",
        "--all --example a --bench a --all-targets -F a --features b --all-features",
        "--no-default-features --release --target a --target-dir a --locked --offline --frozen",
        "--profile a --timeout 2m",
        "-r --timeout 0",
    ];
    let commands = [
        "filter --concurrent",
        "--concurrent=2",
        "stress filter --runs 2 --include-ignored --without a --without b",
        "stress --for 90s",
        "stress --seed 1 --replay 2",
        "bisect a --attempts 2 --max-trials 2 --seed 1 --include-ignored --without b",
    ];
    // A line that does not parse exits with 2. One that does gets as far as the build, which fails.
    for command in commands {
        for flags in common {
            let arguments = format!("{command} {flags} --json --manifest-path absent/Cargo.toml");
            let error = &report(&project, &arguments, 3)["error"];
            assert_eq!(error["kind"], "build", "{arguments}");
            assert!(error["message"].is_string());
        }
    }
}

#[session_test]
#[ignore = "needs the subcommand"]
fn a_run_reports_verdicts_and_incidents(project: ProjectDir) {
    write_package(&project);
    let run = report(&project, "--json --concurrent=1", 1);
    assert_eq!(run["success"], false);
    assert_eq!(run["skipped"], json!([]));
    let binary = &run["binaries"][0];
    assert_eq!(binary["binary"]["package"], "shop");
    assert_eq!(binary["binary"]["kind"], "lib");
    assert_eq!(binary["binary"]["name"], "shop");
    assert_eq!(binary["threads"], 1);
    assert_eq!(binary.get("incident"), Some(&Value::Null));
    assert_eq!(named(&binary["tests"], "a_polluter")["verdict"], "passed");
    assert_eq!(named(&binary["tests"], "b_victim")["verdict"], "failed");
    assert!(named(&binary["tests"], "b_victim")["output"].is_string());
    assert_eq!(named(&binary["tests"], "broken")["verdict"], "ignored");

    assert_eq!(report(&project, "victim --json", 0)["success"], true);

    let crash = report(&project, "crashes --json -- --include-ignored", 1);
    let binary = &crash["binaries"][0];
    assert!(binary["output"].is_string());
    assert_eq!(binary["incident"]["kind"], "crashed");
    assert_eq!(binary["incident"]["running"], json!(["crashes"]));
    assert_eq!(binary["incident"]["not_started"], 0);
    assert!(binary["incident"]["message"].is_string());
}

#[session_test]
#[ignore = "needs the subcommand"]
fn stress_reports_rates(project: ProjectDir) {
    write_package(&project);
    let stress = report(&project, "stress --json --runs 2 --seed 1", 1);
    assert_fields(&stress, "success stopped_by skipped");
    assert_eq!(stress["seed"], 1);
    assert_eq!(stress["runs"], 2);
    let binary = &stress["binaries"][0];
    assert_fields(binary, "binary incidents");
    let victim = named(&binary["tests"], "b_victim");
    assert_fields(victim, "retired bisect");
    assert_fields(&victim["alone"], "failures trials");
    assert_eq!(victim["in_company"]["trials"], 2);
    assert_fields(
        &victim["first_failure"],
        "run tests threads jitter output replay",
    );
}

#[session_test]
#[ignore = "needs the subcommand"]
fn bisect_reports_each_verdict(project: ProjectDir) {
    write_package(&project);
    let cases = [
        (
            "b_victim",
            0,
            "culprits",
            "culprits timing with_culprits confidence reproduce",
        ),
        ("broken", 4, "fails_alone", "lasting reproduce"),
        ("a_polluter --attempts 2", 5, "never_fails", "verdict"),
        (
            "b_victim --max-trials 1",
            6,
            "inconclusive",
            "suspects reproduce",
        ),
    ];
    for (arguments, exit_code, verdict, fields) in cases {
        let bisect = report(&project, &format!("bisect {arguments} --json"), exit_code);
        assert_eq!(bisect["verdict"], verdict);
        assert_fields(
            &bisect,
            "test binary trials alone in_company left_out output",
        );
        assert_fields(&bisect, fields);
        if verdict == "culprits" {
            assert_eq!(bisect["culprits"], json!(["a_polluter"]));
            assert_eq!(bisect["timing"], "before");
        }
    }
    assert_eq!(
        report(&project, "bisect absent --json", 2)["error"]["kind"],
        "unknown_test"
    );
    assert_eq!(
        report(&project, "stress absent --json", 2)["error"]["kind"],
        "no_tests"
    );
}

#[session_test]
#[ignore = "needs the subcommand"]
fn clean_reads_the_kept_state(project: ProjectDir) {
    let state_dir = state::restore(&project);
    for (arguments, dry_run) in [("clean --json --dry-run", true), ("clean --json", false)] {
        let clean = report(&project, arguments, 0);
        assert_eq!(clean["dry_run"], dry_run);
        assert_eq!(clean["state_dir"], json!(state_dir));
        assert_eq!(clean["warnings"], json!([]));
        assert_eq!(clean["errors"], json!([]));

        let mut kinds = Vec::new();
        for file in clean["files"].as_array().unwrap() {
            assert!(file["path"].is_string());
            assert_eq!(file["removed"], !dry_run);
            kinds.push(file["kind"].as_str().unwrap());
        }
        kinds.sort_unstable();
        assert_eq!(kinds, ["abandoned", "kept"]);

        let mut ids = Vec::new();
        for session in clean["sessions"].as_array().unwrap() {
            assert_eq!(session["proxy"], "Jobs");
            assert_eq!(session["tries"], u8::from(session["id"] == "retried"));
            assert!(session["journal"].is_string());
            ids.push(session["id"].as_str().unwrap());
        }
        ids.sort_unstable();
        assert_eq!(ids, state::JOURNALLED);
    }
}
