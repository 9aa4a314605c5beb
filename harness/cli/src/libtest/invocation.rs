//! Starting a test binary, and watching it until it exits or hangs.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use session_test::Signal;
use signal_hook::consts::SIGINT;
use tempfile::NamedTempFile;

use super::incident::Ending;
use super::log::{self, IgnoreRecords};
use super::teardown;
use super::trial::Trial;
use crate::cargo::Binary;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Identity, Piped, interrupt, limits};
use crate::text::excerpt;

/// The variable that makes `#[session_test]`s delay their start.
pub const JITTER_VAR: &str = "SESSION_TEST_JITTER";
/// A warning from libtest. It is hidden because the user never passed that flag.
const LOGFILE_WARNING: &[u8] = b"warning: `--logfile` is deprecated";
/// The most output that is kept, so that a test that prints in an endless loop cannot use up the
/// memory before it times out.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// The shortest timeout for a query. One that suits quick tests may be too short for the first
/// start of a large binary.
const MIN_LIST_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_TIMEOUT: &str = "2m";

/// When a binary counts as hung.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct HangTimeout {
    /// Stop a binary in which no test has ended for this long; 0 waits for ever
    // The default is twice a `#[session_test]`'s own limit, because that one's report says more.
    #[arg(
        long = "timeout",
        value_name = "TIME",
        default_value = DEFAULT_TIMEOUT,
        value_parser = crate::text::parse_time
    )]
    pub limit: Duration,
}

impl HangTimeout {
    /// Returns the flag that sets this timeout, or `None` if it is the default.
    pub fn flag(self) -> Option<String> {
        if crate::text::parse_time(DEFAULT_TIMEOUT) == Ok(self.limit) {
            return None;
        }
        Some(format!("--timeout={:?}", self.limit))
    }

    fn is_enabled(self) -> bool {
        !self.limit.is_zero()
    }
}

/// A test binary and the arguments to start it with.
#[derive(Debug)]
pub struct Invocation<'a> {
    binary: &'a Binary,
    timeout: HangTimeout,
    args: Vec<String>,
    /// The seed for [`JITTER_VAR`]. With `None`, the binary inherits the user's value.
    pub jitter: Option<u64>,
    /// Whether the output goes to the user as it arrives, instead of being kept.
    pub show_output: bool,
}

/// What a process left behind, before any of it is interpreted.
struct RawResult {
    ending: Ending,
    log: String,
    output: String,
}

impl<'a> Invocation<'a> {
    pub fn new(binary: &'a Binary, timeout: HangTimeout, args: Vec<String>) -> Self {
        Self {
            binary,
            timeout,
            args,
            jitter: None,
            show_output: false,
        }
    }

    /// Adds a flag in front of the other arguments. Behind them it could be read as a filter, after
    /// a `--`, or as the value of a flag that lacks one.
    pub fn add_flag(&mut self, flag: String) {
        self.args.insert(0, flag);
    }

    /// Returns the names of the tests that the arguments select, ignored ones included.
    pub fn list(mut self) -> Result<BTreeSet<String>> {
        self.add_flag("--list".into());
        let log = self.query()?;
        Ok(log::parse_names(&log))
    }

    /// Returns the log of an execution whose arguments let no test run.
    pub(super) fn query(mut self) -> Result<String> {
        if self.timeout.is_enabled() {
            self.timeout.limit = self.timeout.limit.max(MIN_LIST_TIMEOUT);
        }
        let raw = self.execute()?;
        if raw.ending.code() != Some(0) {
            return Err(Error::Listing {
                binary: self.binary.target.to_string(),
                ending: raw.ending.to_string(),
                output: excerpt(&raw.output),
                command: self.binary.shell_command(&self.args),
            });
        }
        Ok(raw.log)
    }

    /// Runs the tests. `expected` must be the tests that the arguments select.
    pub fn run(
        mut self,
        expected: &BTreeSet<&str>,
        threads: usize,
        ignores: &IgnoreRecords,
    ) -> Result<Trial> {
        self.add_flag(threads_flag(threads));
        let raw = self.execute()?;
        let log = log::parse_records(&raw.log, expected, ignores);
        Ok(Trial::new(expected, threads, log, raw.ending, raw.output))
    }

    /// Runs the binary until it exits, or until its log has not grown for the whole timeout.
    fn execute(&self) -> Result<RawResult> {
        interrupt::check()?;
        let mut log_file = create_log_file().context("create a temporary file")?;
        // Dropping the child, on any return, is what stops a binary that is still running.
        let mut child = self.spawn(log_file.path())?;

        let mut log = Vec::new();
        let mut output = Vec::new();
        let mut last_progress = Instant::now();
        let ending = loop {
            let status = self.poll(&mut child, &mut output)?;
            if let Err(Error::Interrupted { signal }) = interrupt::check() {
                let to_pass_on = if i32::from(signal) == SIGINT {
                    Signal::Interrupt
                } else {
                    Signal::Terminate
                };
                self.stop(&mut child, to_pass_on, log_file.path(), &mut output)?;
                return Err(Error::Interrupted { signal });
            }

            // The log is read after the poll, so that it is complete if the binary has exited.
            let new_log_bytes = log_file
                .read_to_end(&mut log)
                .context("read libtest's log")?;
            if new_log_bytes > 0 {
                last_progress = Instant::now();
            }

            if let Some(status) = status {
                break Ending::Exited(status);
            }
            if self.timeout.is_enabled() && last_progress.elapsed() >= self.timeout.limit {
                self.stop(&mut child, Signal::Terminate, log_file.path(), &mut output)?;
                interrupt::check()?;
                break Ending::Hung(self.timeout.limit);
            }
        };
        Ok(RawResult {
            ending,
            log: String::from_utf8_lossy(&log).into_owned(),
            output: String::from_utf8_lossy(&output).into_owned(),
        })
    }

    /// Waits briefly, and shows or keeps any new output. Returns the status once there is one.
    fn poll(&self, child: &mut Child, output: &mut Vec<u8>) -> Result<Option<ExitStatus>> {
        let new_from = output.len();
        let status = child.poll(output)?;
        remove_logfile_warning(output, new_from);
        self.show_or_trim(output);
        Ok(status)
    }

    /// Sends the binary one signal, and waits for its teardown, the limit or a second Ctrl-C.
    ///
    /// The output is still read meanwhile, because a full pipe would block the teardown.
    fn stop(
        &self,
        child: &mut Child,
        signal: Signal,
        log_path: &Path,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        let identity = Identity {
            executable: self.binary.launch.executable(),
            unique_argument: log_path,
        };
        child.interrupt(identity, signal);
        let limit = teardown::limit(self.binary);
        let started = Instant::now();
        while child.is_running(identity) {
            if child.has_second_ctrl_c() || started.elapsed() >= limit {
                break;
            }
            self.poll(child, output)?;
        }
        Ok(())
    }

    /// Starts the binary. If its arguments are too long, raises the limit and tries again.
    fn spawn(&self, log_path: &Path) -> Result<Child> {
        let piped = if self.show_output {
            // Standard error is still read, to remove the warning from it.
            Piped::Stderr
        } else {
            Piped::Both
        };
        let binary = self.binary.target.to_string();
        loop {
            match Child::spawn_in_own_group(self.command(log_path), piped) {
                Err(error) if are_arguments_too_long(&error) => {
                    let has_more_room = limits::make_room_for_arguments();
                    if !has_more_room {
                        return Err(Error::TooManyNames { binary });
                    }
                }
                spawned => {
                    let program = self.binary.launch.program().display();
                    return spawned.context(format!("start `{program}` for {binary}"));
                }
            }
        }
    }

    fn command(&self, log_path: &Path) -> Command {
        let mut command = self.binary.launch.command();
        command.arg("--logfile").arg(log_path).args(&self.args);
        if let Some(seed) = self.jitter {
            command.env(JITTER_VAR, seed.to_string());
        }
        command
    }

    /// Passes the output on to the user, or else drops its older part if it has grown too long.
    fn show_or_trim(&self, output: &mut Vec<u8>) {
        if self.show_output {
            // A failed write is ignored, because it could only be reported on the same stream.
            let _ = io::stderr().write_all(output);
            output.clear();
        } else if output.len() > MAX_OUTPUT_BYTES {
            output.drain(..MAX_OUTPUT_BYTES / 2);
        }
    }
}

fn are_arguments_too_long(error: &io::Error) -> bool {
    // Windows says that the file's name is.
    let kind = if cfg!(windows) {
        io::ErrorKind::InvalidFilename
    } else {
        io::ErrorKind::ArgumentListTooLong
    };
    error.kind() == kind
}

/// Creates a temporary file whose path is UTF-8, because libtest panics on any other argument.
fn create_log_file() -> io::Result<NamedTempFile> {
    if env::temp_dir().to_str().is_some() {
        NamedTempFile::new()
    } else {
        NamedTempFile::new_in("/tmp")
    }
}

/// Removes [`LOGFILE_WARNING`] from `output[new_from..]`, if it is there.
fn remove_logfile_warning(output: &mut Vec<u8>, new_from: usize) {
    let offset = output[new_from..]
        .windows(LOGFILE_WARNING.len())
        .position(|window| window == LOGFILE_WARNING);
    if let Some(offset) = offset {
        let start = new_from + offset;
        output.drain(start..start + LOGFILE_WARNING.len());
    }
}

pub fn threads_flag(threads: usize) -> String {
    format!("--test-threads={threads}")
}
