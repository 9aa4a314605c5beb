//! What a keeper has on Linux: it adopts orphans, and finds its descendants in `/proc`.

use std::io;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;

use libc::{c_int, c_long};
use rustix::fs::{self, Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

use super::descendants::{Descendants, Reached, Tally};
use crate::sys::linux::stat::{KEEPER_NAME, Stat, open_process};
use crate::util::text;

/// Ids that are given out again during a search could make a line of ancestors a circle.
const MOST_ANCESTORS: usize = 4_096;

/// libc's `_Fork`, which runs no fork handlers. glibc has it from 2.34 on.
static BARE_FORK: OnceLock<Option<unsafe extern "C" fn() -> libc::pid_t>> = OnceLock::new();

/// How a process stands to the keeper.
#[derive(PartialEq, Eq)]
enum Kinship {
    None,
    Descendant,
    /// Another keeper is in between, which stops its own processes in its own order.
    KeptByAnother,
}

pub(super) fn is_keeper(id: u32) -> bool {
    Stat::of(id.cast_signed()).is_some_and(|stat| stat.is_keeper)
}

/// Returns false if the system refuses, as an emulator may.
pub(super) fn adopt_orphans() -> bool {
    process::set_child_subreaper(Some(process::getpid())).is_ok()
}

/// Call it in the owner, before any [`fork`].
pub(super) fn look_up_fork() {
    BARE_FORK.get_or_init(|| {
        // SAFETY: the name is a C string. That function has this type, and null is `None`.
        unsafe { mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"_Fork".as_ptr())) }
    });
}

/// Returns `None` in the copy. libc's `fork` cannot be called from one of its own handlers.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    let id = match BARE_FORK.get() {
        // SAFETY: it is async-signal-safe, and both copies go on to make only system calls.
        Some(Some(bare_fork)) => unsafe { bare_fork() },
        _ => fork_behind_libc(),
    };
    if id == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(Pid::from_raw(id))
}

/// In the copy, libc's record of the thread's id is still the keeper's.
fn fork_behind_libc() -> libc::pid_t {
    const NONE: c_long = 0;
    let flags = c_long::from(libc::SIGCHLD);
    // SAFETY: with these flags and no stack, `clone` is `fork`. Only s390x takes the stack first.
    let id = unsafe {
        if cfg!(target_arch = "s390x") {
            libc::syscall(libc::SYS_clone, NONE, flags, NONE, NONE, NONE)
        } else {
            libc::syscall(libc::SYS_clone, flags, NONE, NONE, NONE, NONE)
        }
    };
    id as libc::pid_t
}

/// If the keeper is killed, nobody can safely signal the child any more.
pub(super) fn die_with_keeper() {
    if process::parent_process_death_signal() == Ok(None) {
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    }
}

pub(super) fn settle_in() {
    // This only ends the keeper's wait. It also comes when just the spawning thread has ended.
    let _ = process::set_parent_process_death_signal(Some(Signal::CHILD));
    // Under its owner's name, a `killall` for that would kill the keeper too.
    // SAFETY: the name ends with a NUL, and outlives the call.
    unsafe { libc::prctl(libc::PR_SET_NAME, KEEPER_NAME.as_ptr()) };
}

/// Returns false if the kernel cannot close them all at once.
pub(super) fn close_from(first: c_int) -> bool {
    // SAFETY: it takes only numbers, and the caller uses none of those descriptors again.
    unsafe { libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) == 0 }
}

impl Descendants {
    /// Whether any is alive that the keeper cannot wait for.
    pub fn has_unadopted(self) -> bool {
        let mut has_any = false;
        if !self.are_adopted
            && let Some(keeper) = own_stat()
        {
            self.for_each(&keeper, |_, _, _| has_any = true);
        }
        has_any
    }

    /// Signals the live ones that have not been `reached`.
    pub fn signal_strays(self, reached: Reached, signal: Signal) -> Tally {
        let mut tally = Tally::default();
        let Some(keeper) = own_stat() else {
            return tally;
        };
        self.for_each(&keeper, |directory, stat, kinship| {
            let has_had_it = match reached {
                Reached::Nobody => false,
                Reached::Child => stat.id == self.child.as_raw_pid(),
                Reached::Group => stat.group == self.child.as_raw_pid(),
            };
            if has_had_it || (kinship == Kinship::KeptByAnother && signal != Signal::KILL) {
                return;
            }
            match send(directory, stat, signal) {
                Ok(()) => tally.signalled += 1,
                Err(Errno::PERM) => tally.refused = Pid::from_raw(stat.id),
                Err(_) => {}
            }
            // A suspended process acts on a signal only once it is continued.
            let _ = send(directory, stat, Signal::CONT);
        });
        tally
    }

    /// This alone runs in the owner, and so may allocate.
    pub fn describe(self, keeper: u32) -> Option<String> {
        const MOST_NAMED: usize = 8;

        let mut names = Vec::new();
        self.for_each(&Stat::of(keeper.cast_signed())?, |_, stat, _| {
            if !stat.is_keeper {
                let line = std::fs::read(format!("/proc/{}/cmdline", stat.id)).unwrap_or_default();
                let words = String::from_utf8_lossy(&line).replace('\0', " ");
                let words = text::line(words.trim_end(), 80);
                names.push(format!("`{words}` (pid {})", stat.id));
            }
        });
        if names.is_empty() {
            return None;
        }
        Some(text::list(&names, MOST_NAMED, names.len()))
    }

    fn for_each(self, keeper: &Stat, mut visit: impl FnMut(BorrowedFd<'_>, &Stat, Kinship)) {
        let Some(proc) = open_directory(c"/proc") else {
            return;
        };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut entries = RawDir::new(&proc, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            if let Ok(name) = entry.file_name().to_str()
                && let Ok(id) = name.parse()
                && let Some(directory) = open_process(id)
                && let Some(stat) = Stat::read(directory.as_fd())
                && stat.is_alive
                && stat.id != keeper.id
            {
                match self.kinship(&stat, keeper) {
                    Kinship::None => {}
                    kinship => visit(directory.as_fd(), &stat, kinship),
                }
            }
        }
    }

    fn kinship(self, process: &Stat, keeper: &Stat) -> Kinship {
        let mut kinship = Kinship::Descendant;
        let mut ancestor = *process;
        for _ in 0..MOST_ANCESTORS {
            if ancestor.start_time < keeper.start_time {
                break;
            }
            if ancestor.is_keeper {
                kinship = Kinship::KeptByAnother;
            }
            if ancestor.parent == keeper.id || self.is_unadopted_member(&ancestor, keeper) {
                return kinship;
            }
            ancestor = match Stat::of(ancestor.parent) {
                Some(parent) if parent.start_time <= ancestor.start_time => parent,
                // The parent has just died, so the process has a new one.
                _ => match Stat::of(ancestor.id) {
                    Some(again) if again.parent != ancestor.parent => again,
                    _ => break,
                },
            };
        }
        Kinship::None
    }

    /// The id of a group or session stays taken for as long as that has a member.
    fn is_unadopted_member(self, process: &Stat, keeper: &Stat) -> bool {
        let child = self.child.as_raw_pid();
        let is_member =
            process.group == child || process.session == child || process.session == keeper.id;
        is_member && !self.are_adopted
    }
}

fn own_stat() -> Option<Stat> {
    Stat::read(open_directory(c"/proc/self")?.as_fd())
}

/// `directory` stands for the very process that was examined, even if its id has gone to another.
fn send(directory: BorrowedFd<'_>, stat: &Stat, signal: Signal) -> Result<(), Errno> {
    match (
        process::pidfd_send_signal(directory, signal),
        Pid::from_raw(stat.id),
    ) {
        // An old kernel lacks that call, and a container's policy may deny it.
        (Err(Errno::NOSYS | Errno::PERM), Some(id)) => process::kill_process(id, signal),
        (sent, _) => sent,
    }
}

fn open_directory(path: &std::ffi::CStr) -> Option<OwnedFd> {
    fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
}
