//! Messages that must be seen whether or not any test fails.

use std::fmt::Display;

use crate::sys;

/// Writes one line to standard error, past libtest's capture and the stream's lock.
pub(crate) fn announce(message: impl Display) {
    sys::write_to_stderr(format!("session-test: {message}\n").as_bytes());
}
