//! Shows other processes which creates are in flight, as their sessions are in no journal yet.
//!
//! A mark is a hard link to the run's journal. So making one takes no descriptor, and the journal's
//! lock tells whether its run is alive.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::process::state_dir::lock_file::LockFile;
use crate::sys;
use crate::util::files::files_with_extension;

const EXTENSION: &str = "creating";

/// Drop it once the create's session is in the journal.
#[derive(Debug)]
pub(crate) struct CreateMark {
    path: PathBuf,
    /// Set where the mark is a locked file of its own.
    _lock: Option<File>,
}

/// The creates that other runs had in flight at one moment.
#[derive(Clone, Debug, Default)]
pub(crate) struct ForeignCreates(Vec<PathBuf>);

impl CreateMark {
    pub(super) fn new(journal: &Path, number: u64) -> io::Result<Self> {
        let path = journal.with_extension(format!("{number}.{EXTENSION}"));
        let _lock = sys::link_to_lock(journal, &path)?;
        Ok(Self { path, _lock })
    }
}

impl Drop for CreateMark {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl ForeignCreates {
    /// Adds those in `dir`, except the ones of the journal `own`.
    pub(super) fn add(&mut self, dir: &Path, own: &Path) -> io::Result<()> {
        for mark in files_with_extension(dir, EXTENSION)? {
            // A mark is named `JOURNAL.NUMBER.creating`.
            if mark.with_extension("").file_stem() != own.file_stem() {
                self.0.push(mark);
            }
        }
        Ok(())
    }

    pub fn have_ended(&self) -> bool {
        !self.0.iter().any(|mark| LockFile::is_held(mark))
    }
}

/// Removes the marks of runs that died in the middle of a create.
pub(super) fn remove_dead(dir: &Path) {
    for mark in files_with_extension(dir, EXTENSION).unwrap_or_default() {
        if !LockFile::is_held(&mark) {
            let _ = fs::remove_file(mark);
        }
    }
}
