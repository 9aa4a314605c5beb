//! Finding descendants whose parents have died. Only Linux can; elsewhere they go to `init`.

pub use imp::{adopt_orphans, children};

#[cfg(target_os = "linux")]
mod imp {
    use std::{fs, io};

    use rustix::io::Errno;
    use rustix::process::{Pid, WaitId, WaitIdOptions, getpid, set_child_subreaper, waitid};

    pub fn adopt_orphans() -> io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    /// This process's children, adopted ones included. Their ids stay theirs until it reaps them.
    pub fn children() -> Vec<Pid> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if matches!(waitid(WaitId::All, peek), Err(Errno::CHILD)) {
            return Vec::new();
        }
        // `/proc/self/task/*/children` would be quicker, but many kernels are built without it.
        let this = Some(getpid());
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries
            .filter_map(|entry| parse_pid(entry.file_name().to_str()?))
            .filter(|&pid| parent(pid) == this)
            .collect()
    }

    fn parent(pid: Pid) -> Option<Pid> {
        // The line reads `pid (name) state parent …`, and the name may hold any byte.
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        parse_pid(stat.rsplit_once(')')?.1.split_whitespace().nth(1)?)
    }

    fn parse_pid(digits: &str) -> Option<Pid> {
        Pid::from_raw(digits.parse().ok()?)
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn children() -> Vec<rustix::process::Pid> {
        Vec::new()
    }
}
