//! The wording of what a check has found.
//!
//! It quotes no id and no error of a call, since those may differ from run to run. A panic is quoted whole.

use std::fmt::Display;

use crate::util::error::Error;

pub(super) const RACE: &str =
    "a race: two calls at once end as neither of their serial orders does";
pub(super) const DEADLOCK: &str = "a deadlock: two calls at once do not both return";
pub(super) const PANIC: &str = "a panic, when two calls are made at once";
pub(super) const BROKEN_LAW: &str = "a law is broken, with one call at a time";
pub(super) const CANCELLATION: &str = "a law is broken after a call is cancelled";
pub(super) const DISAGREEMENT: &str =
    "the manager disagrees with itself in serial runs, so it cannot be its own model";
pub(super) const BLOCKED: &str = "a call blocks its thread, with no other call beside it";

const LABEL_WIDTH: usize = 11;
const LONGEST_ROW: usize = 1_000;

#[derive(Clone, Debug)]
pub(super) struct Finding {
    headline: &'static str,
    rows: Vec<(&'static str, String)>,
}

impl Finding {
    pub fn new(headline: &'static str) -> Self {
        Self {
            headline,
            rows: Vec::new(),
        }
    }

    /// `text` may have several lines.
    pub fn with(mut self, label: &'static str, text: impl Display) -> Self {
        self.rows.push((label, text.to_string()));
        self
    }

    pub fn of_disagreement(first: impl Display, second: impl Display) -> Self {
        Self::new(DISAGREEMENT).with("one run", first).with("another", second).with(
            "cure",
            "have `new` build a manager that shares nothing, and whose answers do not depend on chance or time",
        )
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        let mut text = format!("the lifecycle check failed: {}", finding.headline);
        let indent = format!("\n{:LABEL_WIDTH$}  ", "");
        for (label, mut lines) in finding.rows {
            if let Some((end, _)) = lines.char_indices().nth(LONGEST_ROW) {
                lines.replace_range(end.., "…");
            }
            text += &format!("\n{label:>LABEL_WIDTH$}: {}", lines.replace('\n', &indent));
        }
        Self::new(text)
    }
}
