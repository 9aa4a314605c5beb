//! System calls, behind safe functions. `portable` stands in where a platform lacks them.

#![allow(unsafe_code)]

#[cfg(unix)]
mod group;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod unix;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(unix)]
pub(crate) use {group::*, signals::*, unix::*};

unsafe extern "C" {
    // Both are in every C runtime, and sound for any argument of these types.
    safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    safe fn _exit(status: std::ffi::c_int) -> !;
}

pub(crate) fn at_exit(hook: extern "C" fn()) {
    atexit(hook);
}

/// Ends the process from inside an exit hook, where `exit` may not be called again.
pub(crate) fn exit_now(status: i32) -> ! {
    _exit(status)
}

/// What happened in a watched place.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Change<'a> {
    /// To an entry of the watched directory, or with an empty name to the watched thing itself.
    At {
        watch: i32,
        name: &'a std::ffi::OsStr,
    },
    /// Events were lost.
    Unknown,
}

/// A live process that descends from a child, or is that child.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Descendant {
    pub pid: u32,
    /// Whether it has left the child's group.
    pub is_stray: bool,
    /// Tells it from a later process with the same id.
    born: u64,
}

/// How to ask a process to end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Politely,
    ByForce,
}
