//! A job object in the role that a keeper process has on Unix.
//!
//! The child is put in the job before it runs, and so are all its descendants. The system kills them
//! when the job's last handle closes, which it does however this process ends.

use std::collections::VecDeque;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_PROCESS_ID_LIST, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, GetExitCodeProcess, TerminateProcess,
    WaitForSingleObject,
};

use super::check::{check, own};
use super::processes;
use crate::sys::types::{Event, Placement, Request, Signal};

/// The status of a process that is killed, as with std's `kill`.
const KILLED: u32 = 1;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// If it is dropped, the child and its descendants are killed.
#[derive(Debug)]
pub struct Keeper {
    job: OwnedHandle,
    child: OwnedHandle,
    child_id: u32,
    leads_group: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    events: VecDeque<Event>,
    has_exited: bool,
    is_done: bool,
}

impl Signal {
    /// No exit status tells of a signal.
    pub(crate) fn has_caused(self, _status: ExitStatus) -> bool {
        false
    }
}

impl Keeper {
    /// A job holds every descendant.
    pub(crate) fn was_refused_orphans(&self) -> bool {
        false
    }

    /// Starts `command` in a job of its own. It replaces the command's creation flags.
    pub fn spawn(
        command: &mut Command,
        placement: Placement,
        _last_signal: Signal,
    ) -> io::Result<(Self, Child)> {
        // SAFETY: nulls are the defaults.
        let job = unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?;
        set_limits(&job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;

        let leads_group = placement != Placement::Inherited;
        let group = if leads_group {
            CREATE_NEW_PROCESS_GROUP
        } else {
            0
        };
        let spawned = command.creation_flags(CREATE_SUSPENDED | group).spawn();
        command.creation_flags(0);
        let mut child = spawned?;
        match start_in(&job, &child) {
            Ok(handle) => {
                let keeper = Self {
                    job,
                    child: handle,
                    child_id: child.id(),
                    leads_group,
                    state: Mutex::default(),
                };
                Ok((keeper, child))
            }
            Err(error) => {
                let _ = child.kill();
                Err(error)
            }
        }
    }

    #[must_use]
    pub fn child_id(&self) -> u32 {
        self.child_id
    }

    /// Returns `None` if the job has nothing but the child.
    #[must_use]
    pub fn describe_descendants(&self) -> Option<String> {
        if self.has_no_descendants() {
            None
        } else {
            Some(format!("processes that descend from {}", self.child_id))
        }
    }

    pub fn ask(&self, request: Request) {
        let mut state = self.state.lock();
        // This comes first, so that the owner can tell an exit from one that it has asked for.
        self.look(&mut state);
        if state.is_done {
            return;
        }
        match request {
            Request::Signal(signal) => {
                let sent = if state.has_exited {
                    Ok(())
                } else {
                    self.signal(signal)
                };
                state.events.push_back(match sent {
                    Ok(()) => Event::Signalled(signal),
                    Err(error) => Event::NotSignalled(error),
                });
            }
            Request::Stop(signal) => {
                state.events.push_back(Event::Stopping);
                // Those that cannot be asked to end are killed at once.
                if signal == Signal::Kill || state.has_exited || self.signal(signal).is_err() {
                    // SAFETY: it takes only an open handle, and a number.
                    unsafe { TerminateJobObject(self.job.as_raw_handle(), KILLED) };
                }
            }
            Request::Release => {
                let _ = set_limits(&self.job, 0);
                state.finish();
            }
            Request::SignalGroup(_) => {}
        }
    }

    /// Returns whether [`next_event`](Self::next_event) would not block, after at most `timeout`.
    #[must_use]
    pub fn has_event(&self, timeout: Duration) -> bool {
        let started = Instant::now();
        loop {
            let mut state = self.state.lock();
            self.look(&mut state);
            if state.is_done || !state.events.is_empty() {
                return true;
            }
            drop(state);
            if started.elapsed() >= timeout {
                return false;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Blocks until there is one. Returns `None` after `Done`.
    #[must_use]
    pub fn next_event(&self) -> Option<Event> {
        let _ = self.has_event(Duration::MAX);
        self.state.lock().events.pop_front()
    }

    fn look(&self, state: &mut State) {
        if !state.has_exited
            && let Some(status) = self.status()
        {
            state.has_exited = true;
            state.events.push_back(Event::Exited(status));
        }
        if state.has_exited && !state.is_done && self.has_no_descendants() {
            state.finish();
        }
    }

    fn status(&self) -> Option<ExitStatus> {
        let child = self.child.as_raw_handle();
        let mut code = 0;
        // SAFETY: the handle is open, and the code outlives the call.
        unsafe {
            if WaitForSingleObject(child, 0) != WAIT_OBJECT_0 {
                return None;
            }
            GetExitCodeProcess(child, &raw mut code);
        }
        Some(ExitStatus::from_raw(code))
    }

    /// Whether the job has nothing in it but the child, which may count while its handle is open.
    fn has_no_descendants(&self) -> bool {
        // It has room for one id.
        let mut list = JOBOBJECT_BASIC_PROCESS_ID_LIST::default();
        // SAFETY: the handle is open, and the class and size are those of `list`.
        let listed = check(unsafe {
            QueryInformationJobObject(
                self.job.as_raw_handle(),
                JobObjectBasicProcessIdList,
                (&raw mut list).cast(),
                size_of_val(&list) as u32,
                ptr::null_mut(),
            )
        });
        if listed.is_err() || list.NumberOfAssignedProcesses > 1 {
            return false;
        }
        list.NumberOfProcessIdsInList == 0 || list.ProcessIdList[0] == self.child_id as usize
    }

    fn kill_child(&self) -> io::Result<()> {
        // SAFETY: it takes only an open handle, and a number.
        match check(unsafe { TerminateProcess(self.child.as_raw_handle(), KILLED) }) {
            // The handle has every right, so this means that the child is ending already.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
            killed => killed,
        }
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::Kill => self.kill_child(),
            // Ctrl-C cannot be sent to one group, and this reaches all of it.
            Signal::Interrupt | Signal::Terminate if self.leads_group => {
                // SAFETY: it takes only numbers.
                check(unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.child_id) })
            }
            _ => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                format!(
                    "Windows has no `Signal::{signal:?}`; use `Kill`, `Interrupt` or `Terminate`"
                ),
            )),
        }
    }
}

impl State {
    fn finish(&mut self) {
        self.is_done = true;
        self.events.push_back(Event::Done);
    }
}

/// Returns another handle of the child.
fn start_in(job: &OwnedHandle, child: &Child) -> io::Result<OwnedHandle> {
    // SAFETY: both handles are open.
    check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) })?;
    processes::resume(child)?;
    child.as_handle().try_clone_to_owned()
}

fn set_limits(job: &OwnedHandle, flags: u32) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let size = size_of_val(&limits) as u32;
    let class = JobObjectExtendedLimitInformation;
    // SAFETY: the handle is open, and the class and size are those of `limits`.
    check(unsafe {
        SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
    })
}
