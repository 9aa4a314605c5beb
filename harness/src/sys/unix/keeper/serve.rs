//! The keeper's loop: it reaps, serves its owner, and stops everything if the owner dies.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{mem, ptr};

use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::descendants::{Descendants, Reached};
use super::message::Message;
use super::{dispositions, platform};
use crate::sys::types::{Event, Request, Signal};
use crate::sys::unix::exit::exit_now;

/// A search reads all of `/proc`. Nearly always, a signal to the group has ended everything by now.
const PAUSE_BEFORE_SEARCH: Duration = Duration::from_millis(20);

/// Nothing tells of the end of processes that are not adopted. Otherwise all that matters interrupts a wait.
const WAIT_WITHOUT_ADOPTION: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// The time between the last signal and SIGKILL, once the owner has died.
const GRACE_WITHOUT_OWNER: Duration = Duration::from_secs(1);

/// What survives this many searches for SIGKILL is stuck in the kernel, or hidden from `/proc`.
const MOST_KILL_ROUNDS: u32 = 1_500;

/// All that a keeper needs to know.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub owner: Pid,
    pub descendants: Descendants,
    /// What they get first if the owner dies.
    pub last_signal: Signal,
}

struct Keeper {
    socket: UnixStream,
    owner: Pid,
    descendants: Descendants,
    /// From then on its id may be another process's.
    is_child_reaped: bool,
    is_owner_gone: bool,
    last_signal: Signal,
    search: Option<Search>,
    kill_at: Option<Instant>,
    kill_rounds: u32,
    is_done: bool,
}

/// A signal that has yet to go to the descendants outside the child's group.
#[derive(Clone, Copy)]
struct Search {
    signal: Signal,
    reached: Reached,
    due: Instant,
}

/// Exits when no descendant is left, or the keeper has given them up.
pub(super) fn serve(socket: UnixStream, charge: Charge) -> ! {
    dispositions::take_all();
    platform::settle_in();
    let _ = process::chdir(c"/");
    Message::READY.send(&socket);
    let mut keeper = Keeper {
        socket,
        owner: charge.owner,
        descendants: charge.descendants,
        is_child_reaped: false,
        is_owner_gone: false,
        last_signal: charge.last_signal,
        search: None,
        kill_at: None,
        kill_rounds: 0,
        is_done: false,
    };
    let mut has_message = false;
    // The reaping comes first, so that the owner can tell an exit from one that it has asked for.
    while keeper.reap() {
        if has_message {
            keeper.serve_owner();
        }
        // A fork of the owner may keep the socket open.
        if process::getppid() != Some(keeper.owner) {
            keeper.outlive_owner();
        }
        keeper.meet_deadlines();
        if keeper.is_done {
            break;
        }
        has_message = keeper.wait();
    }
    keeper.tell(Event::Done);
    exit_now(0)
}

impl Keeper {
    /// Waits for a message, a child's change or a deadline. Returns true for a message.
    fn wait(&self) -> bool {
        let search_due = self.search.map(|search| search.due);
        let mut timeout = if self.descendants.are_adopted {
            LONGEST_WAIT
        } else {
            WAIT_WITHOUT_ADOPTION
        };
        for deadline in [search_due, self.kill_at].into_iter().flatten() {
            timeout = timeout.min(deadline.saturating_duration_since(Instant::now()));
        }
        let socket = self.socket.as_raw_fd();
        // SAFETY: all zeroes is valid for these types, each outlives the call, and the socket's
        // number fits in the set.
        unsafe {
            let mut time: libc::timespec = mem::zeroed();
            time.tv_sec = timeout.as_secs() as _;
            time.tv_nsec = timeout.subsec_nanos() as _;
            let mut readable: libc::fd_set = mem::zeroed();
            if !self.is_owner_gone {
                libc::FD_SET(socket, &raw mut readable);
            }
            let mut blocked = mem::zeroed();
            libc::sigfillset(&raw mut blocked);
            libc::sigdelset(&raw mut blocked, libc::SIGCHLD);
            let none = ptr::null_mut();
            libc::pselect(
                socket + 1,
                &raw mut readable,
                none,
                none,
                &raw const time,
                &raw const blocked,
            ) > 0
        }
    }

    /// Returns false if no descendant is left.
    fn reap(&mut self) -> bool {
        loop {
            let (id, status) = match process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some(changed)) => changed,
                Err(Errno::CHILD) => return self.descendants.has_unadopted(),
                Ok(None) | Err(_) => return true,
            };
            if id != self.descendants.child || self.is_child_reaped {
                continue;
            }
            if let Some(signal) = status.stopping_signal() {
                self.tell(Event::Suspended(signal));
            } else {
                self.is_child_reaped = true;
                self.tell(Event::Exited(ExitStatus::from_raw(status.as_raw())));
            }
        }
    }

    fn serve_owner(&mut self) {
        match Message::receive(&self.socket).and_then(Message::into_request) {
            Some(Request::Signal(signal)) => match self.signal_child(signal) {
                Ok(()) => self.tell(Event::Signalled(signal)),
                Err(error) => self.tell(Event::NotSignalled(error.into())),
            },
            Some(Request::SignalGroup(signal)) => {
                self.signal_group(signal);
            }
            Some(Request::Stop(signal)) => {
                self.tell(Event::Stopping);
                self.stop(signal);
            }
            Some(Request::Release) => self.is_done = true,
            None => self.outlive_owner(),
        }
    }

    fn outlive_owner(&mut self) {
        if !self.is_owner_gone {
            self.is_owner_gone = true;
            self.kill_at = Some(Instant::now() + GRACE_WITHOUT_OWNER);
            self.stop(self.last_signal);
        }
    }

    fn meet_deadlines(&mut self) {
        let now = Instant::now();
        if self.kill_at.is_some_and(|kill_at| kill_at <= now) {
            self.kill_at = None;
            self.stop(Signal::Kill);
        }
        if let Some(search) = self.search
            && search.due <= now
        {
            self.search = None;
            self.signal_strays(search);
        }
    }

    fn stop(&mut self, signal: Signal) {
        // Once SIGKILL has begun, no gentler signal replaces it.
        if self.kill_rounds > 0 {
            return;
        }
        let reached = self.signal_group(signal);
        // A suspended process acts on a signal only once it is continued.
        self.signal_group(Signal::Continue);
        let mut due = Instant::now();
        if reached != Reached::Nobody {
            due += PAUSE_BEFORE_SEARCH;
        }
        self.search = Some(Search {
            signal,
            reached,
            due,
        });
    }

    fn signal_strays(&mut self, search: Search) {
        if search.signal != Signal::Kill {
            self.descendants
                .signal_strays(search.reached, search.signal.raw());
            return;
        }
        let tally = self
            .descendants
            .signal_strays(Reached::Nobody, Signal::Kill.raw());
        if let Some(refused) = tally.refused
            && tally.signalled == 0
        {
            self.tell(Event::Unstoppable(refused.as_raw_pid().cast_unsigned()));
            self.is_done = true;
        }
        self.kill_rounds += 1;
        self.is_done |= self.kill_rounds >= MOST_KILL_ROUNDS;
        // A process may fork as it is killed.
        let due = Instant::now() + PAUSE_BEFORE_SEARCH;
        self.search = Some(Search { due, ..search });
    }

    fn signal_child(&self, signal: Signal) -> Result<(), Errno> {
        if self.is_child_reaped {
            return Ok(());
        }
        process::kill_process(self.descendants.child, signal.raw())
    }

    /// If the child leads no group, it alone is signalled.
    fn signal_group(&self, signal: Signal) -> Reached {
        if self.is_child_reaped {
            return Reached::Nobody;
        }
        let child = self.descendants.child;
        // SAFETY: it takes only a number. rustix's would panic at a group outside this namespace.
        let group = unsafe { libc::getpgid(child.as_raw_pid()) };
        if group == child.as_raw_pid() {
            let _ = process::kill_process_group(child, signal.raw());
            Reached::Group
        } else {
            let _ = self.signal_child(signal);
            Reached::Child
        }
    }

    fn tell(&self, event: Event) {
        if !self.is_owner_gone {
            Message::of_event(event).send(&self.socket);
        }
    }
}
