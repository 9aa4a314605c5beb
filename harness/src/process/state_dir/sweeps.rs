//! Which processes of a group sweep.
//!
//! A sweep reads the record of every run, and under nextest each test is a run. If each swept, a test
//! would cost more for each that has kept a directory before it.
//!
//! So a sweep that leaves ended runs behind adds a line to the file `swept`, and the rest of its group
//! does not repeat it. If that file is lost, there is one sweep more.

use std::fs;
use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;

use super::ended_runs;
use crate::sys;

const FILE: &str = "swept";
const MOST_LINES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Occasion {
    Start,
    Exit,
    /// The exit of a process that has kept a directory, by which the oldest group's are due.
    Keep,
}

/// Returns false if another process of the group has swept on such an occasion.
pub(super) fn sweep_once(root: &Path, group: &str, occasion: Occasion) -> bool {
    let line = format!("{occasion:?} {group}");
    let earlier = fs::read_to_string(root.join(FILE)).unwrap_or_default();
    if earlier.lines().any(|other| other == line) {
        return false;
    }
    if ended_runs::sweep(root) == 0 {
        forget(root);
    } else if let Ok(mut draft) = NamedTempFile::new_in(root) {
        let latest: Vec<_> = [&*line]
            .into_iter()
            .chain(earlier.lines())
            .take(MOST_LINES)
            .collect();
        let _ = draft.write_all(latest.join("\n").as_bytes());
        let _ = sys::replace_file(draft, &root.join(FILE));
    }
    true
}

pub(super) fn forget(root: &Path) {
    let _ = fs::remove_file(root.join(FILE));
}
