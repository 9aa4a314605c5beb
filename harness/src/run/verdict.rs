//! Decides whether a test passed, prints its report if not, and tells libtest.

use std::panic::resume_unwind;

use super::body::Ending;
use super::rerun;
use super::spec::{ShouldPanic, Spec};
use crate::panic::{self, Payload};
use crate::report::{Bounded, Fault, Report};
use crate::scope::Scope;

/// What libtest is to be told.
pub(super) enum Verdict {
    Returned,
    /// The body's own panic, for libtest to accept or not.
    Panicked(Payload),
    /// A failure that must not pass for an expected panic.
    Failed,
}

/// Ends the scope, and gives the report if the test has failed.
pub(super) fn conclude(scope: &Scope, spec: &Spec, ending: Ending) -> (Verdict, Option<Report>) {
    let expected = spec.options.should_panic;
    scope.judge_panics(spec.options.deny_task_panics);
    let faults = scope.faults();
    let own = own_failure(&ending, expected, &faults);
    let mut report = (own.is_some() || !faults.items.is_empty()).then(|| scope.new_report());
    scope.end(report.as_mut());

    // Read again, as ending the scope can fail too.
    let faults = scope.faults();
    let verdict = match ending {
        Ending::Panicked(caught) if faults.items.is_empty() || expected == ShouldPanic::No => {
            Verdict::Panicked(caught.payload)
        }
        Ending::Returned if faults.items.is_empty() => Verdict::Returned,
        _ => Verdict::Failed,
    };
    if own.is_none() && faults.items.is_empty() {
        return (verdict, None);
    }
    let mut report = report.unwrap_or_else(|| scope.new_report());
    scope.describe(&mut report);
    report.failures.items = own.into_iter().chain(distinct(&faults.items)).collect();
    report.failures.omitted = faults.omitted;
    report.rerun = rerun::command(spec.origin, scope.test_name());
    (verdict, Some(report))
}

/// A fault unwinds the task or step that it happens in, which is then a fault that only quotes it.
fn distinct(faults: &[Fault]) -> Vec<String> {
    let texts: Vec<_> = faults.iter().map(ToString::to_string).collect();
    let quotes_another = |text: &String| {
        texts
            .iter()
            .any(|other| other != text && text.ends_with(other))
    };
    texts
        .iter()
        .filter(|text| !quotes_another(text))
        .cloned()
        .collect()
}

/// What the body itself did wrong, unless it only passed on a fault that is reported anyway.
fn own_failure(ending: &Ending, expected: ShouldPanic, faults: &Bounded<Fault>) -> Option<String> {
    let repeats_a_fault = |text: &str| {
        faults
            .items
            .iter()
            .any(|fault| text.ends_with(&fault.to_string()))
    };
    match (ending, expected) {
        (Ending::Unfinished, _) | (Ending::Returned, ShouldPanic::No) => None,
        (Ending::Returned, _) => faults
            .items
            .is_empty()
            .then(|| "the test should panic, but it returned".into()),
        (Ending::SetupFailed(error), _) => (!repeats_a_fault(error)).then(|| error.clone()),
        (Ending::Failed(failure), _) => {
            (!repeats_a_fault(failure)).then(|| format!("the test returned {failure}"))
        }
        (Ending::Panicked(caught), _) => {
            let message = panic::message(&*caught.payload);
            let is_expected = match expected {
                ShouldPanic::No => false,
                ShouldPanic::Yes => true,
                ShouldPanic::Containing(text) => {
                    message.is_some_and(|message| message.contains(text))
                }
            };
            let is_news =
                !message.is_some_and(repeats_a_fault) && (!is_expected || !faults.items.is_empty());
            is_news.then(|| format!("the test {}", caught.panic))
        }
    }
}

impl Verdict {
    /// Unwinds without the panic hook, so that nothing is printed twice.
    pub fn deliver(self, expected: ShouldPanic) {
        match self {
            Self::Panicked(payload) => resume_unwind(payload),
            Self::Failed if expected == ShouldPanic::No => {
                resume_unwind(Box::new("the test failed; see its report"))
            }
            // Under `#[should_panic]`, returning is the only way to fail.
            Self::Failed | Self::Returned => {}
        }
    }
}
