//! Notices a `track` that a test in `tests/` cannot see.
//!
//! Such a test links the library as it is built without `cfg(test)`. Nothing is left there of an attribute
//! under `cfg_attr(test, …)`, so only the library's source can tell.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use super::invocation;

const MOST_PATHS: usize = 5_000;

/// The compiler handles one crate in a process. An editor does not, and is not a test build.
static FILE: LazyLock<Option<String>> = LazyLock::new(find);

/// Returns a file of the library that has one, if a test in `tests/` is being compiled.
pub(super) fn file() -> Option<&'static str> {
    FILE.as_deref()
}

fn find() -> Option<String> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    // Cargo sets this for no unit test.
    let is_in_tests = invocation::is_test_build() && env::var_os("CARGO_TARGET_TMPDIR").is_some();
    if !is_in_tests || !package.join("src/lib.rs").is_file() {
        return None;
    }
    let mut to_visit = vec![package.join("src")];
    for _ in 0..MOST_PATHS {
        let path = to_visit.pop()?;
        if let Ok(entries) = fs::read_dir(&path) {
            to_visit.extend(entries.flatten().map(|entry| entry.path()));
        } else if path.extension().is_some_and(|end| end == "rs") && has_one(&path) {
            return Some(path.strip_prefix(&package).ok()?.display().to_string());
        }
    }
    None
}

fn has_one(file: &Path) -> bool {
    let source = fs::read_to_string(file).unwrap_or_default();
    if !source.contains("session_test::track") {
        return false;
    }
    let code = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let dense: String = code.flat_map(str::split_whitespace).collect();
    dense.contains("#[cfg_attr(test,session_test::track(")
}
