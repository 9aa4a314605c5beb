//! `bisect`.

use std::fs;

use serde_json::json;

use crate::faults::{self, COUNTER, LIST_AND_DIFF, ORDER, PAIR};
use crate::project::{Project, idle_tests};

const REPRODUCE: &str = "Reproduce it with:";

#[test]
fn names_a_test_that_must_run_before() {
    let project = Project::new(ORDER);
    let outcome = project.run("bisect m_victim").exits(0);
    assert_eq!(
        outcome.stdout,
        "`m_victim` fails when this test runs before it:\n    b_pollutes\nReproduce it with:\n    \
         cargo test --lib -- --exact b_pollutes m_victim --test-threads=1\n"
    );
    let pasted = project.paste(outcome.command_after(REPRODUCE));
    pasted.exits(101).prints("the cache is dirty");
    outcome.remarks("Confidence 99.9%: failed 8 of 8 trials with the culprit, 0 of 5 without it");
}

#[test]
fn names_a_test_that_must_run_at_the_same_time() {
    let project = Project::new(LIST_AND_DIFF);
    let outcome = project.run("bisect a_victim").exits(0);
    let outcome = outcome.prints("this test runs at the same time:\n    z_tidies\n");
    let pasted = project.paste(outcome.command_after(REPRODUCE));
    pasted.exits(101).prints("my session is gone");
}

#[test]
fn names_two_tests_that_are_harmless_apart() {
    let project = Project::new(PAIR);
    let report = project.run("bisect m_victim --json").exits(0).json();
    assert_eq!(report["verdict"], "culprits");
    assert_eq!(report["culprits"], json!(["b_first", "d_second"]));
    assert_eq!(report["timing"], "before");
    assert!(report["confidence"].as_f64().unwrap() >= 0.999);
    let pasted = project.paste(report["reproduce"].as_str().unwrap());
    pasted.exits(101).prints("the pool is empty");
}

#[test]
fn repeats_trials_for_a_polluter_that_strikes_one_time_in_three() {
    let source = ORDER.replacen("store(true", "store(calls() % 3 == 0", 1) + COUNTER;
    let report = Project::new(&source).run("bisect m_victim --json");
    let report = report.exits(0).json();
    assert_eq!(report["culprits"], json!(["b_pollutes"]));
    assert!(report["with_culprits"]["trials"].as_u64().unwrap() > 20);
}

#[test]
fn finds_one_polluter_among_1000_tests_within_40_trials() {
    let victim = "fn m_victim() {";
    let source = ORDER
        .replace("b_pollutes", "i617_pollutes")
        .replace(victim, &format!("{victim} calls();"))
        + COUNTER
        + &idle_tests((0..995).map(|n| format!("i{n:03}")));
    let project = Project::new(&source);
    let report = project.run("bisect m_victim --json").exits(0).json();
    assert_eq!(report["culprits"], json!(["i617_pollutes"]));
    let trials = fs::read(project.path("calls")).unwrap().len();
    assert!(trials <= 40, "{trials} trials");
    assert_eq!(report["trials"], trials);
}

#[test]
fn says_that_a_test_is_flaky_on_its_own() {
    // The rarer flake passes its first trials alone, and first fails in company.
    for period in [3, 9] {
        let outcome = Project::new(&faults::flaky(period)).run("bisect flaky");
        let outcome = outcome.exits(4).prints("`flaky` fails alone");
        let outcome = outcome.prints("flaky on its own");
        assert!(!outcome.stdout.contains("innocent"));
    }
}

#[test]
fn says_that_a_test_always_fails_or_never_does() {
    let project = Project::new("#[test] fn fine() {} #[test] #[should_panic] fn broken() {}");
    let broken = project.run("bisect broken").exits(4);
    broken.prints("`broken` fails alone, in 5 of 5 trials");
    let fine = project.run("bisect fine --attempts 10").exits(5);
    assert_eq!(
        fine.stdout,
        "`fine` never failed, in 5 trials alone and 10 in company.\n"
    );
}

#[test]
fn notices_damage_that_outlives_the_process() {
    let project = Project::new(
        r#"#[test] fn a_writes() { std::fs::write("stale", "").unwrap() }
           #[test] fn victim() { assert!(std::fs::read("stale").is_err()) }"#,
    );
    let outcome = project.run("bisect victim").exits(4);
    outcome.prints("outside the process");
}

#[test]
fn uses_ignored_tests_only_when_asked_or_named() {
    let project = Project::new(&ORDER.replace("#[test] fn m_", "#[test] #[ignore] fn m_"));
    let outcome = project.run("bisect m_victim").exits(0).prints("b_pollutes");
    project.paste(outcome.command_after(REPRODUCE)).exits(101);

    let others = "bisect m_victim --without b_pollutes --attempts 10";
    project.run(others).exits(5);
    let outcome = project.run(&format!("{others} --include-ignored"));
    outcome.exits(0).prints("before it:\n    d_ignored\n");
}

#[test]
fn works_around_a_test_that_ends_the_process() {
    let source = format!("{ORDER} #[test] fn a_exits() {{ std::process::exit(0) }}");
    let outcome = Project::new(&source).run("bisect m_victim").exits(0);
    outcome
        .prints("before it:\n    b_pollutes\nReproduce")
        .remarks("leaving out `a_exits`: the binary exited with status 0");
}

#[test]
fn counts_the_victims_own_crash_as_a_failure() {
    let check = r#"assert!(!DIRTY.load(SeqCst), "the cache is dirty")"#;
    let source = ORDER.replace(check, "if DIRTY.load(SeqCst) { std::process::exit(0) }");
    let outcome = Project::new(&source).run("bisect m_victim").exits(0);
    outcome.prints("before it:\n    b_pollutes\n");
}

#[test]
fn admits_to_running_out_of_trials() {
    let project = Project::new(PAIR);
    let outcome = project.run("bisect m_victim --max-trials 4").exits(6);
    project.paste(outcome.command_after(REPRODUCE)).exits(101);
    outcome.prints("the trials ran out").remarks("--max-trials");
}

#[test]
fn keeps_the_users_jitter_in_the_command() {
    let project = Project::new(ORDER);
    let outcome = project.paste("SESSION_TEST_JITTER=7 cargo session-test bisect m_victim");
    outcome
        .exits(0)
        .prints("    SESSION_TEST_JITTER=7 cargo test");
}

#[test]
fn quotes_names_in_the_command() {
    let source = ORDER
        .replace("b_pollutes", "r#box")
        .replace("m_victim", "über");
    let project = Project::new(&source);
    let outcome = project.run("bisect über").exits(0).prints("'r#box' 'über'");
    let pasted = project.paste(outcome.command_after(REPRODUCE));
    pasted.exits(101).prints("1 passed; 1 failed");
}

#[test]
fn copes_with_more_names_than_fit_in_an_argument_list() {
    // A stack limit of 1 MiB leaves 256 KiB for arguments, and these names take 320 KiB.
    let padding = "x".repeat(1600);
    let source = ORDER.to_owned() + &idle_tests((0..200).map(|n| format!("b{n}{padding}")));
    let project = Project::new(&source);
    project.run("a_innocent").exits(0);
    let limited = |limit| {
        project.paste(&format!(
            "ulimit {limit}; cargo session-test bisect m_victim"
        ))
    };
    limited("-s 1024").exits(0).prints("    b_pollutes\n");
    if cfg!(target_os = "linux") {
        limited("-S -s 512").exits(0);
        limited("-s 512").exits(3).remarks("limit on arguments");
    }
}

#[test]
fn names_a_polluter_that_strikes_one_time_in_forty() {
    let strike = "store(calls() % 40 == 1";
    let source = ORDER.replacen("store(true", strike, 1) + COUNTER;
    let report = Project::new(&source).run("bisect m_victim b_pollutes --json");
    assert_eq!(report.exits(0).json()["culprits"], json!(["b_pollutes"]));
}

#[test]
fn suspects_only_what_the_filters_leave() {
    let project = Project::new(ORDER);
    let outcome = project.run("bisect m_victim b_poll").exits(0);
    outcome.remarks("against 1 other test");
    project
        .run("bisect m_victim --skip pollutes --attempts 10")
        .exits(5);
    project
        .run("bisect m_victim b_polutes")
        .exits(2)
        .remarks("did you mean `b_pollutes`?");
}

#[test]
fn says_what_it_knows_when_it_is_interrupted() {
    // The polluter's second run interrupts the program, which is the parent of its keeper.
    let interrupt = r#"if calls() % 2 == 0 {
        let script = "read -r _ _ _ keeper _ </proc/$PPID/stat; read -r _ _ _ program _ </proc/$keeper/stat; kill $program; sleep 600";
        std::process::Command::new("sh").args(["-c", script]).status().unwrap();
    }"#;
    let source = ORDER.replacen(
        "DIRTY.store(true",
        &format!("{interrupt} DIRTY.store(true"),
        1,
    ) + COUNTER;
    let project = Project::new(&source);

    let outcome = project.run("bisect m_victim").exits(143);
    outcome
        .prints("in 1 of 1 in company")
        .prints("    b_pollutes\n")
        .prints(REPRODUCE);

    let report = project
        .run("bisect m_victim b_pollutes --json")
        .exits(143)
        .json();
    assert_eq!(report["suspects"], json!(["b_pollutes"]));
    assert_eq!(report["error"]["kind"], "interrupted");
}
