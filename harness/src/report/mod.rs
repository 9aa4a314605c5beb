//! The block that a failing test prints: plain data, and how it is laid out and bounded.

mod fault;

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use self::fault::Fault;
use crate::ledger::{EventKind, Fate, Site};
use crate::text;

const WIDTH: usize = 300;
/// For lists of tests and for paths, which are of little use when cut.
const FULL_WIDTH: usize = 4096;
const MESSAGE_LINES: usize = 10;
/// Of faults, panics and waits, each.
const MESSAGES: usize = 8;
pub(crate) const SESSIONS: usize = 10;
/// Up to the end of the body, and after it.
pub(crate) const EVENTS: usize = 8;
const LATER_EVENTS: usize = 4;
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
    /// Its omitted events are the earlier ones.
    pub timeline: Bounded<(Duration, String)>,
    pub later_events: usize,
    /// The moment around which the timeline is cut.
    pub body_ended: Duration,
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
        Self {
            items: Vec::new(),
            omitted: 0,
        }
    }
}

impl<T> Bounded<T> {
    /// Keeps the first few.
    pub fn push(&mut self, item: T) {
        if self.items.len() < 4 * MESSAGES {
            self.items.push(item)
        } else {
            self.omitted += 1
        }
    }

    fn left_out(&self, shown: usize) -> usize {
        self.omitted + self.items.len().saturating_sub(shown)
    }
}

impl Report {
    /// Of events that are in order, keeps and describes those that the timeline may show.
    pub fn add_events<T>(
        &mut self,
        events: impl Iterator<Item = (Duration, T)>,
        describe: impl Fn(T) -> String,
    ) {
        let (earlier, shown, later) = around(self.body_ended, events);
        self.timeline.items.extend(
            shown
                .into_iter()
                .map(|(elapsed, event)| (elapsed, describe(event))),
        );
        self.timeline.omitted += earlier;
        self.later_events += later;
    }

    fn timeline(&self) -> impl Iterator<Item = String> {
        let mut events = self.timeline.items.clone();
        events.sort_by_key(|(elapsed, _)| *elapsed);
        let (earlier, shown, later) = around(self.body_ended, events.into_iter());
        let gap = |count, when| (count > 0).then(|| format!("… {count} {when}"));
        // The end of the body alone says nothing that the cause does not.
        let shown = (shown.len() > 1).then_some(shown).into_iter().flatten();
        let shown = shown.map(|(elapsed, event)| format!("{:.3}s {event}", elapsed.as_secs_f64()));
        gap(earlier + self.timeline.omitted, "earlier")
            .into_iter()
            .chain(shown)
            .chain(gap(later + self.later_events, "later"))
    }
}

/// The last events up to `moment` and the first after it, between the counts of the others.
fn around<T>(
    moment: Duration,
    events: impl Iterator<Item = (Duration, T)>,
) -> (usize, VecDeque<(Duration, T)>, usize) {
    let (mut events, mut shown, mut earlier) = (events.peekable(), VecDeque::new(), 0);
    while let Some(event) = events.next_if(|(elapsed, _)| *elapsed <= moment) {
        if shown.len() == EVENTS {
            shown.pop_front();
            earlier += 1;
        }
        shown.push_back(event);
    }
    shown.extend(events.by_ref().take(LATER_EVENTS));
    (earlier, shown, events.count())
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
            Fate::Superseded { by } => {
                write!(f, "left alone, as the manager gave its id to `{by}`")
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nsession-test: {} failed", self.test)?;
        for (index, failure) in self.failures.items.iter().take(MESSAGES).enumerate() {
            section(
                f,
                if index == 0 { "cause" } else { "also" },
                message(failure),
                0,
            )?;
        }
        section(f, "also", [""; 0], self.failures.left_out(MESSAGES))?;
        let waits = &self.waiting_on;
        section(
            f,
            "waiting on",
            waits.iter().take(MESSAGES),
            waits.len().saturating_sub(MESSAGES),
        )?;
        let panics = self
            .panics
            .items
            .iter()
            .take(MESSAGES)
            .flat_map(|panic| message(panic));
        section(f, "panics", panics, self.panics.left_out(MESSAGES))?;
        section(
            f,
            "note",
            self.notes.iter().take(MESSAGES),
            self.notes.len().saturating_sub(MESSAGES),
        )?;

        let mut sessions: Vec<_> = self.sessions.items.iter().collect();
        sessions.sort_by_key(|session| !is_remarkable(&session.fate));
        section(
            f,
            "sessions",
            sessions.iter().take(SESSIONS),
            self.sessions.left_out(SESSIONS),
        )?;
        section_of_width(f, FULL_WIDTH, "shared with", &self.neighbours)?;
        section(f, "timeline", self.timeline(), 0)?;

        for (child, tail) in self.output.iter().take(MESSAGES) {
            section(
                f,
                "output",
                std::iter::once(child.clone()).chain(tail.lines().map(|line| format!("| {line}"))),
                0,
            )?;
        }
        section_of_width(
            f,
            FULL_WIDTH,
            "kept",
            self.kept.iter().map(|dir| dir.display()),
        )?;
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

fn section(
    f: &mut impl Write,
    title: &str,
    lines: impl IntoIterator<Item: fmt::Display>,
    more: usize,
) -> fmt::Result {
    let more = (more > 0).then(|| format!("… and {more} more"));
    section_of_width(
        f,
        WIDTH,
        title,
        lines.into_iter().map(|line| line.to_string()).chain(more),
    )
}

fn section_of_width(
    f: &mut impl Write,
    width: usize,
    title: &str,
    lines: impl IntoIterator<Item: fmt::Display>,
) -> fmt::Result {
    for (index, line) in lines.into_iter().enumerate() {
        let margin = if index == 0 {
            format!("{title}:")
        } else {
            String::new()
        };
        writeln!(f, "{margin:>13} {}", text::line(&line.to_string(), width))?;
    }
    Ok(())
}
