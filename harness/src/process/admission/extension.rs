//! Keeps an isolated test's locks beyond the end of its process, until what that has started is gone too.
//!
//! The parent locks a file in the queue, and the child names its request after that. The request is
//! then alive for as long as either file is locked.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::process::settings;
use crate::process::state_dir::layout;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;
use crate::util::files::files_with_extension;

/// That of a request's file.
pub(super) const OF_REQUEST: &str = "claims2";
const OF_PARENT: &str = "parent";

pub(crate) struct Extension(LockFile);

impl Extension {
    pub fn new() -> Result<Self, Error> {
        let dir = layout::queue_dir()?;
        match LockFile::create(&dir, OF_PARENT) {
            Ok(file) => Ok(Self(file)),
            Err(error) => Err(layout::io_error("queue in", &dir, error)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }
}

impl Drop for Extension {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path().with_extension(OF_REQUEST));
        let _ = fs::remove_file(self.path());
    }
}

/// Returns the path for a request of this process, if its parent extends one and none has that path.
pub(super) fn free_path() -> Option<PathBuf> {
    let isolated = settings::get().ok()?.isolated.as_ref()?;
    let path = isolated.extension.as_ref()?.with_extension(OF_REQUEST);
    if path.exists() { None } else { Some(path) }
}

pub(super) fn is_alive(request: &Path) -> bool {
    LockFile::is_held(request) || LockFile::is_held(&request.with_extension(OF_PARENT))
}

/// Removes the files of parents that were killed.
pub(super) fn remove_dead(dir: &Path) -> io::Result<()> {
    for path in files_with_extension(dir, OF_PARENT)? {
        if let Ok(Some(dead)) = LockFile::take_over(&path) {
            let _ = fs::remove_file(&dead.path);
        }
    }
    Ok(())
}
