//! Spawns of commands that have a `pre_exec`.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use parking_lot::Mutex;

/// std waits for such a child's `exec` on a pipe. Outside Linux another fork can inherit that pipe
/// before it is marked close-on-exec, and the wait would then last as long as that fork's program.
pub(super) fn spawn_by_fork(command: &mut Command) -> io::Result<Child> {
    static TURN: Mutex<()> = Mutex::new(());

    if cfg!(target_os = "linux") {
        return command.spawn();
    }
    let _turn = TURN.lock();
    command.spawn()
}

/// Starts a process that is beyond the reach of signals for this process's group or terminal.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let start_session = || Ok(rustix::process::setsid().map(drop)?);
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(start_session) };
    spawn_by_fork(command)
}
