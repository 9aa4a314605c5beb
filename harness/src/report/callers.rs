//! The lines that led to a create, for a report under `RUST_BACKTRACE=1`.
//!
//! Code nearly always reaches a manager through a wrapper, so the create's own line is the same for
//! every session. Frames are captured at each create, and are resolved only for a report.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::env;
use std::path::{Path, PathBuf};

use super::session::Site;

/// How many of a test's creates have their frames captured.
const TRACED_CREATES: u64 = 1_000;
/// How many callers are shown beside the outermost, which is the test itself or its task.
const SHOWN_CALLERS: usize = 2;
/// Where std and cargo keep the sources of libraries.
const LIBRARY_DIRS: [&str; 4] = ["rustc", "rustlib", "registry", "checkouts"];

/// `earlier_creates` is how many came before this one.
#[inline]
pub(crate) fn capture(earlier_creates: u64) -> Option<Box<Backtrace>> {
    if earlier_creates >= TRACED_CREATES {
        return None;
    }
    let trace = Backtrace::capture();
    if trace.status() == BacktraceStatus::Captured {
        Some(Box::new(trace))
    } else {
        None
    }
}

/// Returns a line for each of the nearest callers of `site`, and for the outermost.
pub(crate) fn lines(trace: Option<&Backtrace>, site: Site) -> Vec<String> {
    let text = trace.map(Backtrace::to_string).unwrap_or_default();
    let mut callers = users_locations(&text);
    // The first is in the create itself. An async one need not have its site on the stack.
    let at_site = callers.iter().rposition(|location| is_at(location, site));
    callers.drain(..callers.len().min(at_site.unwrap_or(0) + 1));
    callers.dedup();
    if callers.len() > SHOWN_CALLERS {
        callers.drain(SHOWN_CALLERS..callers.len() - 1);
    }
    let line = |location: &&str| format!("  called from {}", location.trim_start_matches("./"));
    callers.iter().map(line).collect()
}

/// Reads std's text of a backtrace, and leaves out the frames of std, of dependencies and of this crate.
fn users_locations(text: &str) -> Vec<&str> {
    let own_source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let runner = own_source.join("runner");
    let mut locations = Vec::new();
    for location in text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("at "))
    {
        let path = Path::new(location);
        let full_path = in_full(path);
        // What has called the body is generated code, whose line is that of the attribute.
        if full_path.starts_with(&runner) {
            break;
        }
        let is_of_a_library = path.has_root()
            && path
                .iter()
                .any(|part| LIBRARY_DIRS.iter().any(|dir| part == *dir));
        // The C library has lines too, where its debug information is installed.
        let is_rust = location.contains(".rs:");
        if is_rust && !is_of_a_library && !full_path.starts_with(&own_source) {
            locations.push(location);
        }
    }
    locations
}

/// A backtrace's paths are relative to the working directory, and a site's to the workspace.
fn is_at(location: &str, site: Site) -> bool {
    let Some(at) = site.caller else { return false };
    let file_and_line = location
        .rsplit_once(':')
        .map_or(location, |(rest, _column)| rest);
    in_full(Path::new(file_and_line)).ends_with(format!("{}:{}", at.file(), at.line()))
}

fn in_full(path: &Path) -> PathBuf {
    env::current_dir().unwrap_or_default().join(path)
}
