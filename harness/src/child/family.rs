//! A child process and all its descendants.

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
static MARKER_PREFIX: LazyLock<String> = LazyLock::new(|| format!("SESSION_TEST_OWNED_{}_", digest::random_name(12)));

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
        let process = spawned.map_err(|error| Error::io("start", command.get_program().as_ref(), &error))?;
        Ok(Self {
            id: process.id(),
            number,
            leader: Mutex::new(Leader { process, reaped: None, descendants: Vec::new() }),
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
        leader.reaped.or_else(|| sys::peek_status(&mut leader.process).ok()?)
    }

    /// Asks all of them to end, kills those that have not after `grace`, and reaps the leader.
    pub async fn stop(&self, grace: Duration) -> Result<(), String> {
        self.signal(Stop::Politely);
        alarm::within(Some(grace), self.until_gone(None)).await;
        // Again and again, since one may fork as it is killed.
        self.until_gone(Some(Stop::ByForce)).await;
        #[cfg(unix)]
        reaper::forget(self.number);
        let mut leader = self.leader.lock();
        leader.reaped = Some(leader.process.wait().map_err(|error| error.to_string())?);
        Ok(())
    }

    async fn until_gone(&self, meanwhile: Option<Stop>) {
        let mut backoff = Backoff::POLLING;
        loop {
            meanwhile.into_iter().for_each(|how| self.signal(how));
            // Where descendants cannot be listed, the leader's end has to stand for theirs.
            if self.status().is_some() && self.descendants().is_empty() {
                return;
            }
            alarm::sleep(backoff.pause()).await;
        }
    }

    fn signal(&self, how: Stop) {
        let strays: Vec<_> =
            self.descendants().into_iter().filter_map(|found| found.is_stray.then_some(found.pid)).collect();
        let mut leader = self.leader.lock();
        if leader.reaped.is_none() {
            sys::stop_group(&mut leader.process, &strays, how);
        }
    }

    fn descendants(&self) -> Vec<Descendant> {
        let mut leader = self.leader.lock();
        let found =
            leader.reaped.is_none().then(|| sys::descendants(self.id, &marker(self.number), &leader.descendants));
        leader.descendants = found.flatten().unwrap_or_default();
        leader.descendants.clone()
    }
}

fn marker(number: u64) -> String {
    format!("{}{number}", *MARKER_PREFIX)
}
