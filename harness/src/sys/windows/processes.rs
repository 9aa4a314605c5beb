//! Other processes: this one's ancestors, and one that is to outlive it.

use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use windows_sys::Win32::Foundation::{
    FILETIME, HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
    TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, GetProcessTimes, OpenProcess, OpenThread,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, ResumeThread, THREAD_SUSPEND_RESUME,
    WaitForSingleObject,
};

use super::check::{check, own};
use crate::sys::types::Watched;

/// If one of `programs` has started this process, returns a name that no other process has.
pub(crate) fn parent_among(programs: &[&str]) -> Option<String> {
    let (parent, file) = ancestors().into_iter().next()?;
    let program = file.strip_suffix(".exe")?;
    programs
        .contains(&program)
        .then(|| format!("process {} born {}", parent.id, parent.start_time))
}

impl Watched {
    /// Returns the nearest ancestor whose name has `program` in it, or else the parent. Nothing adopts
    /// an orphan here.
    pub fn runner(_variable: &str, _value: &str, program: &str) -> Option<Self> {
        let ancestors = ancestors();
        let named = ancestors.iter().find(|(_, file)| file.contains(program));
        Some(named.or(ancestors.first())?.0)
    }

    pub fn is_alive(&self) -> bool {
        Self::living(self.id).is_some_and(|process| process.start_time == self.start_time)
    }

    fn living(id: u32) -> Option<Self> {
        let mut times = [FILETIME::default(); 4];
        let [created, exited, kernel, user] = &mut times;
        // SAFETY: the handle is open, and the times outlive the call.
        unsafe {
            let process = own(OpenProcess(
                PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE,
                0,
                id,
            ))
            .ok()?;
            if WaitForSingleObject(process.as_raw_handle(), 0) != WAIT_TIMEOUT {
                return None;
            }
            check(GetProcessTimes(
                process.as_raw_handle(),
                created,
                exited,
                kernel,
                user,
            ))
            .ok()?;
        }
        let start_time = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
        Some(Self { id, start_time })
    }
}

/// Returns the living ones with the names of their files, nearest first.
fn ancestors() -> Vec<(Watched, String)> {
    let all = all_processes().unwrap_or_default();
    let entry_of = |id| all.iter().find(|entry| entry.th32ProcessID == id);
    let mut ancestors: Vec<(Watched, String)> = Vec::new();
    let mut next = Watched::living(std::process::id());
    // A dead parent's id may have gone to a younger process.
    while let Some(child) = next
        && let Some(entry) = entry_of(child.id)
        && let Some(parent) = Watched::living(entry.th32ParentProcessID)
        && let Some(parents_entry) = entry_of(parent.id)
        && parent.start_time < child.start_time
    {
        let file = parents_entry.szExeFile.split(|unit| *unit == 0).next();
        ancestors.push((parent, String::from_utf16_lossy(file.unwrap_or_default())));
        next = Some(parent);
    }
    ancestors
}

fn all_processes() -> io::Result<Vec<PROCESSENTRY32W>> {
    let snapshot = snapshot(TH32CS_SNAPPROCESS)?;
    let mut entry = PROCESSENTRY32W {
        dwSize: size_of::<PROCESSENTRY32W>() as u32,
        ..Default::default()
    };
    let mut all = Vec::new();
    // SAFETY: the handle is open, and the entry says how large it is.
    unsafe {
        let mut has_entry = Process32FirstW(snapshot.as_raw_handle(), &raw mut entry);
        while has_entry != 0 {
            all.push(entry);
            has_entry = Process32NextW(snapshot.as_raw_handle(), &raw mut entry);
        }
    }
    Ok(all)
}

/// Lets a child run that was created suspended. std does not give out the handle of its thread.
pub(super) fn resume(child: &Child) -> io::Result<()> {
    let snapshot = snapshot(TH32CS_SNAPTHREAD)?;
    let mut entry = THREADENTRY32 {
        dwSize: size_of::<THREADENTRY32>() as u32,
        ..Default::default()
    };
    // SAFETY: the handles are open, and the entry says how large it is.
    unsafe {
        check(Thread32First(snapshot.as_raw_handle(), &raw mut entry))?;
        while entry.th32OwnerProcessID != child.id() {
            check(Thread32Next(snapshot.as_raw_handle(), &raw mut entry))?;
        }
        let thread = own(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        if ResumeThread(thread.as_raw_handle()) == u32::MAX {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

fn snapshot(of: u32) -> io::Result<OwnedHandle> {
    // SAFETY: it takes only numbers.
    unsafe { own(CreateToolhelp32Snapshot(of, 0)) }
}

/// Starts a process outside this one's console and, where that is allowed, outside its job.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // It would inherit these beside its own streams, and keep them open. std gives copies to a child
    // that is to have them.
    for stream in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: it fails for a handle that is not open.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
    match command
        .creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB)
        .spawn()
    {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            command.creation_flags(CREATE_NO_WINDOW).spawn()
        }
        spawned => spawned,
    }
}

pub(crate) fn open_terminal()
-> io::Result<(io::PipeReader, std::process::ChildStdin, io::PipeWriter)> {
    let cause = "`pty()` needs Unix; leave it out on Windows, or put the test under `cfg(unix)`";
    Err(io::Error::new(io::ErrorKind::Unsupported, cause))
}
