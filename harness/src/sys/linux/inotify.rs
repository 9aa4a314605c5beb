//! Events for changes to files.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, Event, ReadFlags, WatchFlags};

use crate::sys::types::Change;

#[derive(Debug)]
pub(crate) struct Inotify(OwnedFd);

impl Inotify {
    pub fn new() -> io::Result<Self> {
        Ok(Self(inotify::init(CreateFlags::CLOEXEC)?))
    }

    /// Watches which entries a directory has. With `contents`, it also watches what is written to
    /// them, or to the file itself.
    ///
    /// The same inode always returns the same number, and keeps the widest interest shown in it.
    pub fn watch(&self, path: &Path, contents: bool) -> io::Result<i32> {
        let mut flags = WatchFlags::MASK_ADD;
        flags |= WatchFlags::CREATE | WatchFlags::MOVE | WatchFlags::DELETE | WatchFlags::ATTRIB;
        flags |= WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        if contents {
            flags |= WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        }
        Ok(inotify::add_watch(&self.0, path, flags)?)
    }

    pub fn unwatch(&self, watch: i32) {
        // Failure means that the inode has gone, and its watch too.
        let _ = inotify::remove_watch(&self.0, watch);
    }

    /// Blocks until something has changed.
    pub fn read(&self) -> io::Result<Vec<Change>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.0, &mut buffer);
        let mut changes = vec![change(&reader.next()?)];
        while !reader.is_buffer_empty() {
            changes.push(change(&reader.next()?));
        }
        Ok(changes)
    }
}

fn change(event: &Event<'_>) -> Change {
    if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
        return Change::Unknown;
    }
    let entry = event
        .file_name()
        .map(|name| OsStr::from_bytes(name.to_bytes()).to_owned());
    Change::At {
        watch: event.wd(),
        entry,
    }
}
