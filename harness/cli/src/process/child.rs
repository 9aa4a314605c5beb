//! Running one program: reading its output, reaping it, and stopping whatever it leaves behind.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::interrupt::{self, SecondCtrlC};
use super::job::{self, Job};
use super::orphans;
use super::test_process::{Identity, TestProcess};
use crate::error::{Context, Result};
use crate::output;

/// The longest that [`Child::poll`] blocks, and the pause between checks for survivors.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Time for the descendants of a process that has exited to notice, and to clean up after it.
const CLEANUP_WAIT: Duration = Duration::from_millis(100);
/// Time between SIGTERM and SIGKILL, and again between SIGKILL and giving up.
const SIGNAL_WAIT: Duration = Duration::from_secs(2);

/// Which of a child's output streams are read. A stream that is not read is inherited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piped {
    Stdout,
    Stderr,
    Both,
}

/// The status of a program that has run to its end, and what it wrote to the piped streams.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub output: Vec<u8>,
}

/// A running program. Dropping it stops the program and its descendants.
///
/// Only one may exist at a time, because each reaps every child of this process.
#[derive(Debug)]
pub struct Child {
    pid: Pid,
    /// `None` until the program has been reaped.
    status: Option<ExitStatus>,
    /// `None` once every writer has closed the pipe.
    pipe: Option<PipeReader>,
    /// Children of this process that must be left running, such as a compiler cache's server.
    spared: Vec<Pid>,
    /// `None` if the program is in this process's own group.
    job: Option<Job>,
    second_ctrl_c: SecondCtrlC,
}

impl Child {
    /// Starts a program in this process's group, where the terminal's signals reach it directly.
    pub fn spawn(command: Command, piped: Piped) -> io::Result<Self> {
        // The children that exist already cannot be this program's descendants.
        let spared = orphans::children();
        Self::start(command, piped, spared, None)
    }

    /// Starts a program in a group of its own, where only [`Self::interrupt`] interrupts it.
    pub fn spawn_in_own_group(mut command: Command, piped: Piped) -> io::Result<Self> {
        let spared = orphans::children();
        let job = Job::new()?;
        command.process_group(Pid::as_raw(job.group_id()));
        Self::start(command, piped, spared, Some(job))
    }

    fn start(
        mut command: Command,
        piped: Piped,
        spared: Vec<Pid>,
        job: Option<Job>,
    ) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null());
        match piped {
            Piped::Stdout => command.stdout(writer),
            Piped::Stderr => command.stderr(writer),
            Piped::Both => command.stdout(writer.try_clone()?).stderr(writer),
        };
        let pid = Pid::from_child(&command.spawn()?);
        Ok(Self {
            pid,
            status: None,
            pipe: Some(reader),
            spared,
            job,
            second_ctrl_c: SecondCtrlC::default(),
        })
    }

    /// Waits briefly, and appends any new output to `output`. Returns the exit status, or `None`
    /// if the program is still running.
    ///
    /// This never waits for the end of the output, because a descendant may hold the pipe open.
    pub fn poll(&mut self, output: &mut Vec<u8>) -> Result<Option<ExitStatus>> {
        self.read_available(POLL_INTERVAL, output)
            .context("read a child's output")?;
        self.reap();
        if self.status.is_some() {
            // The program may have written more between the first read and its exit.
            self.read_available(Duration::ZERO, output)
                .context("read a child's output")?;
        }
        job::suspend_if_asked(self.job.as_ref());
        Ok(self.status)
    }

    /// Sends `signal` to the process that runs the tests, and to no other.
    pub fn interrupt(&self, identity: Identity<'_>, signal: Signal) {
        if self.status.is_some() {
            return;
        }
        if let Some(process) = TestProcess::find(identity)
            && process.interrupt(signal).is_ok()
        {
            return;
        }
        // The program has not been reaped, so the id is still its own. If it may not be signalled,
        // the drop says so.
        let _ = rustix::process::kill_process(self.pid, signal);
    }

    /// Returns whether the program, or the test binary behind it, is still there.
    pub fn is_running(&self, identity: Identity<'_>) -> bool {
        self.status.is_none() || TestProcess::find(identity).is_some()
    }

    /// Returns whether the user has pressed Ctrl-C after an interruption, and so wants no waiting.
    pub fn has_second_ctrl_c(&mut self) -> bool {
        self.second_ctrl_c.poll()
    }

    /// Waits for the program to exit, and leaves running any server that it started for later use.
    pub fn finish(mut self) -> Result<Finished> {
        let mut output = Vec::new();
        loop {
            let status = self.poll(&mut output)?;
            // This check comes after the poll. Ctrl-C reaches the program too, and its death must
            // not be reported as a failure.
            interrupt::check()?;
            if let Some(status) = status {
                self.spared = orphans::children();
                return Ok(Finished { status, output });
            }
        }
    }

    /// Reads all that the pipe holds, after waiting at most `timeout` for it to hold anything.
    fn read_available(&mut self, timeout: Duration, output: &mut Vec<u8>) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            // The sleep is short because a process closes its descriptors just before it can be
            // reaped.
            thread::sleep(timeout / 20);
            return Ok(());
        };
        if !wait_until_readable(pipe, timeout)? {
            return Ok(());
        }
        let available = rustix::io::ioctl_fionread(&*pipe)?;
        if available == 0 {
            // A pipe that is readable and empty has no writers left.
            self.pipe = None;
        } else {
            pipe.take(available).read_to_end(output)?;
        }
        Ok(())
    }

    /// Reaps every child that has exited, and records the program's status if it is among them.
    ///
    /// Orphans are reaped too, or a test that checks whether a process is gone would see a zombie.
    fn reap(&mut self) {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
        while let Ok(Some((pid, status))) = rustix::process::wait(options) {
            // Once the program has been reaped, an orphan may have its id.
            let is_program = pid == self.pid && self.status.is_none();
            if is_program && !status.stopped() {
                self.status = Some(ExitStatus::from_raw(status.as_raw()));
            }
            if let Some(job) = &mut self.job {
                if is_program {
                    job.on_program_changed(status);
                } else {
                    job.on_other_child_changed(pid, status);
                }
            }
        }
    }

    /// Returns the program's orphaned descendants, and the program itself if it is still running.
    fn survivors(&mut self) -> Vec<Pid> {
        self.reap();
        let mut survivors = orphans::children();
        survivors.retain(|pid| *pid != self.pid && !self.spared.contains(pid));
        // The program is added separately because only Linux can list children.
        if self.status.is_none() {
            survivors.push(self.pid);
        }
        survivors
    }

    /// Waits at most `timeout` for every survivor to exit, and returns whether they all did.
    ///
    /// Each survivor gets `signal` once, if there is one. The survivors are listed afresh in each
    /// round, because the death of one orphans its children. A second Ctrl-C ends any wait but
    /// the one after SIGKILL.
    fn wait_for_survivors(&mut self, signal: Option<Signal>, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        let mut signalled = Vec::new();
        loop {
            let survivors = self.survivors();
            if survivors.is_empty() {
                return true;
            }
            if Instant::now() >= deadline {
                return false;
            }
            if signal != Some(Signal::KILL) && self.has_second_ctrl_c() {
                return false;
            }
            if let Some(signal) = signal {
                signal_once(&survivors, signal, &mut signalled);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // The group's leader goes first, or it would count as a survivor.
        self.job = None;
        let has_exited = self.status.is_some();
        if has_exited && self.wait_for_survivors(None, CLEANUP_WAIT) {
            return;
        }
        for signal in [Signal::TERM, Signal::KILL] {
            if self.wait_for_survivors(Some(signal), SIGNAL_WAIT) {
                return;
            }
        }
        for pid in self.survivors() {
            output::warn(format!("could not stop process {pid}; end it yourself"));
        }
    }
}

/// Returns whether the pipe became readable before `timeout` passed or a signal arrived.
fn wait_until_readable(pipe: &PipeReader, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    let mut watched = [PollFd::new(pipe, PollFlags::IN)];
    match rustix::event::poll(&mut watched, Some(&timeout)) {
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Sends `signal` to those of `pids` that are not yet in `signalled`, and adds them to it.
fn signal_once(pids: &[Pid], signal: Signal, signalled: &mut Vec<Pid>) {
    for &pid in pids {
        if signalled.contains(&pid) {
            continue;
        }
        let sent = rustix::process::kill_process(pid, signal);
        if sent.is_ok() {
            signalled.push(pid);
        }
    }
}
