//! The tests that libtest has chosen to run in this process, session tests or not.
//!
//! libtest tells a test nothing of the others, so this reads its arguments, or runs the binary again with
//! `--list`. That is done only for a session or a panic whose owner is in doubt.

use std::env;
use std::ffi::OsString;
use std::process::Stdio;
use std::sync::LazyLock;

use super::{own_binary, running};

/// libtest's options whose value is a word of its own.
const TAKE_A_VALUE: [&str; 6] = [
    "--color",
    "--format",
    "--logfile",
    "--shuffle-seed",
    "--test-threads",
    "-Z",
];

/// `None` if the binary cannot be asked.
static SELECTED: LazyLock<Option<Vec<String>>> = LazyLock::new(selected);

/// Whether tests without the harness's attribute may have run in this process.
pub(crate) fn may_have_plain_tests() -> bool {
    match &*SELECTED {
        Some(selected) => selected.len() > running::started(),
        None => true,
    }
}

pub(crate) fn has_one_test() -> bool {
    names_one_test()
        || SELECTED
            .as_ref()
            .is_some_and(|selected| selected.len() == 1)
}

/// Whether the arguments choose one test by its name, as nextest's do.
pub(crate) fn names_one_test() -> bool {
    static NAMES_ONE: LazyLock<bool> = LazyLock::new(has_one_exact_filter);
    *NAMES_ONE
}

fn has_one_exact_filter() -> bool {
    let filters = filters();
    let names = filters
        .iter()
        .filter(|word| !word.to_string_lossy().starts_with('-'));
    let has_skip = filters.iter().any(|word| word == "--skip");
    names.count() == 1 && !has_skip && filters.iter().any(|word| word == "--exact")
}

/// Whether libtest has been told to run no two tests at once.
pub(crate) fn runs_one_at_a_time() -> bool {
    let mut threads = env::var_os("RUST_TEST_THREADS");
    let mut words = env::args_os();
    while let Some(word) = words.next() {
        if word == "--test-threads" {
            threads = words.next();
        } else if let Some(count) = word.to_string_lossy().strip_prefix("--test-threads=") {
            threads = Some(count.into());
        }
    }
    threads.is_some_and(|threads| threads == "1") || names_one_test()
}

/// Whether libtest runs a test on the thread of this name.
pub(crate) fn is_thread_of_a_test(thread: &str) -> bool {
    // With one test at a time, libtest may use the main thread.
    thread == "main" || SELECTED.iter().flatten().any(|test| test == thread)
}

fn selected() -> Option<Vec<String>> {
    let mut filters = filters();
    let mut tests = list(&filters)?;
    let runs_ignored = |word: &OsString| word == "--ignored" || word == "--include-ignored";
    if !filters.iter().any(runs_ignored) {
        filters.push("--ignored".into());
        let mut ignored = list(&filters)?;
        ignored.sort_unstable();
        tests.retain(|test| ignored.binary_search(test).is_err());
    }
    Some(tests)
}

/// Returns those of this run's arguments that choose tests.
fn filters() -> Vec<OsString> {
    let mut filters = Vec::new();
    let mut words = env::args_os().skip(1);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let chooses = ["--exact", "--ignored", "--include-ignored"].contains(&&*text)
            || text.starts_with("--skip")
            || !text.starts_with('-');
        if TAKE_A_VALUE.contains(&&*text) {
            words.next();
        } else if chooses {
            filters.push(word);
        }
    }
    filters
}

fn list(filters: &[OsString]) -> Option<Vec<String>> {
    let mut command = own_binary::command().ok()?;
    command.arg("--list").args(filters).stdin(Stdio::null());
    let output = command.output().ok()?;
    if !output.status.success() {
        return None;
    }
    let mut tests = Vec::new();
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        tests.extend(line.strip_suffix(": test").map(str::to_owned));
    }
    Some(tests)
}
