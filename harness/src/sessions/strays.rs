//! Tracked sessions on a shared manager that have reached no test, and are open after the last one.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::books::Books;
use super::creator::Blame;
use super::id::Id;
use super::instance::Instance;
use super::ledger::Unowned;
use super::stand_in::StandIn;
use crate::process::announce::announce;
use crate::process::exit::{self, HookOrder};
use crate::process::{alarm, settings};
use crate::report::{self, Fate, STRAY_CURES, callers};
use crate::util::future::block_on;
use crate::util::text;

/// How many strays are named.
const NAMED: usize = 10;

/// Has the instance's strays dealt with at exit, before all that has been set up for it so far is undone.
pub(crate) fn check_at_exit(instance: &Arc<Instance>) {
    let instance = Arc::clone(instance);
    exit::at_exit(HookOrder::Managers, move || {
        // Tests that were cut short prove nothing, and that run has failed already.
        if exit::is_cut_short() {
            return Ok(());
        }
        check(&instance)
    });
}

fn check(instance: &Arc<Instance>) -> Result<(), String> {
    if instance.allows_strays.load(Ordering::SeqCst) {
        return Ok(());
    }
    let mut findings = Vec::new();
    for books in instance.all_books() {
        let strays = take_strays(&books);
        if !strays.is_empty() {
            findings.extend(close(instance, &books, strays));
        }
    }
    if findings.is_empty() {
        Ok(())
    } else {
        Err(findings.join("\n"))
    }
}

/// Returns them oldest first. Those that may be strays and may not are announced, and left open.
fn take_strays(books: &Books) -> Vec<(Id, Unowned)> {
    let is_allowed = |session: &Unowned| {
        let block = session.call.method.block();
        block.is_some_and(|block| block.family(books.id_type).any(|block| block.allow_strays))
    };
    // A shared task may be just about to close one, as when a test has dropped its connection.
    let has_settled = || {
        let ledger = &books.lock().ledger;
        let mut sessions = ledger.unowned().map(|(_, session)| session);
        sessions.all(|session| is_allowed(session) || session.creator.blame() == Blame::Innocent)
    };
    block_on(alarm::within(
        Some(settings::grace()),
        alarm::poll_until(has_settled),
    ));

    let mut pages = books.lock();
    let mut strays = Vec::new();
    let mut doubtful = Vec::new();
    for (id, session) in pages.ledger.take_unowned() {
        if is_allowed(&session) {
            continue;
        }
        pages.excuse([id.clone()]);
        match session.creator.blame() {
            Blame::Innocent => {}
            Blame::Doubtful => doubtful.push((id, session)),
            Blame::Stray => strays.push((id, session)),
        }
    }
    drop(pages);
    if !doubtful.is_empty() {
        let lines = doubtful
            .iter()
            .take(NAMED)
            .map(|(id, session)| describe(books, id, session, "left open"));
        announce(format_args!(
            "cannot tell whether a session test, another test or the start of something shared has \
             created {} of {}:\n{}",
            text::count(doubtful.len(), "session"),
            books.name,
            lines.collect::<Vec<_>>().join("\n")
        ));
    }
    strays
}

/// Closes them newest first. Returns what fails the run, unless all have gone by themselves.
fn close(
    instance: &Arc<Instance>,
    books: &Arc<Books>,
    strays: Vec<(Id, Unowned)>,
) -> Option<String> {
    let limit = settings::get()
        .ok()
        .and_then(|settings| settings.teardown_timeout(None));
    let mut stand_in = StandIn::new("the end of the run", instance, books, limit);
    let mut outcomes = Vec::new();
    for (id, session) in strays.into_iter().rev() {
        let mut closed = Ok(Fate::Postponed);
        if !stand_in.is_out_of_time() {
            closed = stand_in.close(id.clone(), session.call);
        }
        let outcome = match closed {
            Ok(Fate::Vanished) => continue,
            Ok(fate) if fate.is_expected() => "closed now".to_owned(),
            Ok(_) => "LEFT OPEN".to_owned(),
            Err(cause) => format!("its cleanup FAILED: {}", text::line(&cause, 300)),
        };
        outcomes.push((id, session, outcome));
    }
    let failures = stand_in.end();
    if outcomes.is_empty() {
        return None;
    }

    let mut lines = Vec::new();
    for (id, session, outcome) in outcomes.iter().rev().take(NAMED) {
        lines.push(describe(books, id, session, outcome));
    }
    lines.extend(failures.iter().map(|failure| format!("  {failure}")));
    Some(format!(
        "the run has failed, as {} of {} reached no test and stayed open:\n{}\n{STRAY_CURES}",
        text::count(outcomes.len(), "session"),
        books.name,
        lines.join("\n")
    ))
}

fn describe(books: &Books, id: &Id, session: &Unowned, outcome: &str) -> String {
    let Unowned { call, creator, .. } = session;
    let site = call.site();
    let place = match (&creator.suspect, creator.thread.name()) {
        (Some(test), _) => format!(", on a thread that `{test}` started"),
        (None, Some(thread)) => format!(", on the thread `{thread}`"),
        (None, None) => String::new(),
    };
    let name = report::session_name(books.name, id);
    let mut text = format!("  {name}, from {site}{place}: {outcome}");
    for caller in callers::lines(creator.trace.as_deref(), site) {
        text += &format!("\n  {caller}");
    }
    text
}
