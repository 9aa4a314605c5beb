//! Spawns of commands that have a `pre_exec`.

use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::{fs, io};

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
///
/// It has none of the descriptors that this one has inherited, such as a wrapper's lock.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let inherited = open_descriptors();
    let detach = move || {
        for descriptor in &inherited {
            // SAFETY: it takes only numbers, and fails for one that has been closed.
            unsafe { libc::fcntl(*descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(detach) };
    spawn_by_fork(command)
}

/// Returns all but the standard streams.
fn open_descriptors() -> Vec<RawFd> {
    let mut descriptors = Vec::new();
    for entry in fs::read_dir("/dev/fd").into_iter().flatten().flatten() {
        if let Ok(descriptor @ 3..) = entry.file_name().to_string_lossy().parse() {
            descriptors.push(descriptor);
        }
    }
    descriptors
}
