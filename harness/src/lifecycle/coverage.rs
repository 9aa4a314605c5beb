//! What a check that has passed has looked at.

use std::fmt;

use crate::util::text::count;

/// What a [`Lifecycle`](crate::Lifecycle) check has covered. It displays as a few lines.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// How many sessions the manager holds at once, if it has a limit within `most_sessions`.
    pub limit: Option<usize>,
    /// How many pairs of calls were made.
    pub pairs: usize,
    /// In how many orders they were stepped, together.
    pub orders: usize,
    /// At how many await points a call was dropped.
    pub cancellations: usize,
    /// How often the pairs were tried on two threads, together.
    pub tries: usize,
    /// In how many of those the two calls overlapped.
    pub overlaps: usize,
    /// What was left out, and why.
    pub gaps: Vec<String>,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "lifecycle: {} of calls, stepped in {}, and tried {} on two threads ({} overlapped); {} dropped",
            count(self.pairs, "pair"),
            count(self.orders, "order"),
            count(self.tries, "time"),
            self.overlaps,
            count(self.cancellations, "call"),
        )?;
        if let Some(limit) = self.limit {
            write!(f, "; the limit is {}", count(limit, "session"))?;
        }
        for gap in &self.gaps {
            write!(f, "\n  not covered: {gap}")?;
        }
        Ok(())
    }
}
