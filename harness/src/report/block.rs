//! The block that a failing test prints, and its layout.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use super::bounded::Bounded;
use super::failure::Failure;
use super::session::SessionRow;
use super::timeline::Timeline;
use crate::util::text;

const WIDTH: usize = 300;
/// The width for lists of tests and for paths, which are of little use when they are cut.
const FULL_WIDTH: usize = 4096;
/// How many entries most sections show.
const ENTRIES: usize = 8;
const LINES_PER_ENTRY: usize = 10;
pub(crate) const SESSIONS: usize = 10;
pub(crate) const OUTPUT_LINES: usize = 15;

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub test: String,
    /// The first is the cause.
    pub failures: Bounded<Failure>,
    pub waiting_on: Vec<String>,
    pub panics: Bounded<String>,
    pub notes: Vec<String>,
    pub sessions: Bounded<SessionRow>,
    /// For each shared manager, the tests that held it meanwhile.
    pub neighbours: Vec<String>,
    pub timeline: Timeline,
    /// From `Scope::on_failure`.
    pub on_failure: Vec<Excerpt>,
    pub logs: Vec<Excerpt>,
    pub output: Vec<Excerpt>,
    /// The test's shared managers that lack `#[shared(runtime)]`.
    pub managers_off_shared_runtime: Vec<&'static str>,
    pub kept: Vec<PathBuf>,
    pub rerun: String,
}

/// Lines that are quoted, such as a child's last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub heading: String,
    pub text: String,
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nsession-test: {} failed", self.test)?;
        self.write_failures(f)?;
        section(f, "waiting on", WIDTH, first_entries(&self.waiting_on))?;
        section(f, "panics", WIDTH, self.panic_lines())?;
        section(f, "note", WIDTH, first_entries(&self.notes))?;
        section(f, "hint", WIDTH, self.dead_runtime_hint())?;
        section(f, "hint", WIDTH, self.lost_panic_hint())?;
        section(f, "sessions", WIDTH, self.session_lines())?;
        section(f, "shared with", FULL_WIDTH, &self.neighbours)?;
        section(f, "timeline", WIDTH, self.timeline.lines())?;
        for excerpt in self.on_failure.iter().take(ENTRIES) {
            section(f, "on failure", WIDTH, excerpt.lines())?;
        }
        for excerpt in &self.logs {
            section(f, "logs", WIDTH, excerpt.lines())?;
        }
        for child in self.output.iter().take(ENTRIES) {
            section(f, "output", WIDTH, child.lines())?;
        }
        section(
            f,
            "kept",
            FULL_WIDTH,
            self.kept.iter().map(|dir| dir.display()),
        )?;
        // This line is never cut, because it has to work.
        writeln!(f, "{:>12}: {}", "rerun", self.rerun)
    }
}

impl Report {
    fn write_failures(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, failure) in self.failures.items.iter().take(ENTRIES).enumerate() {
            let title = if index == 0 { "cause" } else { "also" };
            section(f, title, WIDTH, first_lines(&failure.to_string()))?;
        }
        section(
            f,
            "also",
            WIDTH,
            count_of_the_rest(self.failures.total(), ENTRIES),
        )
    }

    fn lost_panic_hint(&self) -> Option<&'static str> {
        let mut failures = self.failures.items.iter();
        failures.find(|failure| matches!(failure, Failure::LostPanic { .. }))?;
        Some("if it is meant to panic, write `#[session_test(allow_task_panics)]`")
    }

    /// A client that connects lazily dies with the runtime of the test that used it first.
    fn dead_runtime_hint(&self) -> Vec<String> {
        /// How tokio and hyper say so.
        const SYMPTOMS: [&str; 3] = [
            "context was found, but it is being shutdown",
            "runtime dropped the dispatch task",
            "dispatch task is gone",
        ];
        let failures = self.failures.items.iter().map(ToString::to_string);
        let mut messages = failures.chain(self.panics.items.iter().cloned());
        let has_symptom =
            messages.any(|message| SYMPTOMS.iter().any(|symptom| message.contains(symptom)));
        if !has_symptom || self.managers_off_shared_runtime.is_empty() {
            return Vec::new();
        }
        let managers = self.managers_off_shared_runtime.join(" or ");
        vec![
            format!("{managers} may hold a connection that was made on an earlier test's runtime"),
            "mark its constructor `#[shared(runtime)]`, so that all its tests use one runtime"
                .into(),
        ]
    }

    fn panic_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for panic in self.panics.items.iter().take(ENTRIES) {
            lines.extend(first_lines(panic));
        }
        let shown = self.panics.items.len().min(ENTRIES);
        lines.extend(count_of_the_rest(self.panics.total(), shown));
        lines
    }

    fn session_lines(&self) -> Vec<String> {
        let (expected, mut sessions): (Vec<_>, Vec<_>) = self
            .sessions
            .items
            .iter()
            .partition(|session| session.fate.is_expected());
        sessions.extend(expected);
        sessions.truncate(SESSIONS);
        let mut lines = Vec::new();
        for session in &sessions {
            lines.push(session.to_string());
            lines.extend(session.callers.iter().cloned());
        }
        lines.extend(count_of_the_rest(self.sessions.total(), sessions.len()));
        lines
    }
}

impl Excerpt {
    /// Keeps the last `most` lines of `text`.
    pub fn last_lines(heading: &str, text: &str, most: usize) -> Self {
        let lines: Vec<_> = text.trim_end().lines().collect();
        let omitted = lines.len().saturating_sub(most);
        let heading = match omitted {
            0 => heading.to_owned(),
            _ => format!(
                "{heading}, without its first {}",
                text::count(omitted, "line")
            ),
        };
        let text = lines[omitted..].join("\n");
        Self { heading, text }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.heading.clone()];
        for line in self.text.lines() {
            lines.push(format!("| {line}"));
        }
        lines
    }
}

fn first_entries(entries: &[String]) -> Vec<String> {
    let mut lines: Vec<_> = entries.iter().take(ENTRIES).cloned().collect();
    lines.extend(count_of_the_rest(entries.len(), ENTRIES));
    lines
}

/// All of the message, with any backtrace, was printed when it happened.
fn first_lines(message: &str) -> Vec<String> {
    let message = message
        .split("\n\nStack backtrace:")
        .next()
        .unwrap_or(message);
    let mut all = message.lines().filter(|line| !line.is_empty());
    let mut lines: Vec<_> = all
        .by_ref()
        .take(LINES_PER_ENTRY)
        .map(str::to_owned)
        .collect();
    if all.next().is_some() {
        lines.push("…".into());
    }
    lines
}

fn count_of_the_rest(total: usize, shown: usize) -> Option<String> {
    match total.saturating_sub(shown) {
        0 => None,
        rest => Some(format!("… and {rest} more")),
    }
}

/// Writes the lines with the title in the margin of the first. Without lines, it writes nothing.
fn section(
    f: &mut Formatter<'_>,
    title: &str,
    width: usize,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let mut margin = format!("{title}:");
    for line in lines {
        writeln!(f, "{margin:>13} {}", text::line(&line.to_string(), width))?;
        margin.clear();
    }
    Ok(())
}
