//! What the program suggests is true, and its commands work when pasted.

use crate::faults::ORDER;
use crate::project::{Outcome, Project, manifest};

/// The flags without which nothing in [`gated_package`] builds.
const FLAGS: &str = "--manifest-path \"it's here/Cargo.toml\" --features gate --release";

fn gated_package() -> Project {
    let rest = "[workspace]\n[features]\ngate = []\n\
                [[test]]\nname = 'custom'\nharness = false\nrequired-features = ['gate']";
    let library = "#[cfg(all(feature = \"gate\", not(debug_assertions)))] #[test] fn gated() {}";
    Project::empty()
        .file("it's here/Cargo.toml", &manifest("suite", rest))
        .file("it's here/src/lib.rs", library)
        .file(
            "it's here/tests/custom.rs",
            "fn main() { println!(\"custom ran\") }",
        )
}

/// Returns the last `cargo test` command that standard error quotes.
fn last_quoted_command(outcome: &Outcome) -> &str {
    let mut pieces = outcome.stderr.rsplit('`');
    let command = pieces.find(|piece| piece.starts_with("cargo test"));
    command.expect(&outcome.stderr)
}

#[test]
fn a_filter_whose_tests_are_left_out_is_not_called_a_typo() {
    let project = Project::new(ORDER);
    for args in [
        "m_victim -- --skip m_victim",
        "m_victim -- --ignored",
        "stress m_victim --without m_victim",
    ] {
        let outcome = project.run(&format!("--json {args}")).exits(2);
        assert_eq!(outcome.json()["error"]["kind"], "no_tests");
        outcome.remarks("every test that matches `m_victim` is left out");
    }
    let outcome = project.run("m_vic -- --exact").exits(2);
    outcome.remarks("did you mean `m_victim`?");
}

#[test]
fn the_bisect_command_keeps_the_selection_the_timeout_and_the_jitter() {
    let source =
        format!("{ORDER} #[test] fn a_unwanted() {{ std::fs::write(\"ran\", \"\").unwrap() }}");
    let project = Project::new(&source).file("tests/other.rs", "#[test] fn elsewhere() {}");
    let stress = "SESSION_TEST_JITTER=7 cargo session-test stress --runs 2 --include-ignored \
                  --without a_unwanted --without b_pollutes --without elsewhere --timeout 90s";
    let outcome = project.paste(stress).exits(1);
    let command = outcome.command_after("Find the cause:");
    assert!(command.contains("--timeout=1m30s"), "{command}");
    assert!(command.contains("SESSION_TEST_JITTER=7 "), "{command}");
    project.paste(command).exits(0).prints("    d_ignored\n");
    assert!(!project.path("ran").exists());
}

#[test]
fn commands_in_warnings_and_errors_keep_cargos_flags() {
    let project = gated_package();
    for (args, printed) in [
        (FLAGS.to_owned(), "custom ran"),
        (format!("zzzzzz {FLAGS}"), "gated: test"),
        (format!("stress zzzzzz {FLAGS}"), "gated: test"),
        (format!("stress --without zzzzzz {FLAGS}"), "gated: test"),
        (format!("bisect zzzzzz {FLAGS}"), "gated: test"),
        (format!("{FLAGS} -- --list"), "gated: test"),
        (format!("{FLAGS} -- --help"), "--include-ignored"),
    ] {
        let outcome = project.paste(&format!("cargo session-test {args}"));
        let pasted = project.paste(last_quoted_command(&outcome));
        pasted.exits(0).prints(printed);
    }
}
