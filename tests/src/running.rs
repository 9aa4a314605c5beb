//! A run in progress.

use std::fs::File;
use std::mem;
use std::process::Child;

use libc::c_int;
use session_test::wait_until;

use crate::pipe::PipeReader;
use crate::{Outcome, Sandbox, WAIT_LIMIT, layout, sys};

/// A run in progress. Dropping it kills its process with SIGKILL.
///
/// Each wait panics after [`WAIT_LIMIT`], with all that the run has printed.
#[derive(Debug)]
pub struct Running {
    sandbox: Sandbox,
    number: usize,
    subjects: Vec<String>,
    process: Child,
    stdout: PipeReader,
    stderr: PipeReader,
}

impl Running {
    pub(crate) fn new(
        sandbox: Sandbox,
        number: usize,
        subjects: Vec<String>,
        mut process: Child,
    ) -> Self {
        Self {
            sandbox,
            number,
            subjects,
            stdout: PipeReader::start(process.stdout.take().unwrap()),
            stderr: PipeReader::start(process.stderr.take().unwrap()),
            process,
        }
    }

    /// Returns the id of the run's process.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Returns whether a subject has [marked](crate::subject::mark) `point`, or
    /// [paused](crate::subject::pause) there.
    pub fn has_reached(&self, point: &str) -> bool {
        layout::mark_file(&self.sandbox.outside(), self.number, point).exists()
    }

    /// Waits until a subject [has reached](Self::has_reached) `point`.
    #[track_caller]
    pub fn wait_for(&self, point: &str) -> &Self {
        self.wait_until(format!("the point {point:?}"), || self.has_reached(point));
        self
    }

    /// Waits for `text` on standard error.
    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) -> &Self {
        let is_there = || self.stderr.text().contains(text);
        self.wait_until(format!("{text:?} on stderr"), is_there);
        self
    }

    /// Lets subjects go on from `point`, whether or not they have reached it yet.
    pub fn resume(&self, point: &str) {
        let path = layout::resume_file(&self.sandbox.outside(), self.number, point);
        File::create(path).unwrap();
    }

    /// Signals the run's process.
    pub fn signal(&self, signal: c_int) {
        sys::kill(&self.process, signal);
    }

    /// Signals the run's process group, as a terminal or nextest does.
    pub fn signal_group(&self, signal: c_int) {
        sys::kill_group(&self.process, signal);
    }

    /// Signals the run's process, and [waits](Self::wait) for its end.
    #[track_caller]
    pub fn end_by(self, signal: c_int) -> Outcome {
        self.signal(signal);
        self.wait()
    }

    /// Closes the run's standard input if that is a pipe, and waits for the run's end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        drop(self.process.stdin.take());
        let ended = wait_until("the run's end", || self.process.try_wait().unwrap())
            .timeout(WAIT_LIMIT)
            .blocking();
        let status = match ended {
            Ok(status) => status,
            Err(error) => panic!("{error}\n{}", self.printed()),
        };
        Outcome {
            status,
            stdout: self.stdout.finish(),
            stderr: self.stderr.finish(),
            subjects: mem::take(&mut self.subjects),
            sandbox: self.sandbox.clone(),
        }
    }

    #[track_caller]
    fn wait_until(&self, what: String, condition: impl FnMut() -> bool + Send) {
        let waited = wait_until(what, condition).timeout(WAIT_LIMIT).blocking();
        if let Err(error) = waited {
            panic!("{error}\n{}", self.printed());
        }
    }

    fn printed(&self) -> String {
        format!(
            "{}\n--- stdout\n{}\n--- stderr\n{}",
            self.subjects.join(", "),
            self.stdout.text(),
            self.stderr.text()
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}
