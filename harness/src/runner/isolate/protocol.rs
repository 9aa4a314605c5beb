//! What the child tells its parent.

use std::path::Path;

use serde_json::{Value, json};

use crate::runner::verdict::Verdict;
use crate::util::panic;

/// The child prints this first. What comes before it is libtest's, and not the test's.
pub(super) const START_MARK: &str = "\u{1e}session-test: the test starts here\n";

pub(super) fn encode_verdict(verdict: &Verdict) -> String {
    let value = match verdict {
        Verdict::Returned => json!("returned"),
        Verdict::Panicked(payload) => json!({ "panicked": panic::message(&**payload) }),
        Verdict::Failed => json!("failed"),
    };
    value.to_string()
}

pub(super) fn decode_verdict(bytes: &[u8]) -> Option<Verdict> {
    let value: Value = serde_json::from_slice(bytes).ok()?;
    if value == "returned" {
        return Some(Verdict::Returned);
    }
    if value == "failed" {
        return Some(Verdict::Failed);
    }
    match value.get("panicked")? {
        Value::String(message) => Some(Verdict::Panicked(Box::new(message.clone()))),
        _ => Some(Verdict::Panicked(Box::new(()))),
    }
}

/// Returns the note for the report of a test whose working directory `isolate` has moved.
pub(super) fn note_of_move(project: &Path) -> String {
    format!(
        "this test ran in {}, with `HOME` and `TMPDIR` there too; if it looks for files where the others do, \
         write `isolate = \"process\"`",
        project.display()
    )
}
