//! The command that runs one test again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use crate::state;

/// `origin` is [`Spec::origin`](super::spec::Spec::origin).
pub(super) fn command(origin: &str, test: &str) -> String {
    let mut words = origin.split(' ');
    let mut word = || words.next().unwrap_or_default();
    let (package, kind, name) = (word(), word(), word());
    let mut command = format!("cargo test -p {package}");
    match kind {
        "lib" => command += " --lib",
        "test" => command += &format!(" --test {}", target_name(name)),
        "bin" | "example" | "bench" => command += &format!(" --{kind} {}", target_name(name)),
        _ => {}
    }
    if env::current_exe().is_ok_and(|exe| {
        exe.ancestors()
            .nth(2)
            .is_some_and(|profile| profile.ends_with("release"))
    }) {
        command += " --release";
    }
    let ignored = ignored_flags().next().is_some();
    format!(
        "{command} -- --exact {test}{}",
        if ignored { " --include-ignored" } else { "" }
    )
}

/// Those of this run's arguments that make libtest run ignored tests.
pub(super) fn ignored_flags() -> impl Iterator<Item = OsString> {
    env::args_os().filter(|argument| argument == "--ignored" || argument == "--include-ignored")
}

/// The compiler is told a crate's name, in which the hyphens of its target's name are underscores.
fn target_name(krate: &str) -> String {
    let root = env::var_os("CARGO_MANIFEST_DIR")
        .map(PathBuf::from)
        .unwrap_or_default();
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
    let targets = manifest.split("\n[").filter(|table| table.starts_with('['));
    let declared = targets
        .flat_map(|table| table.split('"'))
        .map(str::to_owned);
    let dirs = ["tests", "examples", "benches", "src/bin"]
        .map(|dir| state::entries(&root.join(dir)).unwrap_or_default());
    let found = dirs
        .iter()
        .flatten()
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
    declared
        .chain(found)
        .find(|name| name.replace('-', "_") == krate)
        .unwrap_or_else(|| krate.to_owned())
}
