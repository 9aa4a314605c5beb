//! Reads `/proc/PID/stat` without allocating, so that a keeper can.

use std::ffi::CStr;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, Mode, OFlags};

/// What `ps` shows for a keeper.
pub(in crate::sys) const KEEPER_NAME: &CStr = c"session-keeper";

#[derive(Clone, Copy, Debug)]
pub(in crate::sys) struct Stat {
    pub id: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// Tells it from a later process with the same id.
    pub start_time: u64,
    pub is_alive: bool,
    pub is_asleep: bool,
    pub is_keeper: bool,
}

/// Returns the process's directory, which never comes to stand for another process.
pub(in crate::sys) fn open_process(id: i32) -> Option<OwnedFd> {
    let mut path = [0; 24];
    write!(&mut path[..], "/proc/{id}").ok()?;
    let path = CStr::from_bytes_until_nul(&path).ok()?;
    fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
}

impl Stat {
    pub fn of(id: i32) -> Option<Self> {
        Self::read(open_process(id)?.as_fd())
    }

    pub fn read(process: BorrowedFd<'_>) -> Option<Self> {
        let file = fs::openat(process, c"stat", OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut line = [0; 1024];
        let length = rustix::io::read(file, &mut line[..]).ok()?;
        Self::parse(line.get(..length)?)
    }

    /// The line reads `id (name) state parent group session …`, and the name may hold any byte.
    fn parse(line: &[u8]) -> Option<Self> {
        // Positions among the fields that follow the name.
        const STATE: usize = 0;
        const PARENT: usize = 1;
        const GROUP: usize = 2;
        const SESSION: usize = 3;
        const THREADS: usize = 17;
        const START_TIME: usize = 19;

        let opening = line.iter().position(|byte| *byte == b'(')?;
        let closing = line.iter().rposition(|byte| *byte == b')')?;
        let id = str::from_utf8(line.get(..opening)?).ok()?;
        let name = line.get(opening + 1..closing)?;
        let fields = str::from_utf8(line.get(closing + 1..)?).ok()?;
        let field = |position| fields.split_ascii_whitespace().nth(position);

        // A process whose main thread has ended shows as a zombie while its other threads run.
        let is_zombie = matches!(field(STATE)?, "Z" | "X");
        Some(Self {
            id: id.trim().parse().ok()?,
            parent: field(PARENT)?.parse().ok()?,
            group: field(GROUP)?.parse().ok()?,
            session: field(SESSION)?.parse().ok()?,
            start_time: field(START_TIME)?.parse().ok()?,
            is_alive: !is_zombie || field(THREADS)? != "1",
            is_asleep: field(STATE)? == "S",
            is_keeper: name == KEEPER_NAME.to_bytes(),
        })
    }
}
