//! What is said about a session: where it came from, and what became of it.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::util::{panic, text};

/// What happened to a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// It was created or adopted, or created again after a suspension.
    Created,
    /// A `#[suspends]` method succeeded on it.
    Suspended,
    /// A `#[closes]` method, or its cleanup, succeeded.
    Closed,
}

impl EventKind {
    /// Returns the line for the timeline.
    pub(crate) fn describe(self, session: &str) -> String {
        match self {
            Self::Created => format!("created {session}"),
            Self::Suspended => format!("suspended {session}"),
            Self::Closed => format!("closed {session}"),
        }
    }
}

/// A declared method, and the line that called it where that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    /// The extra reference makes this one word, and every session keeps a `Site`.
    pub method: &'static &'static str,
    pub caller: Option<&'static Location<'static>>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.caller {
            Some(caller) => write!(f, "`{}` at {caller}", self.method),
            None => write!(f, "`{}`", self.method),
        }
    }
}

/// Why a test may not touch an id.
#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    /// Another running test created it.
    Owned { by: Arc<str>, site: Site },
    /// Another running test is creating it.
    Claimed { by: Arc<str>, site: Site },
}

/// Completes "the session, which …".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owned { by, site } => {
                write!(f, "belongs to `{by}`\nthat test created it by {site}")
            }
            Self::Claimed { by, site } => {
                write!(f, "belongs to `{by}`\nthat test is creating it by {site}")
            }
        }
    }
}

/// What has become of a session so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Open,
    Suspended,
    /// Its cleanup has begun. This is final if the cleanup hangs or panics.
    Cleaning,
    CleanupFailed,
    CleanedUp,
    /// The test closed it.
    Closed,
    /// A tracked call closed it that ran for no test.
    ClosedFromOutside,
    /// Its cleanup found it gone.
    Vanished,
    Disowned,
    /// It was open when its test ended, on a manager that is tracked with `ends_on_drop`.
    EndsWithManager,
    /// It was recorded before its manager had a name, and is now in that manager's ledger.
    Moved,
    /// Another test's create may have been given its id, so its cleanup waits for that to end.
    Postponed,
    /// The manager gave its id to a test of another process.
    TakenByAnotherRun,
    /// The manager gave its id to another test. The name is boxed to keep sessions small.
    Superseded {
        /// `None` if no test made the call.
        by: Option<Box<Arc<str>>>,
    },
}

impl Fate {
    #[inline]
    pub fn is_owned(&self) -> bool {
        matches!(
            self,
            Self::Open | Self::Suspended | Self::Cleaning | Self::CleanupFailed | Self::Postponed
        )
    }

    /// Whether a call other than its cleanup has closed it.
    pub fn was_closed_by_a_call(&self) -> bool {
        matches!(self, Self::Closed | Self::ClosedFromOutside)
    }

    pub fn awaits_cleanup(&self) -> bool {
        matches!(self, Self::Open | Self::Suspended)
    }

    /// Whether it was there for teardown to close, however that went.
    pub fn was_left_to_teardown(&self) -> bool {
        self.is_owned() || matches!(self, Self::CleanedUp | Self::EndsWithManager)
    }

    /// Whether nothing went wrong. A report shows the other sessions first.
    pub fn is_expected(&self) -> bool {
        self.was_closed_by_a_call()
            || matches!(
                self,
                Self::CleanedUp | Self::Disowned | Self::EndsWithManager | Self::Moved
            )
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open | Self::Suspended => write!(f, "LEFT OPEN"),
            Self::Cleaning => write!(f, "its cleanup DID NOT FINISH"),
            Self::CleanupFailed => write!(f, "its cleanup FAILED"),
            Self::CleanedUp => write!(f, "closed by teardown"),
            Self::Closed => write!(f, "closed by the test"),
            Self::ClosedFromOutside => write!(f, "closed by code outside the test"),
            Self::Vanished => write!(f, "it had vanished, by no declared close"),
            Self::Disowned => write!(f, "disowned"),
            Self::EndsWithManager => write!(f, "left to end with its manager"),
            Self::Moved => write!(f, "moved with its manager"),
            Self::Postponed => write!(
                f,
                "its cleanup was put off until another test's create ends"
            ),
            Self::TakenByAnotherRun => {
                write!(f, "left alone, as the manager gave its id to another run")
            }
            Self::Superseded { by: None } => {
                f.write_str("left alone, as the manager gave its id to code outside any test")
            }
            Self::Superseded { by: Some(by) } => {
                write!(f, "left alone, as the manager gave its id to `{by}`")
            }
        }
    }
}

/// A line of the report's `sessions` section.
#[derive(Debug)]
pub(crate) struct SessionRow {
    pub name: String,
    pub site: Site,
    pub fate: Fate,
    /// Under `deny_leaks`, whether its close came only with teardown.
    pub was_closed_too_late: bool,
    /// The lines that led to `site`, if they are known.
    pub callers: Vec<String>,
}

impl fmt::Display for SessionRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, from {}: {}", self.name, self.site, self.fate)?;
        if self.was_closed_too_late {
            write!(f, ", but only during teardown")?;
        }
        Ok(())
    }
}

/// Returns the name by which messages refer to a session.
pub(crate) fn session_name(proxy: &str, id: &dyn fmt::Debug) -> String {
    // The watchdog calls this, and must outlive a `Debug` that panics.
    let id = panic::catch(|| format!("{id:?}")).unwrap_or_else(|_| "(its `Debug` panicked)".into());
    format!("{proxy} {}", text::line(&id, 80))
}
