//! The side of the process that a test is isolated in.

use std::io::{self, Write};
use std::{fs, process};

use super::protocol::{START_MARK, encode_verdict};
use crate::fixtures::project_dir;
use crate::process::exit;
use crate::process::settings::{self, Isolated, Settings};
use crate::runner::spec::Spec;
use crate::runner::verdict::Verdict;
use crate::scope::Scope;
use crate::sys;
use crate::util::error::Error;
use crate::util::test::Test;

/// If this process was started to run `test`, marks the start of its output and returns what the
/// parent has handed over.
pub(crate) fn handover_for(spec: &Spec, test: &Test) -> Option<&'static Isolated> {
    let handover = settings::get().ok()?.isolated.as_ref()?;
    if !spec.options.isolate || *handover.test != *test.name {
        return None;
    }
    print!("{START_MARK}");
    eprint!("{START_MARK}");
    Some(handover)
}

/// Tells the parent that the test has left the queue, by creating the verdict's file.
pub(crate) fn begin_child(handover: &Isolated) -> Result<(), Error> {
    exit::guard_signals();
    sys::use_terminal_from_background();
    fs::write(&handover.verdict, "").map_err(|error| Error::io("write", &handover.verdict, &error))
}

pub(crate) fn report_project_dir(scope: &Scope, handover: &Isolated, settings: &Settings) {
    project_dir::report_inherited_dir(
        &scope.parts.cleanups,
        handover.project.clone(),
        settings.keep,
    );
}

/// The process exits here, because the verdict is for the parent's libtest to announce.
pub(crate) fn exit_child(handover: &Isolated, verdict: &Verdict) -> ! {
    let _ = io::stdout().flush();
    match fs::write(&handover.verdict, encode_verdict(verdict)) {
        Ok(()) => process::exit(0),
        Err(_) => process::exit(1),
    }
}
