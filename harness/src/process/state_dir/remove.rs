//! Removes a tree, whatever a test left in it, without following links.
//!
//! A `TempDir` would not do. It gives up at a directory without permissions, and says nothing.

use std::fs;
use std::io;
use std::path::Path;

use crate::sys;
use crate::util::files::{default_if_missing, list_dir};

/// Succeeds if nothing is at `path` afterwards.
pub(crate) fn tree(path: &Path) -> io::Result<()> {
    default_if_missing(remove_existing(path))
}

fn remove_existing(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    if fs::remove_dir_all(path).is_err() {
        flatten(path)?;
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

/// Removes the files under `root`, and restores the permissions that this needs. Each directory is
/// moved up to the root before it is emptied, so that no depth outgrows a path or the descriptors.
fn flatten(root: &Path) -> io::Result<()> {
    // Where this fails, so does the next step, with the better message.
    let _ = sys::grant_owner_all(root);
    let mut dirs = vec![root.to_owned()];
    let mut number = 0_u64;
    while let Some(dir) = dirs.pop() {
        for path in list_dir(&dir)? {
            if !fs::symlink_metadata(&path)?.is_dir() {
                fs::remove_file(path)?;
                continue;
            }
            let _ = sys::grant_owner_all(&path);
            while root.join(number.to_string()).symlink_metadata().is_ok() {
                number += 1;
            }
            let moved = root.join(number.to_string());
            fs::rename(path, &moved)?;
            dirs.push(moved);
        }
    }
    Ok(())
}
