//! Turns the fork that `Command::spawn` makes into a keeper and its child.
//!
//! On Linux that happens in a fork handler, before std and the command's own `pre_exec` have done
//! anything. So whatever those do, they do to the child alone: close descriptors, start a session,
//! or become another user.

use std::cell::Cell;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Once;
use std::{io, mem, ptr};

use libc::c_int;
use rustix::process::{self, Pid, Resource};

use super::message::Message;
use super::{platform, serve};
use crate::sys::types::{Placement, Signal};
use crate::sys::unix::exit::exit_now;
use crate::sys::unix::signals;
use crate::sys::unix::spawn::spawn_by_fork;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The keeper's end.
    pub socket: RawFd,
    pub placement: Placement,
    pub last_signal: Signal,
}

/// What a fork of this thread is to do next.
#[derive(Clone, Copy)]
enum StepAfterFork {
    /// It is some other fork, such as a later spawn of the same command.
    Nothing,
    Split(Plan),
    PlaceChild(Placement),
}

thread_local! {
    static NEXT_STEP: Cell<StepAfterFork> = const { Cell::new(StepAfterFork::Nothing) };
}

/// What the keeper has changed for itself, and the child must get back.
struct SignalState {
    mask: libc::sigset_t,
    on_child: libc::sigaction,
}

pub(super) fn spawn(command: &mut Command, plan: Plan) -> io::Result<Child> {
    static INSTALL: Once = Once::new();

    if cfg!(target_os = "linux") {
        // SAFETY: the handler makes only system calls.
        INSTALL.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(split)) });
    }
    // SAFETY: so does this. That there is a closure at all makes std fork.
    unsafe { command.pre_exec(place_child) };

    NEXT_STEP.set(StepAfterFork::Split(plan));
    let spawned = spawn_by_fork(command);
    NEXT_STEP.set(StepAfterFork::Nothing);
    spawned
}

/// Returns only in the child.
extern "C" fn split() {
    let StepAfterFork::Split(plan) = NEXT_STEP.get() else {
        return;
    };
    NEXT_STEP.set(StepAfterFork::PlaceChild(plan.placement));
    let inherited = take_signals();
    if plan.placement == Placement::NewSession {
        let _ = process::setsid();
    }
    platform::adopt_orphans();
    match platform::fork() {
        Ok(None) => inherited.restore(),
        Ok(Some(child)) => become_keeper(plan, Ok(child)),
        Err(error) => become_keeper(plan, Err(error)),
    }
}

/// Is the command's last `pre_exec`.
fn place_child() -> io::Result<()> {
    // On Linux the fork handler has split already, and this returns at once.
    split();
    let StepAfterFork::PlaceChild(placement) = NEXT_STEP.get() else {
        return Ok(());
    };
    if placement != Placement::Inherited {
        // It fails only if the command has started a session, and so leads a group already.
        let _ = process::setpgid(None, None);
    }
    if placement == Placement::NewSession {
        signals::restore_job_control();
    }
    platform::die_with_keeper();
    Ok(())
}

fn become_keeper(plan: Plan, child: io::Result<Pid>) -> ! {
    // In a group of its own, it outlives a SIGKILL to its owner's.
    let _ = process::setpgid(None, None);
    let socket = keep_only(plan.socket);
    let child = match child {
        Ok(child) => child,
        Err(error) => {
            Message::of_start(Err(error)).send(&socket);
            exit_now(0);
        }
    };
    Message::of_start(Ok(child.as_raw_pid())).send(&socket);
    platform::settle_in();
    let _ = process::chdir(c"/");
    serve::serve(socket, child, plan.last_signal);
    exit_now(0)
}

/// Closes every other descriptor, or the keeper would hold other tests' pipes, ports and locks.
fn keep_only(socket: RawFd) -> UnixStream {
    // SAFETY: nothing in this process uses a descriptor again, but for this one under its new number.
    unsafe { libc::dup2(socket, 0) };
    let mut limit = process::getrlimit(Resource::Nofile);
    if !platform::close_from(1) {
        // The limit may have been lowered since a descriptor was opened.
        let highest = limit.current.unwrap_or(u64::MAX).clamp(1 << 12, 1 << 20);
        for descriptor in 1..highest as c_int {
            // SAFETY: as above.
            unsafe { libc::close(descriptor) };
        }
    }
    // The keeper must be able to look for descendants, however short its owner was.
    limit.current = limit.maximum;
    let _ = process::setrlimit(Resource::Nofile, limit);
    // SAFETY: it is open, and this is its only owner.
    unsafe { UnixStream::from_raw_fd(0) }
}

/// Blocks every signal, and has SIGCHLD interrupt a wait that unblocks it.
fn take_signals() -> SignalState {
    extern "C" fn interrupt(_: c_int) {}

    // SAFETY: all zeroes is valid for these types, each outlives its call, and the handler is empty.
    unsafe {
        let mut inherited: SignalState = mem::zeroed();
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigfillset(&raw mut action.sa_mask);
        action.sa_sigaction = interrupt as extern "C" fn(c_int) as libc::sighandler_t;
        libc::sigprocmask(
            libc::SIG_SETMASK,
            &raw const action.sa_mask,
            &raw mut inherited.mask,
        );
        libc::sigaction(
            libc::SIGCHLD,
            &raw const action,
            &raw mut inherited.on_child,
        );
        inherited
    }
}

impl SignalState {
    fn restore(&self) {
        // SAFETY: these are the values that the system has given.
        unsafe {
            libc::sigaction(libc::SIGCHLD, &raw const self.on_child, ptr::null_mut());
            libc::sigprocmask(libc::SIG_SETMASK, &raw const self.mask, ptr::null_mut());
        }
    }
}
