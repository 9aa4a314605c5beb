//! The system calls that the driver needs and std lacks.

#![allow(unsafe_code)]

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{io, ptr};

use libc::c_int;

use crate::subject::outside;

/// Signals a child that has not been reaped.
pub(crate) fn kill(child: &Child, signal: c_int) {
    // SAFETY: it takes only numbers.
    let result = unsafe { libc::kill(child.id().cast_signed(), signal) };
    check(result).unwrap();
}

/// Signals the group that such a child leads.
pub(crate) fn kill_group(leader: &Child, signal: c_int) {
    // SAFETY: it takes only numbers.
    let result = unsafe { libc::killpg(leader.id().cast_signed(), signal) };
    check(result).unwrap();
}

/// Gives SIGINT its default action in the command's process. A shell has its background jobs ignore
/// SIGINT, and their children inherit that.
pub(crate) fn reset_sigint(command: &mut Command) {
    let reset = || {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { command.pre_exec(reset) };
}

/// Makes `call` fail with `errno` in the command's process, by a seccomp filter.
#[cfg(target_os = "linux")]
pub(crate) fn deny_syscall(command: &mut Command, call: libc::c_long, errno: c_int) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};

    let instruction = |code: u32, operand: u32, skip_if_false: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: operand,
    };
    // Load the call's number. If it is `call`, fail with `errno`. Otherwise allow the call.
    let mut filter = [
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        instruction(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 1),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let install = move || {
        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        let mode = u64::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: it takes only numbers.
        check(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) })?;
        // SAFETY: the program outlives the call, which copies it.
        check(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) })
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(install) };
}

/// Creates a FIFO.
pub fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// In a subject: gives up root, for whom permissions mean nothing, and takes the sandbox along.
pub fn become_ordinary_user() {
    const NOBODY: u32 = 65_534;
    // SAFETY: it takes nothing and cannot fail.
    if unsafe { libc::geteuid() } != 0 {
        return;
    }
    for dir in outside().ancestors().take(2) {
        chown(dir, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    // SAFETY: they take only numbers, and an empty list.
    let results = unsafe {
        [
            libc::setgroups(0, ptr::null()),
            libc::setgid(NOBODY),
            libc::setuid(NOBODY),
        ]
    };
    assert_eq!(results, [0; 3]);
}

fn check(result: c_int) -> io::Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
