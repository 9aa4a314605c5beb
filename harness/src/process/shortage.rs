//! Tells a failure that will pass, because descriptors, threads or memory had run out.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::iter;

use crate::sys;

/// How the harness, std and tokio say that it was a thread or process that could not be had.
const STARTS: [&str; 3] = [
    "cannot start",
    "failed to spawn thread",
    "can't spawn worker",
];

/// Looks at an error of the harness's own, which waits on no socket.
pub(crate) fn is_cause_of(error: &(impl Error + 'static)) -> bool {
    let error: &(dyn Error + 'static) = error;
    let mut causes = iter::successors(Some(error), |cause| (*cause).source());
    causes.any(|cause| {
        let code = cause.downcast_ref().and_then(io::Error::raw_os_error);
        sys::shortage_errors()
            .iter()
            .any(|shortage| shortage.raw_os_error() == code)
    })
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
