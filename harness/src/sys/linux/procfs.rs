//! What `/proc` says about this process and its ancestors.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::{env, fs};

use super::stat::Stat;
use crate::sys::types::Watched;

/// Returns the arguments of the process that has started this one, each ended by a NUL. With `is_isolated`,
/// that is the one which has started its owner.
pub(crate) fn runner_command_line(is_isolated: bool) -> String {
    let mut runner = starter_of(parent_id().cast_signed());
    if is_isolated {
        runner = runner.and_then(|owner| starter_of(owner.parent));
    }
    let line =
        runner.and_then(|runner| fs::read_to_string(format!("/proc/{}/cmdline", runner.id)).ok());
    line.unwrap_or_default()
}

/// Returns the `parent` of some process, or its owner if it is a keeper.
fn starter_of(parent: i32) -> Option<Stat> {
    let parent = Stat::of(parent)?;
    if parent.is_keeper {
        Stat::of(parent.parent)
    } else {
        Some(parent)
    }
}

/// If one of `programs` has started this process, returns a name that no other process has.
pub(crate) fn parent_among(programs: &[&str]) -> Option<String> {
    let parent = starter_of(parent_id().cast_signed())?;
    let program = fs::read_link(format!("/proc/{}/exe", parent.id)).ok()?;
    if !programs.iter().any(|name| program.ends_with(name)) {
        return None;
    }
    Some(format!("process {} born {}", parent.id, parent.start_time))
}

impl Watched {
    /// Returns the ancestor that has set this variable for its children, if it is still there.
    ///
    /// That is the nearest one that lacks it. But if the runner has died, that one has only adopted
    /// this process, and may live for ever.
    pub fn runner(variable: &str, value: &str, program: &str) -> Option<Self> {
        let entry = format!("{variable}={value}");
        let this = Stat::of(std::process::id().cast_signed())?;
        let mut ancestor = Stat::of(this.parent)?;
        while has_in_environment(ancestor.id, &entry) {
            ancestor = Stat::of(ancestor.parent)?;
        }
        let name = fs::read_to_string(format!("/proc/{}/comm", ancestor.id)).ok()?;
        let may_have_adopted = ancestor.id == 1 || ancestor.session != this.session;
        if may_have_adopted && !name.contains(program) {
            return None;
        }
        Some(Self {
            id: ancestor.id.cast_unsigned(),
            start_time: ancestor.start_time,
        })
    }

    /// When that cannot be told, it is.
    pub fn is_alive(&self) -> bool {
        match Stat::of(self.id.cast_signed()) {
            Some(stat) => stat.is_alive && stat.start_time == self.start_time,
            None => fs::exists(format!("/proc/{}", self.id)).unwrap_or(true),
        }
    }
}

/// Whether a debugger or tracer watches this process, and has this variable itself.
pub(crate) fn has_tracer_with(variable: &str, value: &str) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let tracer = status
        .lines()
        .find_map(|line| line.strip_prefix("TracerPid:"));
    match tracer.map(|id| id.trim().parse()) {
        Some(Ok(id @ 1..)) => has_in_environment(id, &format!("{variable}={value}")),
        _ => false,
    }
}

fn has_in_environment(id: i32, entry: &str) -> bool {
    let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    let mut entries = environment.split(|byte| *byte == 0);
    entries.any(|found| found == entry.as_bytes())
}

/// If this program was started as an argument of its dynamic loader, returns the loader's arguments,
/// which end in the program's path. The loader is then what `current_exe` names.
pub(crate) fn loader_words() -> Vec<OsString> {
    // SAFETY: it takes only a number.
    let has_loader_of_its_own = unsafe { libc::getauxval(libc::AT_BASE) } != 0;
    if has_loader_of_its_own {
        return Vec::new();
    }
    let line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let line = line.strip_suffix(&[0]).unwrap_or(&line);
    let all: Vec<_> = line.split(|byte| *byte == 0).collect();
    let count = all.len().saturating_sub(env::args_os().len());
    let words = all.into_iter().skip(1).take(count);
    words
        .map(|word| OsStr::from_bytes(word).to_owned())
        .collect()
}

/// A thread of this process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadId(i32);

impl ThreadId {
    pub fn current() -> Self {
        // SAFETY: it takes nothing.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as i32)
    }

    /// When that cannot be told, it is.
    pub fn is_asleep(self) -> bool {
        Stat::of(self.0).is_none_or(|stat| stat.is_asleep)
    }
}
