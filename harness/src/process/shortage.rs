//! Tells a failure that will pass, because descriptors, threads or memory had run out.

use std::io::{self, ErrorKind};

use crate::sys;
use crate::util::error::Error;

/// How the harness, std and tokio say that it was a thread or process that could not be had.
const STARTS: [&str; 3] = [
    "cannot start",
    "failed to spawn thread",
    "can't spawn worker",
];

/// Looks at an error of the harness's own, which waits on no socket.
pub(crate) fn is_cause_of(error: &Error) -> bool {
    error.downcast_cause().is_some_and(is_one)
}

pub(crate) fn is_one(error: &io::Error) -> bool {
    let is_it = |shortage: &io::Error| shortage.raw_os_error() == error.raw_os_error();
    sys::shortage_errors().iter().any(is_it)
}

/// The user's errors reach the harness only as text. So this looks for the system's own words, which
/// `Display` and `Debug` both quote.
pub(crate) fn is_quoted_in(text: &str) -> bool {
    for shortage in sys::shortage_errors() {
        let message = shortage.to_string();
        let words = message.split(" (os error").next().unwrap_or(&message);
        // A socket's timeout has the same error as a lack of threads.
        let is_clear = shortage.kind() != ErrorKind::WouldBlock
            || STARTS.iter().any(|start| text.contains(start));
        if is_clear && text.contains(words) {
            return true;
        }
    }
    false
}
