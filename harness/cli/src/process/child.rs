//! Running one program: reading its output, reaping it, and stopping whatever it leaves behind.

use std::io::{self, PipeReader, Read};
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use session_test::__private::{Event, Keeper, Placement, Request};
use session_test::Signal::{self, Kill, Terminate};

use super::interrupt::{self, SecondCtrlC};
use super::platform::job::{self, Job};
use super::platform::readiness;
use super::test_process::{Identity, TestProcess};
use crate::error::{Context, Result};
use crate::output;

/// The longest that [`Child::poll`] blocks.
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
#[derive(Debug)]
pub struct Child {
    keeper: Keeper,
    /// `None` once it has exited, which it does after the last descendant.
    keeper_process: Option<process::Child>,
    /// `None` until the program has ended.
    status: Option<ExitStatus>,
    /// `None` once every writer has closed the pipe.
    pipe: Option<PipeReader>,
    /// `None` if the program is in this process's own group.
    job: Option<Job>,
    second_ctrl_c: SecondCtrlC,
}

impl Child {
    /// Starts a program in this process's group, where the terminal's signals reach it directly.
    pub fn spawn(command: Command, piped: Piped) -> io::Result<Self> {
        Self::start(command, piped, Placement::Inherited)
    }

    /// Starts a program in a group of its own, where only [`Self::interrupt`] interrupts it.
    pub fn spawn_in_own_group(command: Command, piped: Piped) -> io::Result<Self> {
        let mut child = Self::start(command, piped, Placement::OwnGroup)?;
        child.job = Some(Job::default());
        Ok(child)
    }

    fn start(mut command: Command, piped: Piped, placement: Placement) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null());
        match piped {
            Piped::Stdout => command.stdout(writer),
            Piped::Stderr => command.stderr(writer),
            Piped::Both => command.stdout(writer.try_clone()?).stderr(writer),
        };
        let (keeper, keeper_process) = Keeper::spawn(&mut command, placement, Terminate)?;
        Ok(Self {
            keeper,
            keeper_process: Some(keeper_process),
            status: None,
            pipe: Some(reader),
            job: None,
            second_ctrl_c: SecondCtrlC::default(),
        })
    }

    /// Waits briefly, and appends any new output to `output`. Returns the exit status, or `None`
    /// if the program is still running.
    ///
    /// This never waits for the end of the output, because a descendant may hold the pipe open.
    pub fn poll(&mut self, output: &mut Vec<u8>) -> Result<Option<ExitStatus>> {
        let keeper = self.keeper_process.as_ref().map(|_| &self.keeper);
        readiness::wait_for_either(self.pipe.as_ref(), keeper, POLL_INTERVAL);

        // The events come first, so that all that the program wrote before its exit is read.
        self.follow_keeper(Duration::ZERO);
        self.read_available(output)
            .context("read a child's output")?;
        job::suspend_if_asked(self.job.as_ref().map(|_| &self.keeper));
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
        // If the program may not be signalled, the drop says so.

        self.keeper.ask(Request::Signal(signal));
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
                self.keeper.ask(Request::Release);
                return Ok(Finished { status, output });
            }
        }
    }

    /// Reads all that the pipe holds.
    fn read_available(&mut self, output: &mut Vec<u8>) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        match readiness::available(pipe)? {
            Some(bytes) => _ = pipe.take(bytes).read_to_end(output)?,
            None => self.pipe = None,
        }
        Ok(())
    }

    /// Acts on the keeper's events, until there has been none for `timeout`.
    fn follow_keeper(&mut self, timeout: Duration) {
        while let Some(process) = &mut self.keeper_process
            && readiness::has_event(&self.keeper, timeout)
        {
            if let Some(event) = self.keeper.next_event() {
                self.act_on(event);
                continue;
            }
            // If the keeper was killed, the program has died in the same way.
            let status = process.wait().unwrap_or_default();
            self.status.get_or_insert(status);
            self.keeper_process = None;
        }
    }

    fn act_on(&mut self, event: Event) {
        match event {
            Event::Exited(status) => {
                self.status = Some(status);
                if let Some(job) = &mut self.job {
                    job.on_exit(status);
                }
            }
            Event::Suspended(signal) => {
                if let Some(job) = &mut self.job {
                    job.on_suspension(&self.keeper, signal);
                }
            }
            Event::Unstoppable(id) => {
                output::warn(format!("could not stop process {id}; end it yourself"));
            }
            Event::Signalled(_) | Event::NotSignalled(_) | Event::Stopping | Event::Done => {}
        }
    }

    /// Waits for the program and its descendants to end, and returns whether they have.
    fn wait_for_all(&mut self, timeout: Duration, heeds_ctrl_c: bool) -> bool {
        let deadline = Instant::now() + timeout;
        loop {
            self.follow_keeper(POLL_INTERVAL);
            if self.keeper_process.is_none() {
                return true;
            }
            if Instant::now() >= deadline || (heeds_ctrl_c && self.has_second_ctrl_c()) {
                return false;
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let runs_tests = self.job.take().is_some();
        let has_exited = self.status.is_some();
        if has_exited && self.wait_for_all(CLEANUP_WAIT, true) {
            return;
        }
        if has_exited
            && runs_tests
            && let Some(names) = self.keeper.describe_descendants()
        {
            output::warn(format!(
                "stopping what the tests have left running: {names}"
            ));
        }
        self.keeper.ask(Request::Stop(Terminate));
        if self.wait_for_all(SIGNAL_WAIT, true) {
            return;
        }
        self.keeper.ask(Request::Stop(Kill));
        if !self.wait_for_all(SIGNAL_WAIT, false) {
            let id = self.keeper.child_id();
            output::warn(format!(
                "process {id}, or one that it started, survives SIGKILL"
            ));
        }
    }
}
