//! Removes a tree whatever a test left in it, without following links.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::sys;

pub(crate) fn tree(path: &Path) -> io::Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| dismantle(path)),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Gives back the permissions that removal needs. Each directory is moved up to the root before it
/// is emptied, so that no depth outgrows a path or the descriptor limit.
fn dismantle(root: &Path) -> io::Result<()> {
    let mut spare_names = (0_u64..)
        .map(|number| root.join(number.to_string()))
        .filter(|path| path.symlink_metadata().is_err());
    let mut dirs = vec![root.to_owned()];
    // Where this fails, so does the next step, with the better message.
    let _ = sys::grant_owner_all(root);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(&dir)?.collect::<io::Result<Vec<_>>>()? {
            if entry.file_type()?.is_dir() {
                let _ = sys::grant_owner_all(&entry.path());
                let raised = spare_names.next().expect("the numbers never run out");
                fs::rename(entry.path(), &raised)?;
                dirs.push(raised);
            } else {
                fs::remove_file(entry.path())?;
            }
        }
    }
    fs::remove_dir_all(root)
}
