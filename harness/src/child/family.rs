//! A child process and all its descendants.

use std::io;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

#[cfg(unix)]
use super::reaper;
use crate::alarm::{self, Backoff};
use crate::error::Error;
use crate::sys::{self, Descendant, Stop};
use crate::{digest, exit};

/// Each child gets a variable whose name starts so. It finds descendants that leave the group.
static MARKER_PREFIX: LazyLock<String> =
    LazyLock::new(|| format!("SESSION_TEST_OWNED_{}_", digest::random_name(12)));

#[derive(Debug)]
pub(crate) struct Family {
    pub id: u32,
    number: u64,
    leader: Mutex<Leader>,
}

#[derive(Debug)]
struct Leader {
    process: Child,
    /// Set once it is reaped. From then on its id may be another process's, and is never signalled.
    reaped: Option<ExitStatus>,
    /// Those seen last. One that is known only by its parent is thus not lost when that dies.
    descendants: Vec<Descendant>,
}

impl Family {
    pub fn spawn(command: &mut Command) -> Result<Self, Error> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        exit::guard_signals();
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        command.env(marker(number), "1");
        #[cfg(unix)]
        let spawned = reaper::spawn(command, &MARKER_PREFIX, number);
        #[cfg(not(unix))]
        let spawned = command.spawn();
        // Or the command's next child would count as this one's descendant.
        command.env_remove(marker(number));
        let process = spawned.map_err(|error| cannot_start(command, &error))?;
        Ok(Self {
            id: process.id(),
            number,
            leader: Mutex::new(Leader {
                process,
                reaped: None,
                descendants: Vec::new(),
            }),
        })
    }

    pub fn take_stdin(&self) -> Option<ChildStdin> {
        self.leader.lock().process.stdin.take()
    }

    pub fn take_output(&self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        let process = &mut self.leader.lock().process;
        (process.stdout.take(), process.stderr.take())
    }

    pub fn status(&self) -> Option<ExitStatus> {
        let mut leader = self.leader.lock();
        leader
            .reaped
            .or_else(|| sys::peek_status(&mut leader.process).ok()?)
    }

    /// Gives the leader alone `grace` to end, for one that stops its descendants in an order of its own.
    pub async fn dismiss_leader(&self, grace: Duration) {
        if self.leader_has_ended() {
            return;
        }
        // Some may be known only as its children, and so must be seen while it lives.
        self.descendants();
        sys::ask_to_end(&mut self.leader.lock().process);
        alarm::within(Some(grace), poll(|| self.leader_has_ended())).await;
    }

    /// Asks all of them to end, kills those that have not after `grace`, and reaps the leader.
    pub async fn stop(&self, grace: Duration) -> Result<(), String> {
        self.signal(Stop::Politely);
        alarm::within(Some(grace), poll(|| self.is_gone())).await;
        // Again and again, since one may fork as it is killed.
        poll(|| {
            self.signal(Stop::ByForce);
            self.is_gone()
        })
        .await;
        #[cfg(unix)]
        reaper::forget(self.number);
        let mut leader = self.leader.lock();
        let lost = |error| {
            format!(
                "{error}: something else has reaped it, such as a `waitpid(-1)` in this process"
            )
        };
        leader.reaped = Some(leader.process.wait().map_err(lost)?);
        Ok(())
    }

    /// Also if someone else has reaped it, and so has its status.
    fn leader_has_ended(&self) -> bool {
        let mut leader = self.leader.lock();
        leader.reaped.is_some() || !matches!(sys::peek_status(&mut leader.process), Ok(None))
    }

    /// Where descendants cannot be listed, the leader's end has to stand for theirs.
    fn is_gone(&self) -> bool {
        self.leader_has_ended() && self.descendants().is_empty()
    }

    fn signal(&self, how: Stop) {
        let strays: Vec<_> = self
            .descendants()
            .into_iter()
            .filter_map(|found| found.is_stray.then_some(found.pid))
            .collect();
        let mut leader = self.leader.lock();
        if leader.reaped.is_none() {
            sys::stop_group(&mut leader.process, &strays, how);
        }
    }

    fn descendants(&self) -> Vec<Descendant> {
        let mut leader = self.leader.lock();
        let found = leader
            .reaped
            .is_none()
            .then(|| sys::descendants(self.id, &marker(self.number), &leader.descendants));
        leader.descendants = found.flatten().unwrap_or_default();
        leader.descendants.clone()
    }
}

fn marker(number: u64) -> String {
    format!("{}{number}", *MARKER_PREFIX)
}

async fn poll(mut is_done: impl FnMut() -> bool) {
    let mut backoff = Backoff::POLLING;
    while !is_done() {
        alarm::sleep(backoff.pause()).await;
    }
}

/// The system's own error blames the program, whichever step before the exec has failed.
fn cannot_start(command: &Command, cause: &io::Error) -> Error {
    const EPERM: i32 = 1;
    let error = Error::io("start", command.get_program().as_ref(), cause);
    match command.get_current_dir().filter(|dir| !dir.exists()) {
        Some(dir) => Error::new(format_args!(
            "{error}; its working directory {} does not exist",
            dir.display()
        )),
        None if cfg!(unix) && cause.raw_os_error() == Some(EPERM) => Error::new(format_args!(
            "{error}; if its `pre_exec` calls `setsid`, which a group's leader cannot, run it through `setsid --wait`"
        )),
        None => error,
    }
}
