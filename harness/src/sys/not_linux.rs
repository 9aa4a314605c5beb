//! Stand-ins for what only Linux has.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use super::types::Change;

#[derive(Debug)]
pub(crate) enum Inotify {}

impl Inotify {
    pub fn new() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn watch(&self, _path: &Path, _contents: bool) -> io::Result<i32> {
        match *self {}
    }

    pub fn unwatch(&self, _watch: i32) {
        match *self {}
    }

    pub fn read(&self) -> io::Result<Vec<Change>> {
        match *self {}
    }
}

#[cfg(unix)]
pub(crate) fn probe_unix_socket(path: &Path) -> io::Result<()> {
    std::os::unix::net::UnixStream::connect(path)?;
    Ok(())
}

pub(crate) fn unshare_working_dir() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub(crate) fn restore_working_dir() {}

pub(crate) fn parent_among(_programs: &[&str]) -> Option<String> {
    None
}

pub(crate) fn set_thread_mark(_mark: u16) {}

pub(crate) fn thread_mark() -> Option<u16> {
    None
}

#[derive(Debug)]
pub(crate) enum RangeLocks {}

impl RangeLocks {
    pub fn new() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn hold(&self, _range: Range<i64>) -> io::Result<()> {
        match *self {}
    }

    pub fn is_held_by_another(&self, _range: Range<i64>) -> io::Result<bool> {
        match *self {}
    }
}

pub(crate) fn parent_command_line() -> String {
    String::new()
}
