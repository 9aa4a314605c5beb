//! The command that runs one test again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use super::spec::Spec;
use crate::util::files::list_dir;

pub(super) fn command(spec: &Spec, test: &str) -> String {
    let [package, kind, krate, _function] = spec.origin();
    let mut command = format!("cargo test -p {package} --{kind}");
    if kind != "lib" {
        command += &format!(" {}", target_name(krate));
    }
    if is_release_build() {
        command += " --release";
    }
    command += &format!(" -- --exact {test}");
    if ignored_flags().next().is_some() {
        command += " --include-ignored";
    }
    command
}

/// Returns those of this run's arguments that make libtest run ignored tests.
pub(super) fn ignored_flags() -> impl Iterator<Item = OsString> {
    env::args_os().filter(|argument| argument == "--ignored" || argument == "--include-ignored")
}

fn is_release_build() -> bool {
    let Ok(binary) = env::current_exe() else {
        return false;
    };
    binary
        .ancestors()
        .nth(2)
        .is_some_and(|profile| profile.ends_with("release"))
}

/// The compiler is told a crate's name, in which the hyphens of its target's name are underscores.
fn target_name(krate: &str) -> String {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
    let mut candidates = Vec::new();
    for table in manifest.split("\n[").filter(|table| table.starts_with('[')) {
        candidates.extend(table.split('"').map(str::to_owned));
    }
    for dir in ["tests", "examples", "benches", "src/bin"] {
        for path in list_dir(&root.join(dir)).unwrap_or_default() {
            candidates.push(path.file_stem().unwrap_or_default().display().to_string());
        }
    }
    let found = candidates
        .into_iter()
        .find(|name| name.replace('-', "_") == krate);
    found.unwrap_or_else(|| krate.to_owned())
}
