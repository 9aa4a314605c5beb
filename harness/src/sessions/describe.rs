//! Puts a test's account into words, for its report.

use std::time::Duration;

use super::account::{Account, Hidden};
use super::id::Id;
use super::ledger::{Record, Session};
use crate::report::{self, Fate, Report, SessionRow, callers};
use crate::util::{panic, text};

/// How many sessions a failure names. The report's own section has more.
const NAMED_SESSIONS: usize = 4;
const NAMED_NEIGHBOURS: usize = 12;

pub(super) fn calls_in_flight(account: &Account) -> Vec<String> {
    let ledger = &account.lock().ledger;
    let mut calls = Vec::new();
    for create in ledger.creates_of(Some(account.owner)) {
        calls.push(format!(
            "a create on {}: {}",
            account.name(),
            create.call.site()
        ));
    }
    // A create that another encloses has the site of that one.
    calls.dedup();
    for session in &ledger.record(account.owner).sessions {
        if session.closes_in_flight > 0 {
            calls.push(format!("a close of {}", account.session_name(&session.id)));
        }
    }
    calls
}

/// Returns a line for each of the first few.
pub(super) fn first_of(account: &Account, sessions: &[&Session<Id>]) -> Vec<String> {
    let mut lines = Vec::new();
    for session in sessions.iter().take(NAMED_SESSIONS) {
        let name = account.session_name(&session.id);
        lines.push(format!("{name}, from {}", session.created_by.site()));
    }
    lines
}

/// `messages` are those of the test's failures.
pub(super) fn add_to_report(account: &Account, messages: &str, report: &mut Report) {
    let mut notes = Vec::new();
    for hidden in &account.remarks.lock().hidden {
        notes.push(hidden_note(hidden));
    }

    let ledger = &account.lock().ledger;
    let record = ledger.record(account.owner);
    let has_unexpected = add_sessions(account, record, report);
    let events = record
        .events()
        .map(|(session, kind, stamp)| (Duration::from_nanos(stamp.elapsed), (kind, &session.id)));
    report.timeline.add(events, |(kind, id)| {
        kind.describe(&account.session_name(id))
    });

    let (neighbours, total) = ledger.neighbours(account.owner);
    for neighbour in &neighbours {
        let is_own = |id: &Id| record.sessions.iter().any(|session| session.id == *id);
        if let Some(id) = neighbour
            .ids
            .iter()
            .find(|id| is_quoted(id, messages) && !is_own(id))
        {
            notes.push(format!(
                "the failure's message has the id of {}, which `{}` created",
                account.session_name(id),
                neighbour.name
            ));
        }
    }
    // Neighbours are noise, unless one of them may be to blame.
    if total > 0 && (has_unexpected || !notes.is_empty()) {
        let names = neighbours.iter().map(|neighbour| &neighbour.name);
        let tests = text::list(names, NAMED_NEIGHBOURS, total);
        report
            .neighbours
            .push(format!("{} was also held by {tests}", account.name()));
    }
    for note in notes {
        account.scope.parts.diagnostics.note(note);
    }
}

/// Returns whether anything has gone wrong with one of them.
fn add_sessions(account: &Account, record: &Record<Id>, report: &mut Report) -> bool {
    let sessions = record
        .sessions
        .iter()
        .filter(|session| session.fate != Fate::Moved);
    let unexpected = sessions
        .clone()
        .filter(|session| !session.fate.is_expected());
    // Under `deny_leaks`, those that teardown has closed are what the test has failed for.
    let was_left =
        |session: &&Session<Id>| record.denies_leaks() && session.fate.was_left_to_teardown();
    let expected = sessions
        .clone()
        .filter(|session| session.fate.is_expected());
    let left = expected.clone().filter(was_left);
    let rest = expected.filter(|session| !was_left(session));
    for session in unexpected
        .clone()
        .chain(left)
        .chain(rest)
        .take(report::SESSIONS)
    {
        let site = session.created_by.site();
        report.sessions.items.push(SessionRow {
            name: account.session_name(&session.id),
            site,
            fate: session.fate.clone(),
            was_closed_too_late: record.was_closed_too_late(session),
            callers: callers::lines(session.trace.as_deref(), site),
        });
    }
    report.sessions.omitted += sessions.count().saturating_sub(report::SESSIONS);
    unexpected.count() > 0
}

fn hidden_note(
    Hidden {
        call,
        count,
        owners,
    }: &Hidden,
) -> String {
    let sessions = text::count(*count, "session");
    let names = owners.iter().map(|owner| format!("`{owner}`"));
    let whose = match owners.len() {
        0 => "that this test did not create".to_owned(),
        named => format!(
            "of other tests, such as {}",
            text::list(names, named, named)
        ),
    };
    format!(
        "{call} hid {sessions} {whose}; if it has a limit or pages, those count against it, so ask \
         for more, or write `#[session_test(exclusive)]`"
    )
}

/// Whether the id's text occurs in the messages, and not just as a part of a longer word or number.
fn is_quoted(id: &Id, messages: &str) -> bool {
    let text = panic::catch(|| format!("{id:?}")).unwrap_or_default();
    let text = text.trim_matches('"');
    let continues =
        |next: Option<char>| next.is_some_and(|next| next.is_alphanumeric() || next == '_');
    !text.is_empty()
        && messages.match_indices(text).any(|(start, _)| {
            !continues(messages[..start].chars().next_back())
                && !continues(messages[start + text.len()..].chars().next())
        })
}
