//! What `/proc` says about other processes.

use std::fs;
use std::os::unix::process::parent_id;

use crate::sys::types::Descendant;

/// Returns the live members of the group that `leader` leads, and those who have left it.
///
/// One that has left is recognised by `marker`, a variable that it inherited, by its parent, or by
/// being `known` from an earlier call.
pub(crate) fn descendants(leader: u32, marker: &str, known: &[Descendant]) -> Vec<Descendant> {
    // No descendant is older than the leader, which spares reading most environments.
    let earliest_start = Stat::read(leader).map_or(0, |leader| leader.start_time);

    let mut generation = Vec::new();
    let mut others = Vec::new();
    for process in Stat::read_all() {
        if !process.is_alive || process.start_time < earliest_start {
            continue;
        }
        let is_in_group = process.group == leader || process.pid == leader;
        if is_in_group || process.is_among(known) || has_variable(process.pid, marker) {
            generation.push(process);
        } else {
            others.push(process);
        }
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
