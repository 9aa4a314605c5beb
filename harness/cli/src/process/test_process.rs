//! Finding the process that runs the tests, behind any runner, so as to signal it alone.
//!
//! A signal to the runner may never reach the binary, as with a shell script. A signal to both may
//! reach it twice, as with `timeout`. Only Linux can look behind a runner.

use std::path::Path;

pub use imp::TestProcess;

/// What tells the process that runs the tests from the others.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Identity<'a> {
    pub executable: &'a Path,
    /// An argument that only the binary and its runners were given.
    pub unique_argument: &'a Path,
}

#[cfg(target_os = "linux")]
mod imp {
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::{fs, io};

    use rustix::process::{Pid, PidfdFlags, Signal, getpid, pidfd_open, pidfd_send_signal};

    use session_test::__private::Keeper;

    use super::Identity;

    #[derive(Debug)]
    pub struct TestProcess {
        pid: Pid,
        /// Another process may reap this one, so only a descriptor is safe to signal.
        handle: OwnedFd,
    }

    impl TestProcess {
        /// Returns the descendant that runs the executable, as opposed to a fork of it. If there is
        /// none, returns the innermost runner, which may be an emulator.
        pub fn find(identity: Identity<'_>) -> Option<Self> {
            let mut candidates = descendants_with_argument(identity);
            let index = candidates
                .iter()
                .position(|process| process.runs_executable(identity));
            match index {
                Some(index) => Some(candidates.swap_remove(index)),
                None => candidates.pop(),
            }
        }

        /// Sends `signal`, or SIGTERM if the process ignores that. A shell's background commands
        /// ignore SIGINT.
        pub fn interrupt(&self, signal: session_test::Signal) -> io::Result<()> {
            let is_ctrl_c = signal == session_test::Signal::Interrupt;
            let signal = if is_ctrl_c && self.ignores(Signal::INT) != Some(true) {
                Signal::INT
            } else {
                Signal::TERM
            };
            Ok(pidfd_send_signal(&self.handle, signal)?)
        }

        fn runs_executable(&self, identity: Identity<'_>) -> bool {
            let running = fs::read_link(format!("/proc/{}/exe", self.pid));
            match (running, identity.executable.canonicalize()) {
                (Ok(running), Ok(executable)) => running == executable,
                _ => false,
            }
        }

        fn ignores(&self, signal: Signal) -> Option<bool> {
            let status = fs::read(format!("/proc/{}/status", self.pid)).ok()?;
            let status = String::from_utf8_lossy(&status);
            let mask = status
                .lines()
                .find_map(|line| line.strip_prefix("SigIgn:"))?;
            let mask = u128::from_str_radix(mask.trim(), 16).ok()?;
            Some(mask & (1 << (signal.as_raw() - 1)) != 0)
        }
    }

    /// Returns the descendants that have the unique argument, with parents before their children.
    fn descendants_with_argument(identity: Identity<'_>) -> Vec<TestProcess> {
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for entry in entries.flatten() {
            // The descriptor is opened before the checks. If the id is given out again meanwhile,
            // the descriptor still means the dead process, and a signal reaches nobody.
            if let Some(pid) = entry.file_name().to_str().and_then(parse_pid)
                && let Ok(handle) = pidfd_open(pid, PidfdFlags::empty())
                && let Some(depth) = depth_below_this_process(pid)
                && has_argument(pid, identity)
                && !Keeper::is_one(pid.as_raw_pid().cast_unsigned())
            {
                found.push((depth, TestProcess { pid, handle }));
            }
        }
        found.sort_by_key(|(depth, _)| *depth);
        found.into_iter().map(|(_, process)| process).collect()
    }

    /// Returns 1 for a child, 2 for a grandchild and so on, or `None` if `pid` is no descendant.
    fn depth_below_this_process(pid: Pid) -> Option<usize> {
        let mut depth = 1;
        let mut ancestor = parent_of(pid)?;
        while ancestor != getpid() {
            depth += 1;
            ancestor = parent_of(ancestor)?;
        }
        Some(depth)
    }

    fn parent_of(pid: Pid) -> Option<Pid> {
        // The line reads `pid (name) state parent …`, and the name may hold any byte.
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (_, after_name) = stat.rsplit_once(')')?;
        parse_pid(after_name.split_whitespace().nth(1)?)
    }

    fn parse_pid(digits: &str) -> Option<Pid> {
        Pid::from_raw(digits.parse().ok()?)
    }

    fn has_argument(pid: Pid, identity: Identity<'_>) -> bool {
        let wanted = identity.unique_argument.as_os_str().as_bytes();
        let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        // A runner may have joined the arguments into one.
        arguments.windows(wanted.len()).any(|part| part == wanted)
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    #[derive(Debug)]
    pub enum TestProcess {}

    impl TestProcess {
        pub fn find(_identity: super::Identity<'_>) -> Option<Self> {
            None
        }

        pub fn interrupt(&self, _signal: session_test::Signal) -> std::io::Result<()> {
            match *self {}
        }
    }
}
