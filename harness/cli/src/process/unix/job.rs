//! Job control for a test binary, which the terminal cannot reach in its own process group.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use rustix::process::{Pid, Signal, kill_current_process_group};
use session_test::__private::{Keeper, Request};
use session_test::Signal::{Continue, Suspend};
use signal_hook::consts::{SIGINT, SIGTSTP, SIGTTIN, SIGTTOU};

use super::terminal::TerminalLoan;
use crate::process::interrupt;

static HAS_CTRL_Z: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch_ctrl_z() -> io::Result<()> {
    signal_hook::flag::register(SIGTSTP, Arc::clone(&HAS_CTRL_Z))?;
    Ok(())
}

/// If Ctrl-Z has been pressed, suspends the keeper's group and this process. Returns once both have
/// resumed.
pub fn suspend_if_asked(job: Option<&Keeper>) {
    if !HAS_CTRL_Z.swap(false, Ordering::SeqCst) {
        return;
    }
    if let Some(keeper) = job {
        keeper.ask(Request::SignalGroup(Suspend));
    }
    // It fails only for a signal that it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
    if let Some(keeper) = job {
        keeper.ask(Request::SignalGroup(Continue));
    }
}

/// A process group that is treated as if it were part of this process's own.
///
/// While it has the terminal, what happens to its program is the only sign of Ctrl-C and Ctrl-Z.
#[derive(Debug, Default)]
pub struct Job {
    terminal: Option<TerminalLoan>,
}

impl Job {
    pub fn on_exit(&mut self, status: ExitStatus) {
        if self.terminal.is_some() && status.signal() == Some(SIGINT) {
            interrupt::record_ctrl_c();
        }
    }

    pub fn on_suspension(&mut self, keeper: &Keeper, signal: i32) {
        match signal {
            SIGTTIN => self.lend_terminal(keeper, Signal::TTIN),
            SIGTTOU => self.lend_terminal(keeper, Signal::TTOU),
            SIGTSTP if self.terminal.is_some() => {
                self.terminal = None;
                // The shell watches this process's group, so that must stop too.
                let _ = kill_current_process_group(Signal::TSTP);
            }
            _ => {}
        }
    }

    /// Resumes a job that `signal` stopped for using the terminal, as `sudo` does for a password.
    fn lend_terminal(&mut self, keeper: &Keeper, signal: Signal) {
        self.terminal = None;
        self.terminal = Pid::from_raw(keeper.child_id().cast_signed()).and_then(TerminalLoan::to);
        if self.terminal.is_none() {
            // This process is in the background too, so it stops until the shell resumes it.
            let _ = kill_current_process_group(signal);
        }
        keeper.ask(Request::SignalGroup(Continue));
    }
}
