//! Removes a tree, whatever a test left in it, without following links or entering mounts.
//!
//! A `TempDir` would not do. It gives up at a directory without permissions, empties whatever is
//! mounted inside, and says nothing.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::sys;
use crate::util::files::default_if_missing;

/// A thread that was left behind may still be adding files.
const RETRIES: usize = 2;

/// Succeeds if nothing is at `path` afterwards.
pub(crate) fn tree(path: &Path) -> io::Result<()> {
    let mut retries = 0;
    loop {
        match default_if_missing(sys::remove_tree(path)) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && retries < RETRIES => {
                retries += 1
            }
            result => return result,
        }
    }
}
