//! One thing that a test asks to hold, and when it must wait for it.

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;

use crate::util::text;

/// Identifies the thing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// A proxy whose manager lives in this process.
    Process(TypeId),
    /// The digest of a name that means the same in all of the user's processes.
    Machine(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub key: Key,
    /// How messages name the thing.
    pub label: Cow<'static, str>,
    pub is_exclusive: bool,
    /// How many tests may hold the thing at once, if that is limited.
    pub slots: Option<usize>,
}

impl Need {
    pub fn spans_processes(&self) -> bool {
        matches!(self.key, Key::Machine(_))
    }

    /// Whether a test that holds this has all that `other` asks for.
    pub fn covers(&self, other: &Self) -> bool {
        if self.key != other.key {
            return false;
        }
        if self.is_exclusive {
            return true;
        }
        let lacks_slot = other.slots.is_some() && self.slots.is_none();
        !other.is_exclusive && !lacks_slot
    }

    /// Returns those of `rivals` that keep this need waiting. Each comes with what it needs itself.
    pub fn blockers<'a, R>(&self, rivals: impl Iterator<Item = (R, &'a [Self])>) -> Vec<R> {
        let mut in_slots = Vec::new();
        for (rival, needs) in rivals {
            let Some(theirs) = needs.iter().find(|need| need.key == self.key) else {
                continue;
            };
            if self.is_exclusive || theirs.is_exclusive {
                return vec![rival];
            }
            if let Some(slots) = self.slots
                && theirs.slots.is_some()
            {
                in_slots.push(rival);
                if in_slots.len() >= slots {
                    return in_slots;
                }
            }
        }
        Vec::new()
    }
}

/// Reads as the object of "waits for" or "needs".
impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_exclusive {
            write!(f, "exclusive use of {}", self.label)
        } else if let Some(slots) = self.slots {
            write!(f, "a slot of {} (it has {slots})", self.label)
        } else {
            f.write_str(&self.label)
        }
    }
}

/// What a request waits for, and who is in its way.
#[derive(Debug)]
pub(crate) struct Obstacle {
    wanted: String,
    holders: Vec<String>,
}

impl Obstacle {
    pub(super) fn new(need: &Need, holders: Vec<String>) -> Self {
        Self {
            wanted: need.to_string(),
            holders,
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holders = text::list(&self.holders, 8, self.holders.len());
        write!(f, "{}, held by {holders}", self.wanted)
    }
}
