//! Puts a test's record of a manager into words, for its report.

use std::time::Duration;

use super::ledger::{OwnerRecord, SessionId};
use crate::report::{self, Failure, Report, SessionRow, session_name};
use crate::util::text;

const NAMED_LEAKS: usize = 8;

pub(super) fn calls_in_flight<Id: SessionId>(proxy: &str, record: &OwnerRecord<Id>) -> Vec<String> {
    let mut calls = Vec::new();
    for create in &record.creates {
        calls.push(format!("a create on {proxy}: {}", create.site));
    }
    // A create that another encloses has the site of that one.
    calls.dedup();
    for session in &record.sessions {
        if session.closes_in_flight > 0 {
            calls.push(format!("a close of {}", session_name(proxy, &session.id)));
        }
    }
    calls
}

pub(super) fn leaks<Id: SessionId>(proxy: &str, record: &OwnerRecord<Id>) -> Option<Failure> {
    let leaks = record.leaks();
    if leaks.is_empty() {
        return None;
    }
    let mut first = Vec::new();
    for session in leaks.iter().take(NAMED_LEAKS) {
        let name = session_name(proxy, &session.id);
        first.push(format!("{name}, from {}", session.site));
    }
    Some(Failure::Leaked {
        total: leaks.len(),
        first,
    })
}

pub(super) fn add_to_report<Id: SessionId>(
    proxy: &str,
    record: &OwnerRecord<Id>,
    report: &mut Report,
) {
    let unexpected = record
        .sessions
        .iter()
        .filter(|session| !session.fate.is_expected());
    let expected = record
        .sessions
        .iter()
        .filter(|session| session.fate.is_expected());
    for session in unexpected.clone().chain(expected).take(report::SESSIONS) {
        report.sessions.items.push(SessionRow {
            name: session_name(proxy, &session.id),
            site: session.site,
            fate: session.fate.clone(),
        });
    }
    report.sessions.omitted += record.sessions.len().saturating_sub(report::SESSIONS);

    let events = record
        .events()
        .map(|(id, kind, stamp)| (Duration::from_nanos(stamp.elapsed), (kind, id)));
    report
        .timeline
        .add(events, |(kind, id)| kind.describe(&session_name(proxy, id)));

    // Neighbours are noise, unless one of them may be to blame.
    let neighbours = &record.neighbours;
    if neighbours.total > 0 && unexpected.count() > 0 {
        let tests = text::list(&neighbours.first, usize::MAX, neighbours.total);
        report
            .neighbours
            .push(format!("{proxy} was also held by {tests}"));
    }
}
