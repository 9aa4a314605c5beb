//! Every way in which cargo finds a runner, or a variable for the tests.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::project::{Outcome, PROGRAM, Project, manifest};

const CONFIG: &str = ".cargo/config.toml";
const NEEDS_RUNNER: &str =
    r#"#[test] fn a() { assert_eq!(std::env::var("RUNNER").unwrap(), "yes") }"#;
const CFG_RUNNER: &str = "target.'cfg(unix)'.runner = 'env RUNNER=yes'";

fn host() -> String {
    let outcome = Project::empty().paste("rustc --print host-tuple").exits(0);
    outcome.stdout.trim().to_owned()
}

/// Older versions of cargo ignore `include`, and the subcommand must do as cargo does.
fn cargo_reads_includes(project: &Project) -> bool {
    let outcome = project.paste("cargo test --lib; exit 0").exits(0);
    outcome.stdout.contains("1 passed")
}

#[test]
fn an_included_file_sets_the_runner() {
    let project = Project::new(NEEDS_RUNNER)
        .file(CONFIG, "include = ['more.toml']")
        .file(".cargo/more.toml", CFG_RUNNER);
    if !cargo_reads_includes(&project) {
        project.run("").exits(1);
        return;
    }
    project.run("").exits(0);
    project.run("stress --runs 1").exits(0);
    project.run("bisect a --attempts 1").exits(5);
}

#[test]
fn an_included_file_sets_the_target_and_its_runner() {
    let host = host();
    let more = format!("build.target = '{host}'\ntarget.{host}.runner = ['env', 'RUNNER=yes']");
    let project = Project::new(NEEDS_RUNNER)
        .file(CONFIG, "include = ['more.toml']\nterm.quiet = true")
        .file(".cargo/more.toml", &more);
    if cargo_reads_includes(&project) {
        project.run("").exits(0).prints("1 passed");
    } else {
        project.run("").exits(1);
    }
}

#[test]
fn the_config_flag_sets_the_runner_and_printed_commands_keep_it() {
    let source = format!("{NEEDS_RUNNER} #[test] fn b() {{ a(); panic!(\"with the runner\") }}");
    let project = Project::new(&source).file("more.toml", CFG_RUNNER);
    for config in ["more.toml", CFG_RUNNER] {
        let mut command = project.command(PROGRAM);
        let outcome = Outcome::of(command.args(["bisect", "b", "--config", config])).exits(4);
        let pasted = project.paste(outcome.command_after("Reproduce it with:"));
        pasted.exits(101).prints("with the runner");
    }
}

#[test]
fn the_variable_overrides_the_files() {
    let platform = host().to_uppercase().replace(['-', '.'], "_");
    let sees_the_variable = format!(
        r#"#[test] fn b() {{ std::env::var("CARGO_TARGET_{platform}_RUNNER").unwrap(); }}"#
    );
    let project = Project::new(&format!("{NEEDS_RUNNER} {sees_the_variable}"))
        .file(CONFIG, "target.'cfg(unix)'.runner = 'false'");
    let mut command = project.command(PROGRAM);
    command.env(format!("CARGO_TARGET_{platform}_RUNNER"), "env RUNNER=yes");
    Outcome::of(&mut command).exits(0);
}

#[test]
fn a_parent_directory_sets_a_runner_and_variables_with_awkward_characters() {
    let source = r#"#[test] fn a() {
        let awkward = "it's `a`\n  Executable `b` !\\ \u{1b}[0m größe";
        assert_eq!(std::env::var("ARGUMENT").unwrap(), awkward);
        assert_eq!(std::env::var("CONFIGURED").unwrap(), awkward);
        assert_eq!(std::env::var("EMPTY").unwrap(), "");
        assert!(std::path::Path::new(&std::env::var("RELATIVE").unwrap()).is_file());
    }"#;
    let awkward = r#""it's `a`\n  Executable `b` !\\ \u001b[0m größe""#;
    let config = format!(
        "target.'cfg(unix)'.runner = ['./my runner=1', {awkward}, '']
         env.CONFIGURED = {awkward}
         env.EMPTY = ''
         env.RELATIVE = {{ value = 'my runner=1', relative = true }}"
    );
    let script = "#!/bin/sh\nexport ARGUMENT=\"$1\"\nshift 2\nexec \"$@\"";
    let project = Project::empty()
        .file(CONFIG, &config)
        .file("my runner=1", script)
        .file("inner/Cargo.toml", &manifest("suite", "[workspace]"))
        .file("inner/src/lib.rs", source);
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(project.path("my runner=1"), executable).unwrap();
    project.paste("cd inner && cargo session-test").exits(0);
}

#[test]
fn a_missing_runner_is_named() {
    let project = Project::new("#[test] fn a() {}")
        .file(CONFIG, "target.'cfg(unix)'.runner = 'no-such-runner -x'");
    project.run("").exits(3).remarks("`no-such-runner`");
}
