//! A small process that kills this one's children if this one dies, even by SIGKILL.
//!
//! The kernel's parent-death signal cannot do that: it fires when the spawning *thread* ends, and
//! it reaches no grandchild.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};

use parking_lot::Mutex;

use crate::exit::{self, Phase};
use crate::sys;

const SCRIPT: &str = include_str!("reaper.sh");

static REAPER: Mutex<Option<(Child, ChildStdin)>> = Mutex::new(None);

/// Spawns the leader of a group that the reaper knows by `number`.
pub(super) fn spawn(command: &mut Command, marker_prefix: &str, number: u64) -> io::Result<Child> {
    let mut reaper = REAPER.lock();
    let (_, input) = match &mut *reaper {
        Some(reaper) => reaper,
        none => none.insert(start(marker_prefix)?),
    };
    input.write_all(b"\n").map_err(|_| {
        io::Error::other("the process that guards this run's children has been killed")
    })?;
    let spawned = sys::spawn_group(command, number, input.as_fd());
    drop(reaper);
    spawned.inspect_err(|_| forget(number))
}

/// Call this before the leader is reaped, after which its group's id can be anyone's.
pub(super) fn forget(number: u64) {
    if let Some((_, input)) = &mut *REAPER.lock() {
        let _ = input.write_all(format!("- {number}\n").as_bytes());
    }
}

fn start(marker_prefix: &str) -> io::Result<(Child, ChildStdin)> {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SCRIPT, marker_prefix])
        .env_clear()
        .current_dir("/");
    // In a group of its own, it outlives a signal to ours.
    let mut child = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    exit::at_exit(Phase::Process, || {
        if let Some((mut child, mut input)) = REAPER.lock().take() {
            // Said in so many words: the end of its input could be put off by another test's fork.
            let _ = input.write_all(b"end\n").and_then(|()| child.wait());
        }
        Ok(())
    });
    Ok((child, input))
}
