//! Removes a tree, whatever a test left in it, without following links or entering mounts.
//!
//! A `TempDir` would not do. It gives up at a directory without permissions, empties whatever is
//! mounted inside, and says nothing.
//!
//! A thread or process of the test may still be adding files. The tree is then moved aside, so that the
//! writer's paths lead nowhere. One that works in a directory which it has open is outrun.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use crate::sys;
use crate::util::files::{default_if_missing, list_dir};
use crate::util::{real_time, text};

/// How long a writer may keep the tree from becoming empty.
const WRITER_WAIT: Duration = Duration::from_secs(10);

/// Succeeds if what was at `path` is gone afterwards.
pub(crate) fn tree(path: &Path) -> io::Result<()> {
    if try_to_remove(path)? {
        return Ok(());
    }
    let mut aside = path.as_os_str().to_owned();
    aside.push(".removed");
    let path = match fs::rename(path, &aside) {
        Ok(()) => Path::new(&aside),
        Err(_) => path,
    };
    let started = real_time::now();
    while !try_to_remove(path)? {
        if real_time::since(started) > WRITER_WAIT {
            return Err(still_written(path));
        }
    }
    Ok(())
}

/// Returns false if entries were added meanwhile.
fn try_to_remove(path: &Path) -> io::Result<bool> {
    match default_if_missing(sys::remove_tree(path)) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
        Err(error) => Err(error),
    }
}

fn still_written(path: &Path) -> io::Error {
    let entries = list_dir(path).unwrap_or_default();
    let names = entries.iter().filter_map(|entry| entry.file_name());
    let names = text::list(names.map(|name| name.to_string_lossy()), 4, entries.len());
    let message = format!(
        "a thread or process keeps adding files, such as {names} in {}; have the test stop it",
        path.display()
    );
    io::Error::new(ErrorKind::DirectoryNotEmpty, message)
}
