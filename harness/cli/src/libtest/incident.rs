//! The ways in which a binary as a whole can end badly, and their wording.

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::text::{abbreviated_list, count};

/// How a process came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited, or a signal killed it.
    Exited(ExitStatus),
    /// It was stopped because no test ended for this long.
    Hung(Duration),
}

impl Ending {
    /// Returns the exit code, or `None` if the process hung or a signal killed it.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(status) => status.code(),
            Self::Hung(_) => None,
        }
    }
}

/// Completes "The binary …".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Hung(limit) => {
                write!(f, "hung (no test ended within the --timeout of {limit:?})")
            }
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with status {code}"),
                None => write!(f, "crashed with {status}"),
            },
        }
    }
}

/// A binary hung, crashed, exited before its tests were done, or failed after they had passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub ending: Ending,
    /// The tests that had started and had no verdict yet.
    pub running: Vec<String>,
    pub not_started: usize,
}

impl Incident {
    pub fn is_hang(&self) -> bool {
        matches!(self.ending, Ending::Hung(_))
    }
}

/// Completes "The binary …".
impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.running.is_empty() {
            return write!(f, "{} after its last test had ended", self.ending);
        }
        let running = abbreviated_list(&self.running);
        write!(f, "{} while running {running}", self.ending)?;
        if self.not_started > 0 {
            write!(f, "; {} never started", count(self.not_started, "test"))?;
        }
        Ok(())
    }
}

impl Serialize for Incident {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = match self.ending {
            Ending::Hung(_) => "hung",
            Ending::Exited(status) if status.code().is_some() => "exited",
            Ending::Exited(_) => "crashed",
        };
        let fields = serde_json::json!({
            "kind": kind,
            "message": self.to_string(),
            "running": self.running,
            "not_started": self.not_started,
        });
        fields.serialize(serializer)
    }
}
