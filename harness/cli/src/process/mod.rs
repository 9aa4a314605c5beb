//! Child processes that are stopped, with everything they started, however a run ends.
//!
//! Children stay in this process's group, as they do under cargo, so that the terminal's job
//! control reaches them. A group of their own would not contain a descendant that starts a
//! session, as every PTY child does; adopting orphans does.

mod family;
pub mod limits;

use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Context, Error, Result};
use crate::output;

/// The longest that [`Child::poll`] blocks.
const TICK: Duration = Duration::from_millis(10);
/// Time for the helpers of a process that has exited to notice, and to clean up after it.
const LINGER: Duration = Duration::from_millis(100);
/// Time between SIGTERM and SIGKILL, and again between SIGKILL and giving up.
const GRACE: Duration = Duration::from_secs(2);

/// The signal that asked this process to stop, or 0.
static STOP_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Turns SIGINT and SIGTERM into [`Error::Interrupted`], and starts adopting orphans.
pub fn start_supervising() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&STOP_SIGNAL), signal as usize)
            .context("handle signals")?;
    }
    family::adopt_orphans().context("adopt the processes that tests leave behind")
}

fn check_interrupt() -> Result<()> {
    match STOP_SIGNAL.load(Ordering::SeqCst) as u8 {
        0 => Ok(()),
        signal => Err(Error::Interrupted { signal }),
    }
}

/// Which of a child's streams are read. The other is inherited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piped {
    Stdout,
    Stderr,
    Both,
}

/// A running program. Dropping it stops the program and its descendants.
///
/// Only one may exist at a time, because each reaps every child of this process.
#[derive(Debug)]
pub struct Child {
    pid: Pid,
    status: Option<ExitStatus>,
    /// `None` once every writer has closed it.
    pipe: Option<PipeReader>,
    /// Children that are not this one's doing, such as a compiler cache's server.
    bystanders: Vec<Pid>,
}

impl Child {
    pub fn spawn(mut command: Command, piped: Piped) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        match piped {
            Piped::Stdout => command.stdout(writer),
            Piped::Stderr => command.stderr(writer),
            Piped::Both => command.stdout(writer.try_clone()?).stderr(writer),
        };
        let bystanders = family::children();
        let pid = Pid::from_child(&command.stdin(Stdio::null()).spawn()?);
        Ok(Self {
            pid,
            status: None,
            pipe: Some(reader),
            bystanders,
        })
    }

    /// Waits a moment, appends any output to `output`, and gives the status once there is one.
    ///
    /// The end of the output is no sign of an exit, since a descendant may hold the pipe open.
    pub fn poll(&mut self, output: &mut Vec<u8>) -> Result<Option<ExitStatus>> {
        self.read(TICK, output).context("read a child's output")?;
        self.reap();
        if self.status.is_some() {
            self.read(Duration::ZERO, output)
                .context("read a child's output")?;
        }
        // Last, because Ctrl-C reaches the child too, and its death must not pass for a crash.
        check_interrupt()?;
        Ok(self.status)
    }

    /// Runs to the end, and leaves alone any server that the program started for later use.
    pub fn finish(mut self) -> Result<(ExitStatus, Vec<u8>)> {
        let mut output = Vec::new();
        loop {
            if let Some(status) = self.poll(&mut output)? {
                self.bystanders = family::children();
                return Ok((status, output));
            }
        }
    }

    /// Takes all that the pipe holds, after waiting at most `patience` for it to hold anything.
    fn read(&mut self, patience: Duration, output: &mut Vec<u8>) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            // A process closes its descriptors just before it can be reaped.
            thread::sleep(patience / 20);
            return Ok(());
        };
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        match rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&patience)) {
            Ok(0) | Err(Errno::INTR) => return Ok(()),
            ready => ready?,
        };
        match rustix::io::ioctl_fionread(&*pipe)? {
            0 => self.pipe = None,
            waiting => drop(pipe.take(waiting).read_to_end(output)?),
        }
        Ok(())
    }

    /// Reaps orphans too: a test that checks whether a process is gone would still see a zombie.
    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if pid == self.pid {
                self.status = Some(ExitStatus::from_raw(status.as_raw()));
            }
        }
    }

    /// The program, if it is still running, and those of its descendants that are now orphans.
    fn survivors(&mut self) -> Vec<Pid> {
        self.reap();
        let mut survivors = family::children();
        survivors.retain(|pid| *pid != self.pid && !self.bystanders.contains(pid));
        survivors.extend(self.status.is_none().then_some(self.pid));
        survivors
    }

    /// Sends `signal` once to each survivor, as one generation after another is orphaned, and
    /// says whether all were gone within `limit`.
    fn outlast(&mut self, signal: Option<Signal>, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        let mut signalled = Vec::new();
        loop {
            let survivors = self.survivors();
            if survivors.is_empty() || Instant::now() >= deadline {
                return survivors.is_empty();
            }
            for pid in survivors {
                if let Some(signal) = signal
                    && !signalled.contains(&pid)
                    && rustix::process::kill_process(pid, signal).is_ok()
                {
                    signalled.push(pid);
                }
            }
            thread::sleep(TICK);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let stopped = (self.status.is_some() && self.outlast(None, LINGER))
            || self.outlast(Some(Signal::TERM), GRACE)
            || self.outlast(Some(Signal::KILL), GRACE);
        if !stopped {
            for pid in self.survivors() {
                output::warn(format_args!(
                    "could not stop process {pid}; end it yourself"
                ));
            }
        }
    }
}
