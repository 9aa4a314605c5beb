//! Messages that must be seen whether or not any test fails.

use std::fmt::Display;
use std::io::{self, Write};

/// Writes one line to standard error, past libtest's capture.
pub(crate) fn announce(message: impl Display) {
    let line = format!("session-test: {message}\n");
    let _ = io::stderr().write_all(line.as_bytes());
}
