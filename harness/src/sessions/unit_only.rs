//! A test in `tests/` whose library is tracked only under `cfg(test)`, and so records nothing.
//!
//! The test may have no use for that manager, so it is only told. It fails if it asks about its sessions.

use std::sync::OnceLock;

use super::block;
use crate::process::announce::announce;
use crate::report::Failure;
use crate::scope::Scope;
use crate::util::error::Error;

static PROBLEM: OnceLock<String> = OnceLock::new();

/// Tells the run, before the first such test. `file` has the attribute.
pub fn note_unit_only_track(file: &str) {
    // The test may include that file as a module of its own.
    if !block::all().is_empty() {
        return;
    }
    PROBLEM.get_or_init(|| {
        let problem = format!(
            "no session is recorded here: {file} has `track` under `cfg_attr(test, …)`, which is off for \
             the tests in `tests/`; put it under a feature that they turn on"
        );
        announce(&problem);
        problem
    });
}

/// Returns the failure for a check of the test's sessions, if that could never find one.
pub(crate) fn blind_check(scope: &Scope) -> Option<Failure> {
    let problem = PROBLEM.get()?;
    if scope.parts.sessions.accounts().is_empty() {
        Some(Failure::Harness(Error::new(problem)))
    } else {
        None
    }
}
