//! The system calls that std lacks.

#![allow(unsafe_code)]
#![allow(dead_code, reason = "each suite needs only some")]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::lchown;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem, ptr};

use libc::{c_int, c_void};

/// From now on this process's writes fail beyond `bytes` into any file, as on a full disk.
pub fn limit_file_size(bytes: u64) {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: ignoring a signal runs no code, and the limit outlives the call.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &raw const limit), 0);
    }
}

/// Installs a handler, and returns the flag that it sets.
pub fn handle(signal: c_int) -> &'static AtomicBool {
    static ARRIVED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: c_int) {
        ARRIVED.store(true, Ordering::SeqCst);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe {
        libc::signal(
            signal,
            handler as extern "C" fn(c_int) as libc::sighandler_t,
        )
    };
    &ARRIVED
}

/// Has the command call `setsid`, as PTY libraries do.
pub fn in_new_session(command: &mut Command) -> &mut Command {
    let leave = || {
        // SAFETY: it takes nothing.
        if unsafe { libc::setsid() } == -1 {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    };
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { command.pre_exec(leave) }
}

/// Has the command close every descriptor but its standard streams, as careful launchers do.
pub fn closing_descriptors(command: &mut Command) -> &mut Command {
    let close_all = || {
        for descriptor in 3..1024 {
            // SAFETY: the program is about to be replaced.
            unsafe { libc::close(descriptor) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(close_all) }
}

/// From now on the system reaps this process's children, and drops their statuses.
pub fn ignore_sigchld() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

/// Returns `None` in the copy, and the copy's status in the original.
pub fn fork_and_wait() -> Option<ExitStatus> {
    let mut status = 0;
    // SAFETY: no other thread of a subject that calls this is at work meanwhile, and the status
    // outlives the wait.
    unsafe {
        let copy = libc::fork();
        if copy == 0 {
            return None;
        }
        assert_eq!(libc::waitpid(copy, &raw mut status, 0), copy);
    }
    Some(ExitStatus::from_raw(status))
}

#[derive(Clone, Copy)]
pub enum Resource {
    Descriptors,
    Threads,
}

/// Puts the old limit back when it is dropped.
pub struct Limit {
    resource: Resource,
    before: libc::rlim_t,
}

pub fn limit(resource: Resource, most: libc::rlim_t) -> Limit {
    Limit {
        resource,
        before: replace_soft_limit(resource, most),
    }
}

impl Drop for Limit {
    fn drop(&mut self) {
        replace_soft_limit(self.resource, self.before);
    }
}

fn replace_soft_limit(resource: Resource, most: libc::rlim_t) -> libc::rlim_t {
    let resource = match resource {
        Resource::Descriptors => libc::RLIMIT_NOFILE,
        Resource::Threads => libc::RLIMIT_NPROC,
    };
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the limit outlives both calls.
    unsafe {
        assert_eq!(libc::getrlimit(resource, &raw mut limit), 0);
        let before = std::mem::replace(&mut limit.rlim_cur, most);
        assert_eq!(libc::setrlimit(resource, &raw const limit), 0);
        before
    }
}

/// Root has no limit on threads. So this makes root a user that has no other process, and gives
/// that user `dir`.
pub fn leave_root(dir: &Path) {
    // SAFETY: it takes nothing.
    if unsafe { libc::geteuid() } != 0 {
        return;
    }
    let user = 1_000_000 + std::process::id();
    lchown(dir, Some(user), None).unwrap();
    for path in session_test_tests::tree(dir) {
        lchown(path, Some(user), None).unwrap();
    }
    // SAFETY: it takes only a number.
    assert_eq!(unsafe { libc::setuid(user) }, 0);
}

/// Makes the command fork and linger before it execs, with all of this process's descriptors.
pub fn linger_before_exec(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| {
            libc::usleep(2_000);
            Ok(())
        })
    }
}

/// Lets the command's process have only so many descriptors.
pub fn limit_descriptors(command: &mut Command, most: u64) -> &mut Command {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: the closure makes one system call, with a limit that outlives it.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
            Ok(())
        })
    }
}

pub fn raise(signal: libc::c_int) {
    // SAFETY: it takes only a number.
    unsafe { libc::raise(signal) };
}

/// Ends the process without its exit hooks.
pub fn exit_at_once(status: libc::c_int) -> ! {
    // SAFETY: it takes only a number.
    unsafe { libc::_exit(status) }
}

/// Closes all but the standard streams, as a daemon does at its start.
pub fn close_descriptors() {
    for descriptor in 3..1024 {
        // SAFETY: the test that calls this has a process of its own, and is about what follows.
        unsafe { libc::close(descriptor) };
    }
}

/// Changes a variable for the whole process. Only a subject may.
#[expect(
    clippy::disallowed_methods,
    reason = "it is the mistake that is to be found"
)]
pub fn set_real_variable(name: &str, value: &str) {
    // SAFETY: its run has one test at a time.
    unsafe { std::env::set_var(name, value) };
}

const PAGE: usize = 4096;

pub struct Mapping(*mut c_void);

impl Mapping {
    pub fn of(file: &File, sharing: c_int) -> Self {
        let descriptor = file.as_raw_fd();
        // SAFETY: the system chooses the address, and nothing reads from it.
        let at = unsafe {
            libc::mmap(
                ptr::null_mut(),
                PAGE,
                libc::PROT_READ,
                sharing,
                descriptor,
                0,
            )
        };
        assert_ne!(at, libc::MAP_FAILED);
        Self(at)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this mapping, to which nothing refers.
        unsafe { libc::munmap(self.0, PAGE) };
    }
}

pub fn ignoring(command: &mut Command, signal: c_int) -> &mut Command {
    let ignore = move || {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
        Ok(())
    };
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(ignore) }
}

/// For this thread alone.
pub fn block(signal: c_int) {
    // SAFETY: all zeroes is the empty set, which outlives the calls.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const set, ptr::null_mut());
    }
}

/// Has the command lower its priority through `pthread_self`, which goes by libc's record of its id.
pub fn as_a_batch_job(command: &mut Command) -> &mut Command {
    let set_policy = || {
        let parameters = libc::sched_param { sched_priority: 0 };
        // SAFETY: the parameters outlive the call.
        match unsafe {
            libc::pthread_setschedparam(
                libc::pthread_self(),
                libc::SCHED_BATCH,
                &raw const parameters,
            )
        } {
            0 => Ok(()),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    };
    // SAFETY: the closure takes only a lock of its own thread, and makes one system call.
    unsafe { command.pre_exec(set_policy) }
}
