//! The system calls that std lacks.

#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem, ptr};

use libc::{c_int, c_void};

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
