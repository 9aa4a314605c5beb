//! Running a stock libtest binary, with nothing but its stable flags.

mod log;
mod trial;

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

pub use self::log::Verdict;
use self::trial::Ending;
pub use self::trial::{Incident, Trial};
use crate::cargo::Binary;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Piped, limits};
use crate::text::excerpt;

/// The variable that makes `#[session_test]`s delay their start.
pub const JITTER_VAR: &str = "SESSION_TEST_JITTER";
/// Libtest's remark on a flag that the user never gave.
const DEPRECATION: &[u8] = b"warning: `--logfile` is deprecated";
/// A test that prints in an endless loop must not use up the memory before it times out.
const MOST_OUTPUT: usize = 64 << 20;
/// A timeout that suits quick tests may be too short for the first start of a large binary.
const LEAST_TIME_TO_LIST: Duration = Duration::from_secs(10);

/// When a binary counts as hung.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct HangTimeout {
    /// Stop a binary in which no test has ended for this long; 0 waits for ever
    // Twice the default limit of a `#[session_test]`, whose own report says much more.
    #[arg(long = "timeout", value_name = "TIME", default_value = "2m", value_parser = humantime::parse_duration)]
    pub limit: Duration,
}

/// One execution of a test binary.
#[derive(Debug)]
pub struct Invocation<'a> {
    pub binary: &'a Binary,
    pub timeout: HangTimeout,
    pub args: Vec<String>,
    pub jitter: Option<u64>,
    /// Whether the user watches the output, which is then not kept.
    pub live: bool,
}

impl<'a> Invocation<'a> {
    pub fn new(binary: &'a Binary, timeout: HangTimeout, args: Vec<String>) -> Self {
        Self {
            binary,
            timeout,
            args,
            jitter: None,
            live: false,
        }
    }

    /// The names of the tests that the arguments select, ignored ones included.
    pub fn list(mut self) -> Result<BTreeSet<String>> {
        self.args.push("--list".into());
        if !self.timeout.limit.is_zero() {
            self.timeout.limit = self.timeout.limit.max(LEAST_TIME_TO_LIST);
        }
        match self.execute()? {
            (Ending::Exited(status), log, _) if status.success() => Ok(log::names(&log).collect()),
            (ending, _, output) => Err(Error::Listing {
                binary: self.binary.target.to_string(),
                ending: ending.to_string(),
                output: excerpt(&output),
                command: self.binary.shell_command(&self.args),
            }),
        }
    }

    /// Runs the tests, of which `expected` are the ones that the arguments select.
    pub fn run(mut self, expected: &BTreeSet<&str>, threads: usize) -> Result<Trial> {
        self.args.push(threads_flag(threads));
        let (ending, log, output) = self.execute()?;
        let verdicts = log::verdicts(&log);
        Ok(Trial::new(expected, threads, verdicts, ending, output))
    }

    /// Gives how the process ended, its log, and its output.
    fn execute(&self) -> Result<(Ending, String, String)> {
        let mut log_file = NamedTempFile::new().context("create a temporary file")?;
        let mut child = self.spawn(&log_file)?;

        let timeout = self.timeout.limit;
        let mut log = Vec::new();
        let mut output = Vec::new();
        let mut last_progress = Instant::now();
        let ending = loop {
            let seen = output.len();
            let status = child.poll(&mut output)?;
            self.tidy(&mut output, seen);
            let logged = log_file.read_to_end(&mut log);
            if logged.context("read libtest's log")? > 0 {
                last_progress = Instant::now();
            }
            match status {
                Some(status) => break Ending::Exited(status),
                None if !timeout.is_zero() && last_progress.elapsed() >= timeout => {
                    break Ending::Hung(timeout);
                }
                None => {}
            }
        };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok((ending, text(&log), text(&output)))
    }

    fn spawn(&self, log: &NamedTempFile) -> Result<Child> {
        let mut command = self.binary.launch.command();
        command.arg("--logfile").arg(log.path()).args(&self.args);
        if let Some(seed) = self.jitter {
            command.env(JITTER_VAR, seed.to_string());
        }
        let piped = if self.live {
            Piped::Stderr
        } else {
            Piped::Both
        };
        let binary = self.binary.target.to_string();
        match Child::spawn(command, piped) {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                if limits::make_room_for_arguments() {
                    return self.spawn(log);
                }
                Err(Error::TooManyNames { binary })
            }
            spawned => spawned.context(format!("start {binary}")),
        }
    }

    /// Deals with the output that has arrived after the first `seen` bytes.
    fn tidy(&self, output: &mut Vec<u8>, seen: usize) {
        let mut windows = output[seen..].windows(DEPRECATION.len());
        if let Some(start) = windows.position(|window| window == DEPRECATION) {
            output.drain(seen + start..seen + start + DEPRECATION.len());
        }
        if self.live {
            // With standard error closed, there is nobody left to tell.
            io::stderr().write_all(output).ok();
            output.clear();
        } else if output.len() > MOST_OUTPUT {
            output.drain(..MOST_OUTPUT / 2);
        }
    }
}

pub fn threads_flag(threads: usize) -> String {
    format!("--test-threads={threads}")
}
