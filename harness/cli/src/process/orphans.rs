//! Adopting and finding the descendants whose parents have died.
//!
//! Only Linux can adopt them. Elsewhere they go to `init`, and these functions do nothing.

pub use imp::{children, start_adopting};
#[cfg(target_os = "linux")]
pub use imp::{parent_of, parse_pid};

#[cfg(target_os = "linux")]
mod imp {
    use std::{fs, io};

    use rustix::io::Errno;
    use rustix::process::{Pid, WaitId, WaitIdOptions, getpid, set_child_subreaper, waitid};

    pub fn start_adopting() -> io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    /// Returns this process's children, adopted ones included.
    ///
    /// The ids are safe to signal, because none can be reused until this process reaps the child.
    pub fn children() -> Vec<Pid> {
        if !has_children() {
            return Vec::new();
        }
        // `/proc/self/task/*/children` would be quicker, but many kernels are built without it.
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        let this_process = getpid();
        let mut children = Vec::new();
        for entry in entries.flatten() {
            if let Some(pid) = entry.file_name().to_str().and_then(parse_pid)
                && parent_of(pid) == Some(this_process)
            {
                children.push(pid);
            }
        }
        children
    }

    /// Returns whether there is any child, without reaping one or scanning `/proc`.
    fn has_children() -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::All, peek), Err(Errno::CHILD))
    }

    pub fn parent_of(pid: Pid) -> Option<Pid> {
        // The line reads `pid (name) state parent …`, and the name may hold any byte.
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (_, after_name) = stat.rsplit_once(')')?;
        let parent = after_name.split_whitespace().nth(1)?;
        parse_pid(parent)
    }

    pub fn parse_pid(digits: &str) -> Option<Pid> {
        Pid::from_raw(digits.parse().ok()?)
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    pub fn start_adopting() -> std::io::Result<()> {
        Ok(())
    }

    pub fn children() -> Vec<rustix::process::Pid> {
        Vec::new()
    }
}
