//! The process group in which a test binary runs.
//!
//! Its leader is a shell that does nothing but wait for this process to die, and then kills the
//! group. So a signal that ends this process outright, such as SIGKILL or SIGHUP, still ends the
//! tests. The leader also keeps the group's id from being given out again, until it is reaped.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};

use rustix::process::{Pid, Signal};

/// SIGTTIN and SIGTTOU do stop the leader, which shows that a member wants the terminal.
const LEADER_SCRIPT: &str = "trap '' HUP INT QUIT TERM TSTP; read line; kill -s KILL 0";

/// A process group. Dropping it stops its leader, and none of its other members.
#[derive(Debug)]
pub struct Group {
    leader: process::Child,
    is_leader_reaped: bool,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", LEADER_SCRIPT])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self {
            leader,
            is_leader_reaped: false,
        })
    }

    /// Returns the id of the group and of its leader, or `None` if it may be someone else's by now.
    pub fn id(&self) -> Option<Pid> {
        if self.is_leader_reaped {
            return None;
        }
        Some(Pid::from_child(&self.leader))
    }

    pub fn note_leader_reaped(&mut self) {
        self.is_leader_reaped = true;
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(id) = self.id() {
            // It fails only if no member is left to signal.
            let _ = rustix::process::kill_process_group(id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_leader_reaped && self.leader.kill().is_ok() {
            let _ = self.leader.wait();
        }
    }
}
