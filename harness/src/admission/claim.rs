//! One thing that a test asks to hold, and when it must wait for it.

use std::any::TypeId;
use std::fmt;

use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    /// A proxy whose manager lives in this process.
    Process(TypeId),
    /// The digest of a name that means the same in all of the user's processes.
    Machine(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub key: Key,
    /// How messages name the thing.
    pub label: String,
    pub exclusive: bool,
    pub slots: Option<usize>,
}

impl Claim {
    pub fn spans_processes(&self) -> bool {
        matches!(self.key, Key::Machine(_))
    }

    /// Whether holding this gives all that `other` asks for.
    pub fn covers(&self, other: &Self) -> bool {
        self.key == other.key
            && (self.exclusive
                || !other.exclusive && (self.slots.is_some() || other.slots.is_none()))
    }

    /// Those of `rivals` that keep this claim waiting.
    pub fn blockers<'a, R: 'a>(&self, rivals: impl Iterator<Item = (R, &'a Self)>) -> Vec<R> {
        let mut in_slots = Vec::new();
        for (rival, claim) in rivals.filter(|(_, claim)| claim.key == self.key) {
            if self.exclusive || claim.exclusive {
                return vec![rival];
            }
            if let (Some(slots), Some(_)) = (self.slots, claim.slots) {
                in_slots.push(rival);
                if in_slots.len() >= slots {
                    return in_slots;
                }
            }
        }
        Vec::new()
    }

    /// What is asked for, as the object of "waits for" or "needs".
    pub fn describe(&self) -> String {
        match (self.exclusive, self.slots) {
            (true, _) => format!("exclusive use of {}", self.label),
            (false, Some(slots)) => format!("a slot of {} (it has {slots})", self.label),
            (false, None) => self.label.clone(),
        }
    }
}

/// What a request waits for, and who is in its way.
#[derive(Debug)]
pub(super) struct Obstacle {
    wanted: String,
    holders: Vec<String>,
}

impl Obstacle {
    pub fn new(claim: &Claim, holders: impl Iterator<Item = String>) -> Self {
        Self {
            wanted: claim.describe(),
            holders: holders.collect(),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, held by {}",
            self.wanted,
            text::list(&self.holders, 8, self.holders.len())
        )
    }
}
