//! What a keeper has on Linux: it adopts orphans, and finds its descendants in `/proc`.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use libc::{c_int, c_long};
use rustix::fs::{self, Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

use super::reached::{Reached, Tally};
use crate::sys::linux::stat::{KEEPER_NAME, Stat, open_process};
use crate::util::text;

/// Everything that matters interrupts the wait.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Ids that are given out again during a search could make a line of ancestors a circle.
const MOST_ANCESTORS: usize = 4_096;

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

pub(super) fn adopt_orphans() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Returns `None` in the copy. libc's `fork` cannot be called from one of its own handlers.
pub(super) fn fork() -> io::Result<Option<Pid>> {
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
    if id == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(Pid::from_raw(id as i32))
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

pub(super) fn has_unadopted_descendants(_child: Pid) -> bool {
    false
}

/// Signals the live descendants that have not been `reached`.
pub(super) fn signal_strays(child: Pid, reached: Reached, signal: Signal) -> Tally {
    let mut tally = Tally::default();
    let Some(keeper) = open_directory(c"/proc/self").and_then(|own| Stat::read(own.as_fd())) else {
        return tally;
    };
    for_each_descendant(&keeper, |directory, stat, kinship| {
        let has_had_it = match reached {
            Reached::Nobody => false,
            Reached::Child => stat.id == child.as_raw_pid(),
            Reached::Group => stat.group == child.as_raw_pid(),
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
pub(super) fn describe_descendants(keeper: u32, _child: u32) -> Option<String> {
    const MOST_NAMED: usize = 8;

    let mut names = Vec::new();
    for_each_descendant(&Stat::of(keeper.cast_signed())?, |_, stat, _| {
        if !stat.is_keeper {
            let line = std::fs::read(format!("/proc/{}/cmdline", stat.id)).unwrap_or_default();
            let words = String::from_utf8_lossy(&line).replace('\0', " ");
            names.push(format!(
                "`{}` (pid {})",
                text::line(words.trim_end(), 80),
                stat.id
            ));
        }
    });
    if names.is_empty() {
        return None;
    }
    Some(text::list(&names, MOST_NAMED, names.len()))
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

fn for_each_descendant(
    keeper: &Stat,
    mut visit: impl FnMut(BorrowedFd<'_>, &Stat, Kinship),
) -> Option<()> {
    let proc = open_directory(c"/proc")?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&proc, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Ok(name) = entry.file_name().to_str()
            && let Ok(id) = name.parse()
            && let Some(directory) = open_process(id)
            && let Some(stat) = Stat::read(directory.as_fd())
            && stat.is_alive
        {
            match kinship(&stat, keeper) {
                Kinship::None => {}
                kinship => visit(directory.as_fd(), &stat, kinship),
            }
        }
    }
    Some(())
}

fn kinship(process: &Stat, keeper: &Stat) -> Kinship {
    let mut kinship = Kinship::Descendant;
    let mut ancestor = *process;
    for _ in 0..MOST_ANCESTORS {
        if ancestor.start_time < keeper.start_time {
            break;
        }
        if ancestor.is_keeper {
            kinship = Kinship::KeptByAnother;
        }
        if ancestor.parent == keeper.id {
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

fn open_directory(path: &std::ffi::CStr) -> Option<OwnedFd> {
    fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
}
