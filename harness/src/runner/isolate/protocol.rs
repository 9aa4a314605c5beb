//! What the child tells its parent.

use std::io::{BufRead, BufReader, Read};

use serde_json::{Value, json};

use crate::runner::verdict::Verdict;
use crate::util::panic;

/// The child prints this on both streams. What comes before it is libtest's, and not the test's.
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

/// Prints a stream from the mark on, or all of it if the child never got that far.
pub(super) fn relay(stream: impl Read, print: fn(&str)) {
    let mut stream = BufReader::new(stream);
    let mut before_mark = Some(String::new());
    let mut line = Vec::new();
    while let Ok(1..) = stream.read_until(b'\n', &mut line) {
        let text = String::from_utf8_lossy(&line);
        match &mut before_mark {
            Some(_) if text.ends_with(START_MARK) => before_mark = None,
            Some(before_mark) => before_mark.push_str(&text),
            None => print(&text),
        }
        line.clear();
    }
    if let Some(before_mark) = before_mark {
        print(&before_mark);
    }
}
