//! The system calls that these tests need.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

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
