//! What only Linux has.

mod inotify;
mod procfs;
mod socket;
mod working_dir;

pub(crate) use self::inotify::Inotify;
pub(crate) use self::procfs::{descendants, parent_among};
pub(crate) use self::socket::probe_unix_socket;
pub(crate) use self::working_dir::{restore_working_dir, unshare_working_dir};
