//! Why a wait failed.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

/// A wait that timed out, or that met something that waiting cannot heal.
///
/// It names what was waited for, the line that waited, and the last state seen. `Debug` prints
/// the same text as `Display`, so it reads well through `unwrap` and `?`.
#[derive(Clone)]
pub struct WaitError {
    message: String,
    is_timeout: bool,
}

impl WaitError {
    /// Whether the time ran out, as opposed to the wait failing at once.
    #[must_use]
    pub fn is_timeout(&self) -> bool {
        self.is_timeout
    }

    pub(super) fn timed_out(
        subject: &str,
        caller: &Location<'_>,
        limit: Duration,
        last_seen: &str,
        paused: bool,
    ) -> Self {
        let mut message = format!(
            "timed out after {limit:?} waiting for {subject} (at {caller})\nlast seen: {last_seen}"
        );
        if paused {
            message += "\ntokio's clock was paused, and a wait holds it still; \
                        if the code under test sleeps first, add `.advancing(step)`";
        }
        Self {
            message,
            is_timeout: true,
        }
    }

    pub(super) fn failed(subject: &str, caller: &Location<'_>, cause: impl fmt::Display) -> Self {
        Self {
            message: format!("gave up waiting for {subject} (at {caller}): {cause}"),
            is_timeout: false,
        }
    }
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for WaitError {}
