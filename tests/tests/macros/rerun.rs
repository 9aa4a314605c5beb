//! A report's `rerun:` command, pasted where the tests were run, fails the same test again.

use session_test_tests::{assert_has, assert_has_all};

use crate::package::{Package, Printed, manifest};

const FAILS: &str = "#[session_test::test] fn fails() { panic!() }";
const FAILS_BESIDE_MAIN: &str = "fn main() {} #[session_test::test] fn fails() { panic!() }";

#[track_caller]
fn rerun_line(run: &Printed) -> &str {
    let Some((_, rest)) = run.text.split_once("       rerun: ") else {
        panic!("there should be a report\n{run}");
    };
    rest.lines().next().unwrap()
}

/// Runs `line`, checks that the command in its report fails one test, and returns that command.
#[track_caller]
fn paste_rerun(package: &Package, line: &str) -> String {
    let first = package.shell(line);
    let command = rerun_line(&first);
    let again = package.shell(command);
    assert!(!again.has_succeeded, "{again}");
    assert_has_all(&again, &["0 passed; 1 failed", "rerun: "]);
    command.to_owned()
}

#[test]
fn it_has_the_features_of_the_build() {
    let source = format!("#[cfg(all(feature = \"extra\", not(feature = \"usual\")))] {FAILS}");
    let package = Package::new(
        "[features]\ndefault = ['usual']\nusual = []\nextra = []\nneeded = []\n\
         [[test]]\nname = 'it'\nrequired-features = ['needed']",
    )
    .file("tests/it.rs", &source);
    assert_eq!(
        paste_rerun(
            &package,
            "cargo test --no-default-features -F extra -F needed"
        ),
        "cargo test -p suite --test it --no-default-features --features extra,needed \
         -- --exact fails"
    );
}

#[test]
fn it_has_a_feature_that_another_member_turned_on() {
    let depends = "[dependencies]\nsuite = { path = '..', features = ['extra'] }";
    let package = Package::new("[features]\nextra = []\n[workspace]\nmembers = ['other']")
        .file(
            "src/lib.rs",
            &format!("#[cfg(feature = \"extra\")] {FAILS}"),
        )
        .file("other/Cargo.toml", &manifest("other", "1.0.0", depends))
        .file("other/src/lib.rs", "");
    paste_rerun(&package, "cargo test --workspace --lib");
}

#[test]
fn it_names_each_target_as_the_manifest_does() {
    let package = Package::new(
        "[lib]\nname = 'other_name'\n\
         [[bin]]\nname = 'my_tool'\npath = 'examples/tool/main.rs'\n\
         [[example]]\nname = 'my-tool'\npath = 'demos/first.rs'\n\
         [[example]]\nname = 'plug-in'\ncrate-type = ['lib']\n\
         [[bench]]\nname = 'speed'\npath = 'perf/main.rs'\n\
         [[test]]\nname = 're-named'\npath = 'tests/re_named.rs'\n\
         [[test]]\nname = 'slow'\npath = 'benches/slow/main.rs'",
    )
    .file("src/lib.rs", FAILS)
    .file("src/main.rs", FAILS_BESIDE_MAIN)
    .file("examples/tool/main.rs", FAILS_BESIDE_MAIN)
    .file("demos/first.rs", FAILS_BESIDE_MAIN)
    .file("examples/plug-in.rs", FAILS)
    .file("perf/main.rs", FAILS)
    .file("tests/re_named.rs", FAILS)
    .file("benches/slow/main.rs", FAILS)
    .file("tests/with_underscore.rs", FAILS);
    for target in [
        "--lib",
        "--bin suite",
        "--bin my_tool",
        "--example my-tool",
        "--example plug-in",
        "--bench speed",
        "--test re-named",
        "--test slow",
        "--test with_underscore",
    ] {
        assert_eq!(
            paste_rerun(&package, &format!("cargo test {target}")),
            format!("cargo test -p suite {target} -- --exact fails")
        );
    }
}

#[test]
fn it_tells_the_package_from_a_dependency_of_the_same_name() {
    let package = Package::new("[dependencies]\nold = { package = 'suite', path = 'old' }")
        .file("tests/it.rs", FAILS)
        .file("old/Cargo.toml", &manifest("suite", "1.0.0", ""))
        .file("old/src/lib.rs", "");
    paste_rerun(&package, "cargo test");
}

#[test]
fn it_has_the_profile_and_the_platform() {
    let package = Package::new("[profile.quick]\ninherits = 'dev'").file("src/lib.rs", FAILS);
    let host = package.shell("rustc --print host-tuple").text;
    let platform = format!("--target {}", host.trim());
    for flags in ["--release", "--profile quick", &platform] {
        assert_eq!(
            paste_rerun(&package, &format!("cargo test {flags}")),
            format!("cargo test -p suite --lib {flags} -- --exact fails")
        );
    }
}

#[test]
fn it_selects_an_ignored_test_with_an_odd_name() {
    let source = format!("mod r#type {{ mod größe {{ #[ignore] {FAILS} }} }}");
    let package = Package::new("").file("src/lib.rs", &source);
    assert_eq!(
        paste_rerun(&package, "cargo test -- --ignored"),
        "cargo test -p suite --lib -- --exact 'r#type::größe::fails' --include-ignored"
    );
}

#[test]
fn for_a_doctest_it_runs_the_doctests() {
    let source = format!("//! ```test_harness\n//! #[cfg(feature = \"extra\")] {FAILS}\n//! ```");
    let package = Package::new("[features]\nextra = []").file("src/lib.rs", &source);
    assert_eq!(
        paste_rerun(&package, "cargo test --features extra"),
        "cargo test -p suite --doc --features extra"
    );
}

#[test]
fn without_cargo_it_runs_the_binary() {
    let package = Package::new("").file("it.rs", FAILS);
    let line = r#"rustc --edition 2024 --test it.rs "$@" && ./it"#;
    paste_rerun(&package, line);
    // Other build systems set cargo's variables.
    let imitation = format!("export CARGO_PKG_NAME=suite CARGO_CRATE_NAME=it; {line}");
    paste_rerun(&package, &imitation);
}

#[cfg(target_os = "linux")]
#[test]
fn it_works_outside_the_workspace() {
    let source = "#[session_test::test] fn fails() { assert!(std::fs::read(\"data\").is_err()) }";
    let package = Package::new("")
        .file("src/lib.rs", "")
        .file("far/Cargo.toml", &manifest("far", "1.0.0", "[workspace]"))
        .file("far/data", "")
        .file("far/src/lib.rs", source);
    let line = "cargo test --manifest-path far/Cargo.toml";
    let plain = paste_rerun(&package, line);

    let isolated = source.replace("::test]", "::test(isolate = \"process\")]");
    assert_eq!(
        paste_rerun(&package.file("far/src/lib.rs", &isolated), line),
        plain
    );
}

#[cfg(target_os = "linux")]
#[test]
fn it_keeps_a_feature_of_a_dependency() {
    let source = "#[session_test::test] fn fails() { assert!(!other::IS_EXTRA) }";
    let constant = "pub const IS_EXTRA: bool = cfg!(feature = \"extra\");";
    let other = manifest("other", "1.0.0", "[features]\nextra = []");
    let package = Package::new("[dependencies]\nother = { path = 'other' }")
        .file("src/lib.rs", source)
        .file("other/Cargo.toml", &other)
        .file("other/src/lib.rs", constant);
    let command = paste_rerun(&package, "cargo test --features other/extra");
    assert_has(command, "/deps/suite-");
}
