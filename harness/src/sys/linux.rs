//! What only Linux has: inotify, a working directory for each thread, and `/proc`.

use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::SocketAddr;
use std::path::Path;

use super::unix::checked;
use super::{Change, Descendant};

#[derive(Debug)]
pub(crate) struct Inotify(File);

impl Inotify {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes only a flag, and nothing else owns the descriptor that it returns.
        unsafe {
            Ok(Self(File::from_raw_fd(checked(libc::inotify_init1(
                libc::IN_CLOEXEC,
            ))?)))
        }
    }

    /// Watches which entries a directory has, and with `contents` also what is written to them or
    /// to the file itself. The same inode always gives the same number, and keeps its widest interest.
    pub fn watch(&self, path: &Path, contents: bool) -> io::Result<i32> {
        const NAMES: u32 = libc::IN_CREATE | libc::IN_MOVE | libc::IN_DELETE | libc::IN_ATTRIB;
        const ITSELF: u32 = libc::IN_MOVE_SELF | libc::IN_DELETE_SELF;
        const CONTENTS: u32 = libc::IN_MODIFY | libc::IN_CLOSE_WRITE;
        let mask = libc::IN_MASK_ADD | NAMES | ITSELF | if contents { CONTENTS } else { 0 };
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string that outlives the call.
        checked(unsafe { libc::inotify_add_watch(self.0.as_raw_fd(), path.as_ptr(), mask) })
    }

    pub fn unwatch(&self, watch: i32) {
        // SAFETY: it takes only numbers. Failure means that the inode has gone, and its watch too.
        unsafe { libc::inotify_rm_watch(self.0.as_raw_fd(), watch) };
    }

    /// Blocks until something has changed.
    pub fn read<'a>(
        &self,
        buffer: &'a mut [u8],
    ) -> io::Result<impl Iterator<Item = Change<'a>> + use<'a>> {
        let length = (&self.0).read(buffer)?;
        let mut rest = &buffer[..length];
        Ok(std::iter::from_fn(move || {
            let (header, tail) = rest.split_first_chunk::<16>()?;
            let &[watch, mask, _cookie, length] = header.as_chunks::<4>().0 else {
                return None;
            };
            let (padded, tail) = tail.split_at_checked(u32::from_ne_bytes(length) as usize)?;
            rest = tail;
            if u32::from_ne_bytes(mask) & libc::IN_Q_OVERFLOW != 0 {
                return Some(Change::Unknown);
            }
            let name = OsStr::from_bytes(padded.split(|byte| *byte == 0).next()?);
            Some(Change::At {
                watch: i32::from_ne_bytes(watch),
                name,
            })
        }))
    }
}

/// Connects to a Unix socket and hangs up. std's `connect` would block while the backlog is full.
pub(crate) fn knock(path: &Path) -> io::Result<()> {
    // For its check of the length and the bytes.
    SocketAddr::from_pathname(path)?;
    let mut address = libc::sockaddr_un {
        sun_family: libc::AF_UNIX as libc::sa_family_t,
        sun_path: [0; 108],
    };
    for (place, byte) in address.sun_path.iter_mut().zip(path.as_os_str().as_bytes()) {
        *place = libc::c_char::from_ne_bytes([*byte]);
    }
    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: nothing else owns the new descriptor, and the address is as long as it is said to be.
    unsafe {
        let socket = OwnedFd::from_raw_fd(checked(libc::socket(libc::AF_UNIX, kind, 0))?);
        let length = size_of_val(&address) as libc::socklen_t;
        checked(libc::connect(
            socket.as_raw_fd(),
            (&raw const address).cast(),
            length,
        ))
        .map(drop)
    }
}

/// Gives this thread, and those that it starts from now on, a working directory of their own.
pub(crate) fn unshare_working_dir() -> io::Result<()> {
    // SAFETY: it takes only a flag.
    checked(unsafe { libc::unshare(libc::CLONE_FS) }).map(drop)
}

/// Moves this thread to the working directory of the process's main thread.
pub(crate) fn restore_working_dir() {
    let _ = std::env::set_current_dir("/proc/self/cwd");
}

/// A child's group, and those that have left it but can still be told: by `marker`, a variable that
/// they inherited, by their parent, or by being `known` from an earlier look.
pub(crate) fn descendants(
    leader: u32,
    marker: &str,
    known: &[Descendant],
) -> Option<Vec<Descendant>> {
    // It spares a look at older processes, unless someone else has reaped the leader.
    let born = Stat::read(leader).map_or(0, |leader| leader.born);
    let variable = format!("{marker}=");
    let is_marked = |pid| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment
            .split(|byte| *byte == 0)
            .any(|entry| entry.starts_with(variable.as_bytes()))
    };
    let is_known = |stat: &Stat| {
        known
            .iter()
            .any(|known| (known.pid, known.born) == (stat.pid, stat.born))
    };

    let all = fs::read_dir("/proc")
        .ok()?
        .filter_map(|entry| Stat::read(entry.ok()?.file_name().to_str()?.parse().ok()?));
    let (mut generation, mut others): (Vec<_>, Vec<_>) = all
        .filter(|stat| stat.alive && stat.born >= born)
        .partition(|stat| {
            stat.group == leader || stat.pid == leader || is_known(stat) || is_marked(stat.pid)
        });
    let mut found = Vec::new();
    while !generation.is_empty() {
        let describe = |stat: &Stat| Descendant {
            pid: stat.pid,
            is_stray: stat.group != leader,
            born: stat.born,
        };
        found.extend(generation.iter().map(describe));
        generation = others
            .extract_if(.., |other| {
                generation.iter().any(|stat| stat.pid == other.parent)
            })
            .collect();
    }
    Some(found)
}

/// If this process's parent is one of `programs`, a name for it that no other process has.
pub(crate) fn parent_among(programs: &[&str]) -> Option<String> {
    let parent = Stat::read(std::os::unix::process::parent_id())?;
    let program = fs::read_link(format!("/proc/{}/exe", parent.pid)).ok()?;
    programs
        .iter()
        .any(|name| program.ends_with(name))
        .then(|| format!("process {} born {}", parent.pid, parent.born))
}

struct Stat {
    pid: u32,
    alive: bool,
    parent: u32,
    group: u32,
    born: u64,
}

impl Stat {
    fn read(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before the fields may hold anything, parentheses included.
        let fields: Vec<_> = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?)
            .ok()?
            .split_whitespace()
            .collect();
        // A process whose main thread has ended shows as a zombie while its other threads run.
        let alive = !matches!(*fields.first()?, "Z" | "X") || *fields.get(17)? != "1";
        let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
        Some(Self {
            pid,
            alive,
            parent,
            group,
            born: fields.get(19)?.parse().ok()?,
        })
    }
}
