//! The command that runs one test again.
//!
//! A wrong command may run nothing and pass. So it is one of cargo's only if the package, the
//! target and the features are all known, and otherwise the test binary's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use super::spec::Spec;
use crate::process::settings;
use crate::sys;
use crate::util::files::list_dir;
use crate::util::shell::quote;

pub(super) fn command(spec: &Spec, test: &str) -> String {
    let [package, flags, _function] = spec.origin();
    let binary = env::current_exe().unwrap_or_default();
    let package_dir = package_dir(package);
    let selection = package_selection(package, package_dir.as_deref());
    if let Some(selection) = &selection
        && flags.starts_with(" --doc")
    {
        // rustdoc removes the binary, and does not tell it the doctest's name.
        return format!("cargo test {selection}{flags}");
    }

    let filter = filter(test);
    if let Some(selection) = &selection
        && let Some(target) = target_selection(package, &binary)
        && !has_unknown_build_options(flags)
    {
        return format!("cargo test {selection} {target}{flags} -- {filter}");
    }
    let direct = format!("{} {filter}", quote(&binary.to_string_lossy()));
    match package_dir {
        Some(dir) => format!("(cd {} && {direct})", quote(&dir.to_string_lossy())),
        None => direct,
    }
}

/// Returns those of this run's arguments that make libtest run ignored tests.
pub(super) fn ignored_flags() -> impl Iterator<Item = OsString> {
    env::args_os().filter(|argument| argument == "--ignored" || argument == "--include-ignored")
}

/// Returns libtest's arguments that select the test.
fn filter(test: &str) -> String {
    let mut filter = quote(test);
    // Without a thread that is named after the test, its name lacks the modules.
    if thread::current().name() != Some("main") {
        filter.insert_str(0, "--exact ");
    }
    if ignored_flags().next().is_some() {
        filter += " --include-ignored";
    }
    filter
}

/// Returns the package's directory, if cargo or nextest has started this run for that package.
fn package_dir(package: &str) -> Option<PathBuf> {
    if env::var_os("CARGO_PKG_NAME")? != package {
        return None;
    }
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
}

/// Returns cargo's flag that selects the package.
///
/// `-p` works only inside the workspace, and only if no dependency has the same name.
fn package_selection(package: &str, package_dir: Option<&Path>) -> Option<String> {
    let working_dir = env::current_dir().unwrap_or_default();
    let is_unique = is_locked_once(package, package_dir.unwrap_or(&working_dir));
    if is_unique && !cargo_command_line().contains("\0--manifest-path") {
        return Some(format!("-p {}", quote(package)));
    }
    let manifest = package_dir?.join("Cargo.toml");
    let manifest = quote(&manifest.to_string_lossy());
    Some(format!("--manifest-path {manifest}"))
}

fn cargo_command_line() -> String {
    let is_isolated = settings::get().is_ok_and(|settings| settings.isolated.is_some());
    sys::runner_command_line(is_isolated)
}

/// Whether the workspace around `dir` uses exactly one package of that name.
fn is_locked_once(package: &str, dir: &Path) -> bool {
    for ancestor in dir.ancestors() {
        if let Ok(lock) = fs::read_to_string(ancestor.join("Cargo.lock")) {
            return lock.matches(&format!("\nname = \"{package}\"")).count() == 1;
        }
    }
    false
}

/// Returns cargo's flags that select the binary's target and profile.
///
/// The compiler is told neither whether it builds a test or a bench, nor where the target's name
/// has hyphens. Cargo records both in the name of the binary's fingerprint, `test-KIND-NAME`.
fn target_selection(package: &str, binary: &Path) -> Option<String> {
    let (_, hash) = binary.file_stem()?.to_str()?.rsplit_once('-')?;
    let above = binary.parent()?.parent()?;
    let mut profile_dir = above;
    let mut fingerprint_dir = above.join(format!(".fingerprint/{package}-{hash}"));
    // In cargo's newer layout, the binary is in `PROFILE/build/PACKAGE/HASH/out`.
    if above.ends_with(hash) {
        profile_dir = above.ancestors().nth(3)?;
        fingerprint_dir = above.join("fingerprint");
    }
    let profile = match profile_dir.file_name()?.to_str()? {
        "debug" => String::new(),
        "release" => " --release".to_owned(),
        custom => format!(" --profile {}", quote(custom)),
    };
    for path in list_dir(&fingerprint_dir).ok()? {
        if let Some(fingerprint) = path.file_stem()?.to_str()?.strip_prefix("test-") {
            let fingerprint = fingerprint.trim_start_matches("integration-");
            return match fingerprint.split_once('-')? {
                ("lib", _) => Some(format!("--lib{profile}")),
                (kind @ ("bin" | "example" | "test" | "bench"), name) => {
                    Some(format!("--{kind} {}{profile}", quote(name)))
                }
                _ => None,
            };
        }
    }
    None
}

/// Whether the build has a custom platform's file, or a feature such as `--features other/extra`.
fn has_unknown_build_options(flags: &str) -> bool {
    let mut previous = "";
    for word in cargo_command_line().split('\0') {
        let lists_features = matches!(previous, "--features" | "-F")
            || word.starts_with("--features=")
            || word.starts_with("-F");
        if lists_features && word.contains('/') {
            return true;
        }
        previous = word;
    }
    flags.contains(".json")
}
