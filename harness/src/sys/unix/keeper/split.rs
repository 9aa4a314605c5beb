//! Turns the fork that `Command::spawn` makes into a keeper and its child.
//!
//! On Linux that happens in a fork handler, before std and the command's own `pre_exec` have done
//! anything. So whatever those do, they do to the child alone: close descriptors, start a session,
//! or become another user.

use std::cell::Cell;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use libc::c_int;
use rustix::process::{self, Pid, Resource};

use super::descendants::Descendants;
use super::dispositions::{self, Ignored};
use super::message::Message;
use super::platform;
#[cfg(target_os = "linux")]
use super::restart::Restart;
use super::serve::{self, Charge};
use crate::sys::types::{Placement, Signal};
use crate::sys::unix::exit::exit_now;
use crate::sys::unix::spawn::spawn_by_fork;
use crate::sys::unix::terminal;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The keeper's end.
    pub socket: RawFd,
    pub placement: Placement,
    pub last_signal: Signal,
    pub owner: Pid,
    /// The signals that the owner ignores, and the child must not.
    pub ignored: Ignored,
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
    #[cfg(target_os = "linux")]
    static RESTART: Cell<Option<Restart>> = const { Cell::new(None) };
}

pub(super) fn spawn(command: &mut Command, plan: Plan) -> io::Result<Child> {
    #[cfg(target_os = "linux")]
    prepare_fork_handler();
    // SAFETY: the closure makes only system calls. That there is a closure at all makes std fork.
    unsafe { command.pre_exec(place_child) };

    NEXT_STEP.set(StepAfterFork::Split(plan));
    let spawned = spawn_by_fork(command);
    NEXT_STEP.set(StepAfterFork::Nothing);
    spawned
}

#[cfg(target_os = "linux")]
fn prepare_fork_handler() {
    static INSTALL: std::sync::Once = std::sync::Once::new();

    INSTALL.call_once(|| {
        platform::look_up_fork();
        // SAFETY: the handler makes only system calls.
        unsafe { libc::pthread_atfork(None, None, Some(split)) };
    });
    RESTART.set(Restart::prepare());
}

/// Returns only in the child.
extern "C" fn split() {
    let StepAfterFork::Split(plan) = NEXT_STEP.get() else {
        return;
    };
    NEXT_STEP.set(StepAfterFork::PlaceChild(plan.placement));
    let inherited = dispositions::take_all();
    let starts_afresh = matches!(
        plan.placement,
        Placement::NewSession | Placement::OwnTerminal
    );
    if starts_afresh {
        let _ = process::setsid();
    }
    let are_adopted = platform::adopt_orphans();
    match platform::fork() {
        Ok(None) if starts_afresh => plan.ignored.reset_all(),
        Ok(None) => inherited.restore(),
        Ok(Some(child)) => become_keeper(plan, Ok(Descendants { child, are_adopted })),
        Err(error) => become_keeper(plan, Err(error)),
    }
}

/// Runs as the command's last `pre_exec`.
fn place_child() -> io::Result<()> {
    // On Linux the fork handler has split already, and this returns at once.
    split();
    let StepAfterFork::PlaceChild(placement) = NEXT_STEP.get() else {
        return Ok(());
    };
    match placement {
        Placement::OwnTerminal => terminal::take_terminal()?,
        // It fails only if the command has started a session, and so leads a group already.
        Placement::NewSession | Placement::OwnGroup => _ = process::setpgid(None, None),
        Placement::Inherited => {}
    }
    platform::die_with_keeper();
    Ok(())
}

fn become_keeper(plan: Plan, descendants: io::Result<Descendants>) -> ! {
    // In a group of its own, it outlives a SIGKILL to its owner's.
    let _ = process::setpgid(None, None);
    let socket = keep_only(plan.socket);
    let descendants = match descendants {
        Ok(descendants) => descendants,
        Err(error) => {
            Message::of_start(Err(error)).send(&socket);
            exit_now(0);
        }
    };
    Message::of_start(Ok(descendants)).send(&socket);
    let charge = Charge {
        owner: plan.owner,
        descendants,
        last_signal: plan.last_signal,
    };
    #[cfg(target_os = "linux")]
    if let Some(restart) = RESTART.take() {
        // To drop it would be to call the allocator.
        std::mem::ManuallyDrop::new(restart).execute(charge);
    }
    serve::serve(socket, charge)
}

/// Closes every other descriptor, or the keeper would hold other tests' pipes, ports and locks.
fn keep_only(socket: RawFd) -> UnixStream {
    // SAFETY: nothing in this process uses a descriptor again, but for this one under its new number.
    unsafe {
        libc::dup2(socket, 0);
        libc::fcntl(0, libc::F_SETFD, 0);
    }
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
