//! Lists directories.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Treats what is not there as empty. Other errors stay, because what cannot be read may hold
/// anything.
pub(crate) fn default_if_missing<T: Default>(read: io::Result<T>) -> io::Result<T> {
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        other => other,
    }
}

/// Returns the paths in `dir`, sorted.
pub(crate) fn list_dir(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir)? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// Returns the regular files in `dir` that have this extension, or none if `dir` is missing.
/// Other kinds are left out, because reading a FIFO, say, would never end.
pub(crate) fn files_with_extension(dir: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in default_if_missing(list_dir(dir))? {
        if path.extension().is_some_and(|found| found == extension) && is_regular_file(&path)? {
            paths.push(path);
        }
    }
    Ok(paths)
}

fn is_regular_file(path: &Path) -> io::Result<bool> {
    default_if_missing(fs::symlink_metadata(path).map(|metadata| metadata.is_file()))
}
