//! The side of the process that a test is isolated in.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process;
use std::sync::{Arc, OnceLock};

use super::protocol::{START_MARK, encode_verdict, note_of_move};
use crate::fixtures::project_dir;
use crate::process::exit;
use crate::process::interpose::overlay;
use crate::process::settings::{self, Isolated, Settings};
use crate::runner::spec::{Isolation, Spec};
use crate::runner::verdict::Verdict;
use crate::scope::Scope;
use crate::sys::{self, GuardedFile};
use crate::util::error::Error;
use crate::util::test::Test;

/// This process, which has been started to run one test.
pub(crate) struct OwnProcess {
    handover: &'static Isolated,
    isolation: Isolation,
    /// It is kept open, since the test may give up the right to open it.
    verdict: OnceLock<GuardedFile>,
}

impl OwnProcess {
    /// If this process was started to run `test`, marks the start of its output and returns it.
    pub fn of(spec: &Spec, test: &Test) -> Option<&'static Self> {
        static OWN_PROCESS: OnceLock<OwnProcess> = OnceLock::new();

        let handover = settings::get().ok()?.isolated.as_ref()?;
        let isolation = spec.options.isolation;
        if isolation == Isolation::None || *handover.test != *test.name {
            return None;
        }
        print!("{START_MARK}");
        overlay::keep_one_working_dir();
        Some(OWN_PROCESS.get_or_init(|| Self {
            handover,
            isolation,
            verdict: OnceLock::new(),
        }))
    }

    /// Tells the parent that the test has left the queue, by creating the verdict's file.
    pub fn begin(&self) -> Result<(), Error> {
        exit::guard_signals();
        exit::keep_status(true);
        sys::use_terminal_from_background();
        let path = &self.handover.verdict;
        let file = File::create(path).and_then(GuardedFile::new);
        let file = file.map_err(|error| Error::io("write", path, error))?;
        self.verdict.get_or_init(|| file);
        Ok(())
    }

    /// Returns the one that the parent has made, if any.
    pub fn project_dir(&self) -> Option<Arc<Path>> {
        self.handover.project.as_deref().map(Arc::from)
    }

    pub fn add_to_a_failure_report(&self, scope: &Scope, settings: &Settings) {
        let Some(project) = &self.handover.project else {
            return;
        };
        project_dir::report_inherited_dir(&scope.parts.cleanups, project.clone(), settings.keep);
        if self.isolation == Isolation::Directories {
            scope.parts.diagnostics.note(note_of_move(project));
        }
    }

    /// Whether the test has closed descriptors that are not its own.
    pub fn has_lost_descriptors(&self) -> bool {
        self.verdict.get().is_some_and(|file| file.get().is_none())
    }

    /// The process exits here, because the verdict is for the parent's libtest to announce.
    pub fn exit(&self, verdict: &Verdict) -> ! {
        let _ = io::stdout().flush();
        let verdict = encode_verdict(verdict);
        let written = match self.verdict.get().and_then(GuardedFile::get) {
            Some(mut file) => file.write_all(verdict.as_bytes()),
            None => fs::write(&self.handover.verdict, verdict),
        };
        exit::keep_status(false);
        process::exit(if written.is_ok() { 0 } else { 1 })
    }
}
