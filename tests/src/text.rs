//! Assertions on text, which show the text when they fail.

use std::fmt::Display;

/// Asserts that `text` holds `part`.
#[track_caller]
pub fn assert_has(text: impl Display, part: &str) {
    assert_has_all(text, &[part]);
}

/// Asserts that `text` holds each of `parts`.
#[track_caller]
pub fn assert_has_all(text: impl Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// Returns the message with which `work` panics.
#[track_caller]
pub fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .err()
        .expect("it should panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().unwrap().to_string(),
    }
}
