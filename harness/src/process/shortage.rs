//! Tells a failure that will pass, because descriptors, threads or memory had run out.

use std::fmt::Display;

use crate::sys;

/// The user's errors reach the harness only as text. So this looks for the system's own words,
/// which `Display` and `Debug` both quote.
pub(crate) fn is_cause_of(error: &impl Display) -> bool {
    let text = error.to_string();
    sys::shortage_errors().iter().any(|shortage| {
        let shortage = shortage.to_string();
        let words = shortage.split(" (os error").next().unwrap_or(&shortage);
        text.contains(words)
    })
}
