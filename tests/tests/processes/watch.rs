//! Steers subjects while they run.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use session_test::prelude::*;
use session_test_tests::{Outcome, Sandbox, outside};

use crate::sys;

/// For what is certain to happen, on a machine that may be busy.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A run in progress, in a process group of its own. Dropping it kills it.
pub struct Run {
    pub process: Child,
    outside: PathBuf,
    stdout: Stream,
    stderr: Stream,
}

impl Run {
    pub fn start(sandbox: &Sandbox, tests: &[&str]) -> Self {
        Self::spawn(sandbox, &mut sandbox.command(tests))
    }

    /// A run without time limits, whose tests say at once what they queue for.
    pub fn impatient(sandbox: &Sandbox, tests: &[&str]) -> Self {
        let settings = [
            ("SESSION_TEST_TIMEOUT", "0"),
            ("SESSION_TEST_TIMEOUT_SCALE", "0.001"),
        ];
        Self::spawn(sandbox, sandbox.command(tests).envs(settings))
    }

    pub fn spawn(sandbox: &Sandbox, command: &mut Command) -> Self {
        sys::reset_signals(command);
        let mut process = command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, stderr) = (
            Stream::of(process.stdout.take()),
            Stream::of(process.stderr.take()),
        );
        Self {
            process,
            outside: sandbox.outside(),
            stdout,
            stderr,
        }
    }

    /// Waits until a subject has come to the [`pause`] or [`mark`] of this name.
    #[track_caller]
    pub fn reaches(&self, point: &str) -> &Self {
        self.until(point, || self.has_reached(point))
    }

    pub fn has_reached(&self, point: &str) -> bool {
        point_file(&self.outside, self.process.id(), point).exists()
    }

    pub fn resume(&self, point: &str) {
        File::create(point_file(
            &self.outside,
            self.process.id(),
            &format!("{point}.resume"),
        ))
        .unwrap();
    }

    /// Waits for `text` on standard error.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        self.until(text, || self.stderr.text().contains(text))
    }

    #[track_caller]
    pub fn end(mut self) -> Outcome {
        let ended = wait_until("the run's end", || self.process.try_wait().unwrap())
            .timeout(PATIENCE)
            .blocking();
        let status = ended.unwrap_or_else(|error| panic!("{error}\n{}", self.output()));
        Outcome {
            status,
            stdout: self.stdout.finish(),
            stderr: self.stderr.finish(),
        }
    }

    #[track_caller]
    pub fn end_by(self, signal: i32) -> Outcome {
        sys::kill(&self.process, signal);
        self.end()
    }

    #[track_caller]
    fn until(&self, what: &str, condition: impl FnMut() -> bool + Send) -> &Self {
        if let Err(error) = wait_until(what.to_owned(), condition)
            .timeout(PATIENCE)
            .blocking()
        {
            panic!("{error}\n{}", self.output());
        }
        self
    }

    fn output(&self) -> String {
        self.stdout.text() + &self.stderr.text()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

struct Stream {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Stream {
    fn of(pipe: Option<impl Read + Send + 'static>) -> Self {
        let (mut pipe, bytes) = (pipe.unwrap(), Arc::new(Mutex::new(Vec::new())));
        let collected = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                collected.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self {
            bytes,
            reader: Some(reader),
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    fn finish(&mut self) -> String {
        self.reader.take().unwrap().join().unwrap();
        self.text()
    }
}

/// In a subject: tells the watcher that it has come this far.
pub fn mark(point: &str) {
    File::create(point_file(&outside(), process::id(), point)).unwrap();
}

/// In a subject: marks the point, and waits there until the watcher resumes it.
pub async fn pause(point: &str) {
    mark(point);
    let resumed = point_file(&outside(), process::id(), &format!("{point}.resume"));
    wait_for_file(resumed).timeout(PATIENCE * 2).await.unwrap();
}

/// In a subject: blocks until the point has been marked in this process.
pub fn follow(point: &str) {
    wait_for_file(point_file(&outside(), process::id(), point))
        .timeout(PATIENCE)
        .blocking()
        .unwrap();
}

fn point_file(outside: &Path, pid: u32, point: &str) -> PathBuf {
    outside.join(format!("{pid}.{point}"))
}

/// In a subject: appends a line to the log, which all the runs of a sandbox share.
pub fn log(line: impl std::fmt::Display) {
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(outside().join("log"))
        .unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

pub fn logged(sandbox: &Sandbox) -> Vec<String> {
    fs::read_to_string(sandbox.outside().join("log"))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// Everything under `dir`, sorted.
pub fn tree(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = entries
        .flat_map(|path| tree(&path).into_iter().chain([path]))
        .collect();
    paths.sort();
    paths
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_success(outcome: &Outcome) {
    assert!(
        outcome.status.success() && !outcome.stdout.contains("running 0 tests"),
        "{outcome}"
    );
}
