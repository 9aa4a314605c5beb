//! The block that a failing test prints: plain data, and how it is laid out and bounded.

mod fault;

use std::fmt::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use self::fault::Fault;
use crate::ledger::{EventKind, Fate, Site};
use crate::text;

const WIDTH: usize = 300;
const MESSAGE_LINES: usize = 10;
/// Of faults, panics and waits, each.
const MESSAGES: usize = 8;
pub(crate) const SESSIONS: usize = 10;
pub(crate) const EVENTS: usize = 12;
pub(crate) const OUTPUT_LINES: usize = 15;

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub test: String,
    /// The first is the cause.
    pub failures: Bounded<String>,
    pub waiting_on: Vec<String>,
    pub panics: Bounded<String>,
    pub notes: Vec<String>,
    pub sessions: Bounded<SessionRow>,
    /// For each shared manager, the tests that held it meanwhile.
    pub neighbours: Vec<String>,
    pub timeline: Bounded<(Duration, String)>,
    /// For each child process, its name and last lines.
    pub output: Vec<(String, String)>,
    pub kept: Vec<PathBuf>,
    pub rerun: String,
}

/// Some items, and a count of the others.
#[derive(Clone, Debug)]
pub(crate) struct Bounded<T> {
    pub items: Vec<T>,
    pub omitted: usize,
}

#[derive(Debug)]
pub(crate) struct SessionRow {
    pub name: String,
    pub site: Site,
    pub fate: Fate,
}

impl<T> Default for Bounded<T> {
    fn default() -> Self {
        Self { items: Vec::new(), omitted: 0 }
    }
}

impl<T> Bounded<T> {
    /// Keeps the first few.
    pub fn push(&mut self, item: T) {
        if self.items.len() < 4 * MESSAGES { self.items.push(item) } else { self.omitted += 1 }
    }

    fn left_out(&self, shown: usize) -> usize {
        self.omitted + self.items.len().saturating_sub(shown)
    }
}

/// Whether a reader would want to see such a session ahead of those that ended as expected.
pub(crate) fn is_remarkable(fate: &Fate) -> bool {
    !matches!(fate, Fate::Closed | Fate::CleanedUp | Fate::Disowned)
}

/// How a session is named in messages.
pub(crate) fn session_name(proxy: &str, id: &dyn fmt::Debug) -> String {
    format!("{proxy} {}", text::line(&format!("{id:?}"), 80))
}

pub(crate) fn event(kind: EventKind, session: &str) -> String {
    match kind {
        EventKind::Created => format!("created {session}"),
        EventKind::Suspended => format!("suspended {session}"),
        EventKind::Closed => format!("closed {session}"),
    }
}

impl fmt::Display for SessionRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, from {}: ", self.name, self.site)?;
        match &self.fate {
            Fate::Open | Fate::Suspended => write!(f, "LEFT OPEN"),
            Fate::Cleaning => write!(f, "its cleanup DID NOT FINISH"),
            Fate::CleanupFailed => write!(f, "its cleanup FAILED"),
            Fate::CleanedUp => write!(f, "closed by teardown"),
            Fate::Closed => write!(f, "closed by the test"),
            Fate::Vanished => write!(f, "it had vanished, behind the proxy's back"),
            Fate::Disowned => write!(f, "disowned"),
            Fate::Superseded { by } => write!(f, "left alone, as the manager gave its id to `{by}`"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nsession-test: {} failed", self.test)?;
        for (index, failure) in self.failures.items.iter().take(MESSAGES).enumerate() {
            section(f, if index == 0 { "cause" } else { "also" }, message(failure), 0)?;
        }
        section(f, "also", [""; 0], self.failures.left_out(MESSAGES))?;
        let waits = &self.waiting_on;
        section(f, "waiting on", waits.iter().take(MESSAGES), waits.len().saturating_sub(MESSAGES))?;
        let panics = self.panics.items.iter().take(MESSAGES).flat_map(|panic| message(panic));
        section(f, "panics", panics, self.panics.left_out(MESSAGES))?;
        section(f, "note", self.notes.iter().take(MESSAGES), self.notes.len().saturating_sub(MESSAGES))?;

        let mut sessions: Vec<_> = self.sessions.items.iter().collect();
        sessions.sort_by_key(|session| !is_remarkable(&session.fate));
        section(f, "sessions", sessions.iter().take(SESSIONS), self.sessions.left_out(SESSIONS))?;
        section(f, "shared with", &self.neighbours, 0)?;

        let mut events: Vec<_> = self.timeline.items.iter().collect();
        events.sort_by_key(|(elapsed, _)| *elapsed);
        let latest = events[events.len().saturating_sub(EVENTS)..].iter();
        let earlier = Some(self.timeline.left_out(EVENTS)).filter(|count| *count > 0);
        let earlier = earlier.map(|count| format!("… {count} earlier"));
        let latest = latest.map(|(elapsed, event)| format!("{:.3}s {event}", elapsed.as_secs_f64()));
        section(f, "timeline", earlier.into_iter().chain(latest), 0)?;

        for (child, tail) in self.output.iter().take(MESSAGES) {
            section(
                f,
                "output",
                std::iter::once(child.clone()).chain(tail.lines().map(|line| format!("| {line}"))),
                0,
            )?;
        }
        section(f, "kept", self.kept.iter().map(|dir| dir.display()), 0)?;
        // Never cut, unlike the rest: it has to work.
        writeln!(f, "{:>12}: {}", "rerun", self.rerun)
    }
}

/// The first lines of a message. All of it, with any backtrace, was printed when it happened.
fn message(text: &str) -> impl Iterator<Item = &str> {
    let text = text.split("\n\nStack backtrace:").next().unwrap_or(text);
    let lines = text.lines().filter(|line| !line.is_empty());
    let more = lines.clone().nth(MESSAGE_LINES).map(|_| "…");
    lines.take(MESSAGE_LINES).chain(more)
}

fn section(f: &mut impl Write, title: &str, lines: impl IntoIterator<Item: fmt::Display>, more: usize) -> fmt::Result {
    let more = (more > 0).then(|| format!("… and {more} more"));
    for (index, line) in lines.into_iter().map(|line| line.to_string()).chain(more).enumerate() {
        let margin = if index == 0 { format!("{title}:") } else { String::new() };
        writeln!(f, "{margin:>13} {}", text::line(&line, WIDTH))?;
    }
    Ok(())
}
