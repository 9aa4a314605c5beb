//! Stand-ins for what only Linux has.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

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

#[cfg(unix)]
pub(crate) fn parent_among(_programs: &[&str]) -> Option<String> {
    None
}

pub(crate) const THREAD_MARKS: u16 = u16::MAX;
pub(crate) const ARE_THREAD_MARKS_INHERITED: bool = false;

thread_local! {
    static MARK: Cell<Option<u16>> = const { Cell::new(None) };
}

pub(crate) fn clear_thread_mark() {
    MARK.set(None);
}

pub(crate) fn set_thread_mark(mark: u16) {
    MARK.set(Some(mark));
}

pub(crate) fn thread_mark() -> Option<u16> {
    MARK.get()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadId;

impl ThreadId {
    pub fn current() -> Self {
        Self
    }

    pub fn is_asleep(self) -> bool {
        true
    }
}

pub(crate) fn loader_words() -> Vec<OsString> {
    Vec::new()
}

pub(crate) fn first_working_dir() -> Option<PathBuf> {
    None
}

pub(crate) fn first_variables() -> Option<Vec<(OsString, OsString)>> {
    None
}

pub(crate) fn are_variables_untouched() -> bool {
    false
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

pub(crate) fn has_tracer_with(_variable: &str, _value: &str) -> bool {
    false
}

pub(crate) fn runner_command_line(_is_isolated: bool) -> String {
    String::new()
}
