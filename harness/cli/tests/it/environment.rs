//! Selecting binaries as cargo does, and starting them as cargo would.

use std::collections::BTreeSet;
use std::fs;

use crate::faults::ORDER;
use crate::project::{Outcome, PROGRAM, Project, manifest};

/// Two packages with the same tests. In `right`, they interfere only with the feature `faulty`.
fn workspace() -> Project {
    let optional = ORDER.replacen("store(true", r#"store(cfg!(feature = "faulty")"#, 1);
    Project::empty()
        .file(
            "Cargo.toml",
            "[workspace]\nmembers = ['left', 'right']\nresolver = '2'",
        )
        .file(
            "left/Cargo.toml",
            &manifest("left", "[features]\nextra = []"),
        )
        .file("left/tests/it.rs", ORDER)
        .file(
            "right/Cargo.toml",
            &manifest("right", "[features]\nfaulty = []"),
        )
        .file("right/tests/it.rs", &optional)
}

#[test]
fn a_test_sees_what_it_sees_under_cargo_test() {
    let project = Project::empty()
        .file(
            "Cargo.toml",
            "[workspace]\nmembers = ['member']\nresolver = '2'",
        )
        .file(
            ".cargo/config.toml",
            "env.CONFIGURED = 'yes'\ntarget.'cfg(unix)'.runner = 'env RUNNER=yes'",
        )
        .file("member/Cargo.toml", &manifest("member", ""))
        .file(
            "member/build.rs",
            r#"fn main() { println!("cargo::rustc-env=BUILT=yes") }"#,
        )
        .file(
            "member/src/lib.rs",
            r#"#[test] fn writes_its_environment() {
                   let vars: Vec<_> = std::env::vars().map(|(k, v)| format!("{k}={v}\n")).collect();
                   std::fs::write("seen", vars.concat()).unwrap();
               }"#,
        );
    let seen = |program, args: &[&str]| {
        Outcome::of(project.command(program).args(args)).exits(0);
        let seen = fs::read_to_string(project.path("member/seen")).unwrap();
        fs::remove_file(project.path("member/seen")).unwrap();
        seen.lines().map(String::from).collect::<BTreeSet<_>>()
    };
    let ours = seen(PROGRAM, &[]);
    let cargos = seen(env!("CARGO"), &["test"]);
    // Only the names are shown, to keep the machine's settings out of a failure's output.
    let differences = ours.symmetric_difference(&cargos);
    let names: Vec<_> = differences.map(|line| line.split('=').next()).collect();
    assert_eq!(names, []);
    for variable in [
        "CONFIGURED=yes",
        "BUILT=yes",
        "RUNNER=yes",
        "CARGO_PKG_NAME=member",
    ] {
        assert!(ours.contains(variable), "no {variable}");
    }
}

#[test]
fn selects_packages_features_and_profiles() {
    let project = workspace();
    let serial = |flags| project.run(&format!("--concurrent=1 {flags}"));
    serial("-p right --test it").exits(0).prints("5 passed");
    serial("-p right --features faulty --release")
        .exits(1)
        .remarks("`release` profile");
    serial("--manifest-path left/Cargo.toml")
        .exits(1)
        .prints("4 passed");
    serial("--workspace")
        .exits(1)
        .prints("FAILED m_victim in left (test \"it\")\nSummary: 9 passed, 1 failed, 2 ignored");
}

#[test]
fn keeps_namesakes_in_different_binaries_apart() {
    let project = workspace();
    project
        .run("bisect m_victim")
        .exits(2)
        .remarks("choose one with\n    -p left --test it\n    -p right --test it");

    let stress = "stress --runs 2 --json --workspace --features left/extra,right/faulty";
    let report = project.run(stress).exits(1).json();
    let right = &report["binaries"][1];
    assert_eq!(right["binary"]["package"], "right");
    let victim = &right["tests"][3];
    let replay = victim["first_failure"]["replay"].as_str().unwrap();
    assert!(
        replay.contains("cargo test -p right --features faulty --test it --"),
        "{replay}"
    );
    let bisected = project.paste(victim["bisect"].as_str().unwrap());
    bisected.exits(0).prints("b_pollutes");
}

#[test]
fn a_printed_command_keeps_the_manifest_path() {
    let project = Project::new(ORDER);
    let elsewhere = Project::empty();
    let mut command = elsewhere.command(PROGRAM);
    command.args(["bisect", "m_victim", "--manifest-path"]);
    let outcome = Outcome::of(command.arg(project.path("Cargo.toml"))).exits(0);
    let pasted = elsewhere.paste(outcome.command_after("Reproduce it with:"));
    pasted.exits(101).prints("the cache is dirty");
}
