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
    assert!(command.contains("--timeout=90s"), "{command}");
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

/// `left` has a test that fails, and says whether its dependency has the feature `extra`. `right`
/// has a target of the same name, which needs the feature `gate`.
fn workspace(more_dependencies: &str) -> Project {
    let left = format!("[dependencies]\nbase.path = '../base'\n{more_dependencies}");
    let right = "[features]\ngate = []\n[[test]]\nname = 'it'\nrequired-features = ['gate']";
    let members = "[workspace]\nmembers = ['base', 'left', 'right']\nexclude = ['old']";
    let test = r#"#[test] fn a() { panic!("extra: {}", base::EXTRA) }"#;
    Project::empty()
        .file("Cargo.toml", members)
        .file(
            "base/Cargo.toml",
            &manifest("base", "[features]\nextra = []"),
        )
        .file(
            "base/src/lib.rs",
            r#"pub const EXTRA: bool = cfg!(feature = "extra");"#,
        )
        .file("left/Cargo.toml", &manifest("left", &left))
        .file("left/tests/it.rs", test)
        .file("right/Cargo.toml", &manifest("right", right))
        .file("right/src/lib.rs", "")
        .file("right/tests/it.rs", "")
}

fn paste_reproduction(project: &Project, flags: &str) -> Outcome {
    let outcome = project.run(&format!("bisect a {flags}")).exits(4);
    project.paste(outcome.command_after("Reproduce it with:"))
}

#[test]
fn a_command_avoids_a_namesake_that_was_not_built() {
    paste_reproduction(&workspace(""), "--workspace").prints("extra: false");
}

#[test]
fn a_command_for_one_package_keeps_the_features_of_its_dependencies() {
    let flags = "--workspace --features right/gate,base/extra";
    paste_reproduction(&workspace(""), flags).prints("extra: true");
}

#[test]
fn a_command_tells_a_package_from_a_dependency_of_the_same_name() {
    let project = workspace("old = { package = 'left', path = '../old' }")
        .file(
            "old/Cargo.toml",
            &manifest("left", "").replace("1.2.3", "0.1.0"),
        )
        .file("old/src/lib.rs", "");
    paste_reproduction(&project, "--workspace --features right/gate").prints("extra: false");
}
