//! `stress`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::faults::{self, LIST_AND_DIFF};
use crate::project::{Project, idle_tests};

const REPLAY: &str = "Replay that set-up:";

/// Appends each process's jitter and arguments, less the log's path, to `setups`.
const RECORDER: &str = r#"
    fn record() {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| {
            let jitter = std::env::var("SESSION_TEST_JITTER").unwrap_or_default();
            let args: Vec<_> = std::env::args().skip(3).collect();
            let earlier = std::fs::read_to_string("setups").unwrap_or_default();
            std::fs::write("setups", format!("{earlier}{jitter} {}\n", args.join(" "))).unwrap();
        });
    }
    #[test] fn a() { record() }
    #[test] fn b() { record() }
    #[test] fn c() { record() }
    #[test] fn d() { record() }
"#;

fn test<'a>(report: &'a Value, name: &str) -> &'a Value {
    let tests = report["binaries"][0]["tests"].as_array().unwrap();
    tests.iter().find(|test| test["name"] == name).unwrap()
}

#[test]
fn shows_rates_output_and_commands_that_work() {
    let project = Project::new(LIST_AND_DIFF);
    let outcome = project.run("stress --runs 2 --seed 1").exits(1);
    let outcome = outcome
        .prints("  test                 alone      in company\n")
        .prints("  a_victim          0/2   0%        1/2  50%  fails only in company\n")
        .prints("  b_innocent        0/2   0%        0/2   0%\n")
        .prints("a_victim first failed in run 1, with 4 tests on 4 threads")
        .prints("    my session is gone\n")
        .prints("Summary: 1 of 4 tests failed in 2 runs with --seed 1");
    assert!(!outcome.stderr.contains(['\r', '\x1b']), "a bar was drawn");

    let replayed = project.paste(outcome.command_after(REPLAY));
    replayed.exits(101).prints("my session is gone");
    let bisected = project.paste(outcome.command_after("Find the cause:"));
    bisected.exits(0).prints("z_tidies");
}

#[test]
fn tells_a_flake_from_interference() {
    let outcome = Project::new(&faults::flaky(3)).run("stress --runs 9");
    let outcome = outcome
        .exits(1)
        .prints("flaky on its own")
        .prints("bad luck");
    assert!(!outcome.stdout.contains("Find the cause"));
}

#[test]
fn the_seed_decides_threads_subsets_and_jitter() {
    let project = Project::new(RECORDER);
    let setups = |seed| {
        project.run(&format!("stress --seed {seed}")).exits(0);
        let setups = fs::read_to_string(project.path("setups")).unwrap();
        fs::remove_file(project.path("setups")).unwrap();
        setups
    };
    let first = setups(1);
    assert_eq!(first, setups(1));
    assert_ne!(first, setups(2));

    let jitters = first.lines().filter_map(|line| line.split(' ').next());
    let jitters: BTreeSet<u64> = jitters.filter_map(|seed| seed.parse().ok()).collect();
    assert_eq!(jitters.len(), 15);
    for flag in ["--test-threads=2", "--test-threads=4", "--exact b d"] {
        assert!(first.contains(flag), "no {flag} in\n{first}");
    }
}

#[test]
fn a_replay_has_the_same_jitter() {
    let project = Project::new(
        r#"#[test] fn a() {}
           #[test] fn b() {
               if let Ok(seed) = std::env::var("SESSION_TEST_JITTER") { panic!("<{seed}>") }
           }"#,
    );
    let report = project.run("stress --runs 1 --json").exits(1).json();
    let failure = &test(&report, "b")["first_failure"];
    let replayed = project.paste(failure["replay"].as_str().unwrap());
    replayed.prints(&format!("<{}>", failure["jitter"]));
}

#[test]
fn a_large_subset_is_replayed_by_its_number() {
    let source = idle_tests((0..200).map(|n| format!("an_idle_test_{n}")))
        + r#"#[test] fn fails_in_a_subset() {
                 let args: Vec<_> = std::env::args().skip(3).collect();
                 assert!(args.len() < 10, "{}", args.concat());
             }"#;
    let project = Project::new(&source);
    let found = project.run("stress --seed 3 --json").exits(1).json();
    let failure = &test(&found, "fails_in_a_subset")["first_failure"];
    let replay = failure["replay"].as_str().unwrap();
    assert!(
        replay.starts_with("cargo session-test stress --lib"),
        "{replay}"
    );

    let replayed = project.paste(&format!("{replay} --json")).exits(1).json();
    let again = &test(&replayed, "fails_in_a_subset")["first_failure"];
    let arguments = |failure: &Value| {
        let output = failure["output"].as_str().unwrap();
        output
            .lines()
            .find(|line| line.starts_with("--test-threads"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(arguments(again), arguments(failure));
    assert_eq!(again["jitter"], failure["jitter"]);
}

#[test]
fn runs_for_a_given_time() {
    let started = std::time::Instant::now();
    let project = Project::new("#[test] fn a() {} #[test] fn b() {}");
    let report = project.run("stress --for 1s --json").exits(0).json();
    assert!(started.elapsed().as_secs() >= 1);
    assert_eq!(test(&report, "a")["in_company"]["trials"], report["runs"]);
}

#[test]
fn a_test_that_ends_the_process_does_not_spoil_later_runs() {
    let project = Project::new(
        "#[test] fn a_exits() { std::process::exit(0) } #[test] fn b() {} #[test] fn c() {}",
    );
    let report = project.run("stress --runs 6 --json").exits(1).json();
    assert_eq!(test(&report, "a_exits")["retired"], true);
    let alone = json!({ "failures": 6, "trials": 6 });
    assert_eq!(test(&report, "a_exits")["alone"], alone);
    let company = &test(&report, "c")["in_company"];
    assert_eq!(company["failures"], 0);
    assert!(company["trials"].as_u64().unwrap() >= 5);
}

#[test]
fn a_hung_test_is_waited_for_only_once_alone() {
    let project = Project::new("#[test] fn hangs() { loop { std::thread::park() } }");
    let outcome = project.run("stress --timeout 2s").exits(1);
    outcome
        .prints("1/1 100%")
        .prints("The binary hung (no test ended within the --timeout of 2s) while running `hangs`");
}
