//! What `/proc` says about other processes.

use std::fs;
use std::os::unix::process::parent_id;

use crate::sys::types::Descendant;

/// Returns the arguments of the process that started this one, each ended by a NUL.
pub(crate) fn parent_command_line() -> String {
    fs::read_to_string(format!("/proc/{}/cmdline", parent_id())).unwrap_or_default()
}

/// Returns the live members of the group that `leader` leads, and those who have left it.
///
/// A descendant is recognised by `marker`, a variable that it inherited, by its parent, or by being
/// `known` from an earlier call. The group's id proves something only while it cannot have been
/// given out again: while the leader is unreaped, or a recognised descendant is in the group.
pub(crate) fn descendants(
    leader: u32,
    is_leader_unreaped: bool,
    marker: &str,
    known: &[Descendant],
) -> Vec<Descendant> {
    // No descendant is older than the leader, which spares reading most environments.
    let earliest_start = match Stat::read(leader) {
        Some(leader) if is_leader_unreaped => leader.start_time,
        _ => 0,
    };
    let mut others = Stat::read_all();
    others.retain(|process| process.is_alive && process.start_time >= earliest_start);

    let is_recognised = |process: &mut Stat| {
        let is_leader = is_leader_unreaped && process.pid == leader;
        is_leader || process.is_among(known) || has_variable(process.pid, marker)
    };
    let mut generation: Vec<_> = others.extract_if(.., is_recognised).collect();
    if is_leader_unreaped || generation.iter().any(|process| process.group == leader) {
        generation.extend(others.extract_if(.., |process| process.group == leader));
    }

    let mut found = Vec::new();
    while !generation.is_empty() {
        for process in &generation {
            found.push(Descendant {
                pid: process.pid,
                has_left_group: process.group != leader,
                start_time: process.start_time,
            });
        }
        let is_child =
            |other: &mut Stat| generation.iter().any(|parent| parent.pid == other.parent);
        generation = others.extract_if(.., is_child).collect();
    }
    found
}

/// If this process's parent is one of `programs`, returns a name that no other process has.
pub(crate) fn parent_among(programs: &[&str]) -> Option<String> {
    let parent = Stat::read(parent_id())?;
    let program = fs::read_link(format!("/proc/{}/exe", parent.pid)).ok()?;
    if !programs.iter().any(|name| program.ends_with(name)) {
        return None;
    }
    Some(format!("process {} born {}", parent.pid, parent.start_time))
}

fn has_variable(pid: u32, name: &str) -> bool {
    let prefix = format!("{name}=");
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let mut entries = environment.split(|byte| *byte == 0);
    entries.any(|entry| entry.starts_with(prefix.as_bytes()))
}

/// Some fields of `/proc/PID/stat`.
struct Stat {
    pid: u32,
    is_alive: bool,
    parent: u32,
    group: u32,
    start_time: u64,
}

impl Stat {
    fn read_all() -> Vec<Self> {
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        let pid_of = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
        entries
            .flatten()
            .filter_map(pid_of)
            .filter_map(Self::read)
            .collect()
    }

    fn read(pid: u32) -> Option<Self> {
        // Positions among the fields that follow the program's name.
        const STATE: usize = 0;
        const PARENT: usize = 1;
        const GROUP: usize = 2;
        const THREADS: usize = 17;
        const START_TIME: usize = 19;

        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name may hold anything, parentheses included.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let fields: Vec<_> = str::from_utf8(after_name)
            .ok()?
            .split_whitespace()
            .collect();
        // A process whose main thread has ended shows as a zombie while its other threads run.
        let is_zombie = matches!(*fields.get(STATE)?, "Z" | "X");
        Some(Self {
            pid,
            is_alive: !is_zombie || *fields.get(THREADS)? != "1",
            parent: fields.get(PARENT)?.parse().ok()?,
            group: fields.get(GROUP)?.parse().ok()?,
            start_time: fields.get(START_TIME)?.parse().ok()?,
        })
    }

    fn is_among(&self, known: &[Descendant]) -> bool {
        known
            .iter()
            .any(|known| known.pid == self.pid && known.start_time == self.start_time)
    }
}
