//! The calls that are paired, and what comes of a pair.

use std::fmt;

use crate::util::text;

/// The two calls, as findings name them.
pub(super) const SIDES: [&str; 2] = ["A", "B"];

/// A call. A session is known by the number in its name, which counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Create(usize),
    Close(usize),
    /// The user's operation with this index, on the first session.
    Operate(usize),
}

/// Some calls, and how many sessions are open before them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub open: usize,
    pub actions: [Action; 2],
}

/// What a call has returned.
pub(super) enum Reply<Id> {
    Created(Id),
    Other(Ending),
}

/// The same, as it is compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Succeeded,
    Failed,
    Panicked(String),
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Outcome {
    pub endings: [Ending; 2],
    /// Whether both calls have created, and were given the same id.
    pub has_one_id: bool,
    /// `None` if the manager cannot be asked any more.
    pub state: Option<State>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct State {
    /// What each listed session is, sorted.
    pub listed: Vec<String>,
    /// Each as `name = value`.
    pub gauges: Vec<String>,
}

pub(super) fn name(session: usize) -> String {
    format!("session{session}")
}

/// Returns the pairs for a manager that holds `limit` sessions, and has this many operations.
pub(super) fn all(limit: Option<usize>, operations: usize) -> Vec<Pair> {
    use Action::{Close, Create, Operate};

    let pair = |open, actions| Pair { open, actions };
    let full = limit.unwrap_or(1);
    // A second session shows a slot that is freed twice, even if the count stops at zero.
    let some = limit.unwrap_or(2).min(2);
    let mut pairs = vec![
        pair(full - 1, [Create(full), Create(full + 1)]),
        pair(0, [Create(1), Create(1)]),
        pair(some, [Close(1), Close(1)]),
        pair(full, [Close(1), Create(full + 1)]),
        pair(1, [Close(1), Create(1)]),
    ];
    if full > 1 {
        pairs.push(pair(0, [Create(1), Create(2)]));
    }
    if some > 1 {
        pairs.push(pair(some, [Close(1), Close(2)]));
    }
    for operation in 0..operations {
        pairs.push(pair(some, [Close(1), Operate(operation)]));
    }
    pairs
}

/// Returns each call that is to be dropped, with how many sessions are open before it.
pub(super) fn to_cancel(limit: Option<usize>, operations: usize) -> Vec<(usize, Action)> {
    let some = limit.unwrap_or(2).min(2);
    let mut calls = vec![(0, Action::Create(1)), (some, Action::Close(1))];
    if let Some(full) = limit {
        calls.push((full, Action::Create(full + 1)));
    }
    for operation in 0..operations {
        calls.push((some, Action::Operate(operation)));
    }
    calls
}

pub(super) fn describe_set_up(open: usize) -> String {
    match open {
        0 => "a fresh manager".to_owned(),
        1 => format!("a fresh manager, with {} open", name(1)),
        2 => format!("a fresh manager, with {} and {} open", name(1), name(2)),
        _ => format!("a fresh manager, with {} to {} open", name(1), name(open)),
    }
}

impl Pair {
    /// Whether it is two creates for the last slot or of one name, two closes of one session, or has an operation.
    pub fn is_contended(&self, limit: Option<usize>) -> bool {
        match self.actions {
            [first, second] if first == second => true,
            [Action::Create(_), Action::Create(_)] => limit == Some(self.open + 1),
            [_, second] => matches!(second, Action::Operate(_)),
        }
    }

    /// A create may wait for a slot, and an operation for its session. A close has nothing to wait for.
    pub fn has_stuck_close(&self, outcome: &Outcome) -> bool {
        let mut calls = self.actions.iter().zip(&outcome.endings);
        calls.any(|(action, ending)| matches!(action, Action::Close(_)) && ending.is_unfinished())
    }
}

impl<Id> Reply<Id> {
    pub fn ending(&self) -> Ending {
        match self {
            Self::Created(_) => Ending::Succeeded,
            Self::Other(ending) => ending.clone(),
        }
    }
}

impl Outcome {
    pub fn has(&self, is_wanted: fn(&Ending) -> bool) -> bool {
        self.endings.iter().any(is_wanted)
    }
}

impl Ending {
    pub fn is_panic(&self) -> bool {
        matches!(self, Self::Panicked(_))
    }

    pub fn is_unfinished(&self) -> bool {
        *self == Self::Unfinished
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Panicked(panic) => panic,
            Self::Unfinished => "did not return",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = &self.endings;
        write!(f, "{} {first}, {} {second}", SIDES[0], SIDES[1])?;
        if self.has_one_id {
            f.write_str(", with the same id")?;
        }
        let Some(State { listed, gauges }) = &self.state else {
            return Ok(());
        };
        write!(f, "; listed: [{}]", text::list(listed, 6, listed.len()))?;
        for gauge in gauges {
            write!(f, "; {gauge}")?;
        }
        Ok(())
    }
}
