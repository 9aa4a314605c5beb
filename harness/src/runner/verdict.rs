//! Decides whether a test passed, makes its report if not, and tells libtest.

use std::panic::resume_unwind;

use super::rerun;
use super::spec::{Options, ShouldPanic, Spec};
use crate::process::announce::announce;
use crate::process::exit;
use crate::process::origin::Origin;
use crate::process::running::{self, RunningTest};
use crate::report::{Failure, Report};
use crate::scope::{self, Scope};
use crate::sessions;
use crate::util::panic::{self, Caught, Payload, RecordedFailure};
use crate::util::text;

/// How set-up and body ended, if they ended by themselves.
pub(super) enum Ending {
    Returned,
    /// A set-up failed, or the body returned a failure.
    Failed(Failure),
    Panicked(Caught),
}

/// What libtest is to be told.
pub(crate) enum Verdict {
    Returned,
    /// The body's own panic, for libtest to accept or not.
    Panicked(Payload),
    /// A failure that must not pass for an expected panic.
    Failed,
}

/// Ends the scope. There is a report if the test has failed.
pub(super) fn conclude(
    scope: &Scope,
    spec: &Spec,
    ending: Option<Ending>,
) -> (Verdict, Option<Report>) {
    let diagnostics = &scope.parts.diagnostics;
    let should_panic = spec.options.should_panic;
    diagnostics.judge_panics(spec.options.task_panics);
    let denies_leaks =
        spec.options.deny_leaks && has_reached_its_end(ending.as_ref(), should_panic);
    // An isolated test's processes are checked all the same.
    if denies_leaks
        && !scope.parts.config.is_isolated
        && let Some(failure) = sessions::blind_check(scope)
    {
        diagnostics.record(failure);
    }
    for account in scope.parts.sessions.accounts() {
        if denies_leaks {
            account.record_leaks();
        }
        account.record_unreachable();
    }
    let body_failure = ending
        .as_ref()
        .and_then(|ending| body_failure(ending, should_panic, diagnostics.has_failures()))
        .filter(|failure| !failure.is_repeat_for(scope.parts.config.test.id));

    let mut report = None;
    if body_failure.is_some() || diagnostics.has_failures() {
        report = Some(report_with_sessions(scope, body_failure.as_ref()));
    }
    scope.end(report.as_mut());
    // Ending the scope can fail too.
    let has_failures = diagnostics.has_failures();
    if has_failures && report.is_none() {
        report = Some(diagnostics.new_report());
    }
    if let Some(report) = &mut report {
        if scope.parts.config.needs.shared_runtime {
            diagnostics.add_shared_panics_of(Origin::SharedRuntime);
        }
        diagnostics.describe(report);
        if let Some(failure) = body_failure {
            add_body_failure(scope, report, failure);
        }
        report.rerun = rerun::command(spec, scope.test_name());
    }

    let verdict = match ending {
        Some(Ending::Returned) if !has_failures => Verdict::Returned,
        Some(Ending::Panicked(caught)) if !has_failures || should_panic == ShouldPanic::No => {
            Verdict::Panicked(readable(caught.payload))
        }
        _ => Verdict::Failed,
    };
    (verdict, report)
}

/// It is the cause, unless a task or thread has died before it, which most likely has led to it.
fn add_body_failure(scope: &Scope, report: &mut Report, failure: Failure) {
    let has_led_to_it = |other: &Failure| match (other, failure.panic()) {
        (Failure::LostPanic { panic, .. } | Failure::Unjoined { panic, .. }, own) => {
            let is_earlier = own.is_none_or(|own| panic.at < own.at);
            is_earlier && !scope.parts.diagnostics.is_after_body(panic)
        }
        _ => false,
    };
    let failures = &mut report.failures.items;
    let position = failures
        .iter()
        .take_while(|other| has_led_to_it(other))
        .count();
    failures.insert(position, failure);
}

/// Begins a report with the test's sessions, and with the neighbours that its failures quote.
fn report_with_sessions(scope: &Scope, body_failure: Option<&Failure>) -> Report {
    let diagnostics = &scope.parts.diagnostics;
    let mut messages = String::new();
    for failure in body_failure.into_iter().chain(&diagnostics.failures()) {
        if let Some(message) = failure.users_message() {
            messages += message;
            messages += "\n";
        }
    }

    for warning in scope.parts.time.warnings() {
        diagnostics.note(warning);
    }
    let mut report = diagnostics.new_report();
    for named in scope::tests_named_in(&messages) {
        if named != scope.parts.config.test.id
            && let Some(neighbour) = running::find(|test| test == named)
        {
            diagnostics.note(format!(
                "the failure's message has a name that `{}` took from `scope.unique`, \
                 so this test has seen something of that one's",
                neighbour.name
            ));
        }
    }
    #[cfg(feature = "tracing")]
    if crate::process::logs::has_taken_logger() && messages.contains("SetLoggerError") {
        diagnostics.note(
            "`log` has one logger for a process, and `Logs` has installed that; call `try_init()`, \
             or give this test `isolate = \"process\"`",
        );
    }
    for account in scope.parts.sessions.accounts() {
        account.describe(&messages, &mut report);
    }
    report
}

/// Whether the test would fail if teardown found nothing more, and no leak.
pub(super) fn has_failed_so_far(scope: &Scope, options: &Options, ending: Option<&Ending>) -> bool {
    let diagnostics = &scope.parts.diagnostics;
    let has_body_failed =
        ending.is_some_and(|ending| body_failure(ending, options.should_panic, false).is_some());
    has_body_failed
        || diagnostics.has_failures()
        || diagnostics.has_fatal_panics(options.task_panics)
}

/// Never returns if the process began to end during the test. libtest must then neither announce a
/// result, nor exit with its own status.
pub(super) fn unless_cut_short(report: Option<&Report>, running: RunningTest) -> RunningTest {
    if !exit::is_cut_short() {
        return running;
    }
    if let Some(report) = report {
        announce_failures(report);
    }
    drop(running);
    panic::park_forever()
}

/// Captured output is lost when the process ends, so what else went wrong is said directly.
fn announce_failures(report: &Report) {
    for failure in &report.failures.items {
        if !matches!(failure, Failure::Interrupted) {
            let failure = text::line(&failure.to_string(), 400);
            announce(format_args!("`{}`: {failure}", report.test));
        }
    }
}

/// Returns the report of a test that could not start.
pub(super) fn report_of_refusal(test: &str, spec: &Spec, failure: Failure) -> Report {
    let mut report = Report {
        test: test.to_owned(),
        rerun: rerun::command(spec, test),
        ..Report::default()
    };
    report.failures.push(failure);
    report
}

/// A body that fails midway is bound to leave sessions open, so those would be no news.
fn has_reached_its_end(ending: Option<&Ending>, should_panic: ShouldPanic) -> bool {
    match ending {
        Some(Ending::Returned) => true,
        Some(Ending::Panicked(caught)) => is_expected(&caught.payload, should_panic),
        Some(Ending::Failed(_)) | None => false,
    }
}

/// Returns what the body itself did wrong.
fn body_failure(
    ending: &Ending,
    should_panic: ShouldPanic,
    has_other_failures: bool,
) -> Option<Failure> {
    match ending {
        Ending::Returned if should_panic == ShouldPanic::No || has_other_failures => None,
        Ending::Returned => Some(Failure::DidNotPanic),
        Ending::Failed(failure) => Some(failure.clone()),
        Ending::Panicked(caught)
            if is_expected(&caught.payload, should_panic) && !has_other_failures =>
        {
            None
        }
        Ending::Panicked(caught) => Some(Failure::Panicked(caught.panic.clone())),
    }
}

pub(super) fn is_expected(payload: &Payload, should_panic: ShouldPanic) -> bool {
    match should_panic {
        ShouldPanic::No => false,
        ShouldPanic::Yes => true,
        ShouldPanic::Containing(text) => {
            panic::message(&**payload).is_some_and(|message| message.contains(text))
        }
    }
}

/// Turns the harness's own payload into text, which is all that other code can read.
fn readable(payload: Payload) -> Payload {
    match payload.downcast::<RecordedFailure>() {
        Ok(failure) => Box::new(failure.message),
        Err(other) => other,
    }
}

impl Verdict {
    /// Unwinds without the panic hook, so that nothing is printed twice.
    pub fn deliver(self, should_panic: ShouldPanic) {
        match self {
            Self::Panicked(payload) => resume_unwind(payload),
            Self::Failed if should_panic == ShouldPanic::No => {
                resume_unwind(Box::new("the test failed; see its report"))
            }
            // Under `#[should_panic]`, returning is the only way to fail.
            Self::Failed | Self::Returned => {}
        }
    }
}
