//! The data that the platforms have in common.

use std::ffi::OsString;

/// What happened in a watched place.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Change {
    /// `entry` of the watched directory changed. `None` stands for the watched thing itself.
    At { watch: i32, entry: Option<OsString> },
    /// Events were lost, so anything may have changed.
    Unknown,
}

/// A live process that descends from a child, or is that child.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Descendant {
    pub pid: u32,
    pub has_left_group: bool,
    /// Tells it from a later process with the same id.
    pub(super) start_time: u64,
}

/// How to make a process end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Terminate,
    Kill,
}
