//! Job control for a test binary, which the terminal cannot reach in its own process group.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use rustix::process::{Pid, Signal, WaitStatus, kill_current_process_group};
use signal_hook::consts::{SIGINT, SIGTSTP, SIGTTIN, SIGTTOU};

use super::group::Group;
use super::interrupt;
use super::terminal::TerminalLoan;

static HAS_CTRL_Z: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch_ctrl_z() -> io::Result<()> {
    signal_hook::flag::register(SIGTSTP, Arc::clone(&HAS_CTRL_Z))?;
    Ok(())
}

/// If Ctrl-Z has been pressed, suspends `job` and this process. Returns once both have resumed.
pub fn suspend_if_asked(job: Option<&Job>) {
    if !HAS_CTRL_Z.swap(false, Ordering::SeqCst) {
        return;
    }
    if let Some(job) = job {
        job.group.signal(Signal::TSTP);
    }
    // It fails only for a signal that it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
    if let Some(job) = job {
        job.group.signal(Signal::CONT);
    }
}

/// A process group that is treated as if it were part of this process's own.
#[derive(Debug)]
pub struct Job {
    terminal: Option<TerminalLoan>,
    group: Group,
}

impl Job {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            terminal: None,
            group: Group::new()?,
        })
    }

    pub fn group_id(&self) -> Option<Pid> {
        self.group.id()
    }

    /// Reacts to the job's program having stopped or ended.
    ///
    /// While the job has the terminal, that is the only sign of Ctrl-C and Ctrl-Z.
    pub fn on_program_changed(&mut self, status: WaitStatus) {
        if self.terminal.is_none() {
            return;
        }
        if status.terminating_signal() == Some(SIGINT) {
            interrupt::record_ctrl_c();
        }
        if status.stopping_signal() == Some(SIGTSTP) {
            self.terminal = None;
            // The shell watches this process's group, so that must stop too.
            let _ = kill_current_process_group(Signal::TSTP);
        }
    }

    /// Reacts to any other child having stopped or been reaped. It may be the group's leader.
    pub fn on_other_child_changed(&mut self, pid: Pid, status: WaitStatus) {
        if self.group.id() != Some(pid) {
            return;
        }
        match status.stopping_signal() {
            Some(SIGTTIN) => self.lend_terminal(Signal::TTIN),
            Some(SIGTTOU) => self.lend_terminal(Signal::TTOU),
            Some(_) => {}
            None => self.group.note_leader_reaped(),
        }
    }

    /// Resumes a job that `signal` stopped for using the terminal, as `sudo` does for a password.
    fn lend_terminal(&mut self, signal: Signal) {
        self.terminal = None;
        self.terminal = self.group.id().and_then(TerminalLoan::to);
        if self.terminal.is_none() {
            // This process is in the background too, so it stops until the shell resumes it.
            let _ = kill_current_process_group(signal);
        }
        self.group.signal(Signal::CONT);
    }
}
