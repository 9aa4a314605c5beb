//! What only Linux has.
//!
//! Sockets and threads go through libc. rustix's features for them would add a tenth to a cold build.

mod at_start;
mod inotify;
mod procfs;
mod range_lock;
mod socket;
pub(super) mod stat;
mod thread_mark;
mod working_dir;

pub(crate) use self::at_start::{are_variables_untouched, first_variables, first_working_dir};
pub(crate) use self::inotify::Inotify;
pub(crate) use self::procfs::{
    ThreadId, has_tracer_with, loader_words, parent_among, runner_command_line,
};
pub(crate) use self::range_lock::RangeLocks;
pub(crate) use self::socket::probe_unix_socket;
pub(crate) use self::thread_mark::{
    ARE_THREAD_MARKS_INHERITED, THREAD_MARKS, clear_thread_mark, set_thread_mark, thread_mark,
};
pub(crate) use self::working_dir::{restore_working_dir, unshare_working_dir};
