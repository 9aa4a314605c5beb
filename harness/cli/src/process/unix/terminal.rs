//! Lending the controlling terminal to another process group.

use std::ffi::c_int;
use std::fs::File;

use rustix::process::{Pid, getpgrp};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use signal_hook::consts::SIGTTOU;

/// While this exists, another group is in the terminal's foreground.
#[derive(Debug)]
pub struct TerminalLoan {
    terminal: File,
    /// What SIGTTOU did before the loan.
    disposition: usize,
}

impl TerminalLoan {
    /// Returns `None` unless this process is in the foreground of a terminal.
    pub fn to(group: Pid) -> Option<Self> {
        let terminal = File::open("/dev/tty").ok()?;
        if tcgetpgrp(&terminal) != Ok(getpgrp()) {
            return None;
        }
        tcsetpgrp(&terminal, group).ok()?;
        Some(Self {
            terminal,
            // From the background, taking the terminal back would stop this process otherwise.
            disposition: replace_sigttou_disposition(SIG_IGN),
        })
    }
}

impl Drop for TerminalLoan {
    fn drop(&mut self) {
        // It fails only if the terminal has gone.
        let _ = tcsetpgrp(&self.terminal, getpgrp());
        replace_sigttou_disposition(self.disposition);
    }
}

const SIG_IGN: usize = 1;

#[expect(
    unsafe_code,
    reason = "neither rustix nor signal-hook can ignore a signal"
)]
fn replace_sigttou_disposition(disposition: usize) -> usize {
    unsafe extern "C" {
        fn signal(signal: c_int, disposition: usize) -> usize;
    }
    // SAFETY: the disposition is `SIG_IGN`, or one that this function returned.
    unsafe { signal(SIGTTOU, disposition) }
}
