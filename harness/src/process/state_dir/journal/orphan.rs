//! The journal of a run that has ended.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use super::format::{self, Contents, DAMAGED_EXTENSION, Entry};
use crate::process::state_dir::layout::io_error;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;
use crate::util::text;

/// It is locked against other sweepers for as long as this lasts.
#[derive(Debug)]
pub(crate) struct Orphan {
    lock: LockFile,
    key: String,
    contents: Contents,
}

/// What a sweep has made of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SweepResult {
    /// The entry is erased.
    Done,
    /// The entry stays, with one more try counted.
    Failed,
    /// The entry stays as it is.
    Untried,
}

impl Orphan {
    /// Returns `None` if the journal's run is alive, or the journal has gone.
    pub(super) fn open(path: &Path, key: &str) -> io::Result<Option<Self>> {
        let Some(lock) = LockFile::take_over(path)? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        (&lock.file).read_to_end(&mut bytes)?;
        Ok(Some(Self {
            lock,
            key: key.to_owned(),
            contents: format::read(key, &bytes),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.lock.path
    }

    pub fn proxy(&self) -> Option<&str> {
        self.contents.proxy.as_deref()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.contents.entries.iter().map(|(entry, _)| entry)
    }

    /// Whether some run, of this release or a later one, could close a session by it.
    pub fn is_useful(&self) -> bool {
        !self.contents.entries.is_empty() || self.contents.newer.is_some()
    }

    /// Says what is wrong with the file, if anything.
    pub fn flaw(&self) -> Option<String> {
        let path = self.path().display();
        if let Some(version) = self.contents.newer {
            return Some(format!(
                "the journal {path} has the newer format {version}; \
                 upgrade session-test to close all of its sessions"
            ));
        }
        if self.contents.unreadable == 0 {
            return None;
        }
        let lines = text::count(self.contents.unreadable, "line");
        let set_aside = self.path().with_extension(DAMAGED_EXTENSION);
        let set_aside = set_aside.file_name().unwrap_or_default().display();
        Some(format!(
            "the journal {path} is damaged: {lines} cannot be read, so close any session named \
             there by hand; once the rest is done with, it is kept as {set_aside}"
        ))
    }

    /// Hands the entries to `sweep_entry`, newest first. Each result is written before the next
    /// call, so that a sweep that is killed loses nothing.
    pub fn sweep(self, sweep_entry: impl FnMut(&Entry) -> SweepResult) -> Result<(), Error> {
        self.rewrite(sweep_entry)
            .map_err(|error| io_error("write", self.path(), error))
    }

    fn rewrite(&self, mut sweep_entry: impl FnMut(&Entry) -> SweepResult) -> io::Result<()> {
        let mut has_entries_left = false;
        for (entry, place) in self.contents.entries.iter().rev() {
            let result = sweep_entry(entry);
            has_entries_left |= result != SweepResult::Done;
            let line = match result {
                SweepResult::Done => String::new(),
                SweepResult::Failed => {
                    let retried = Entry {
                        id: entry.id.clone(),
                        tries: entry.tries + 1,
                    };
                    format::line(&self.key, &retried)
                }
                SweepResult::Untried => continue,
            };
            self.lock.write_at(place.offset, &place.pad(&line))?;
        }

        if has_entries_left {
            Ok(())
        } else if self.contents.unreadable == 0 {
            fs::remove_file(self.path())
        } else if self.contents.newer.is_some() {
            // The release that wrote it can read the rest.
            Ok(())
        } else {
            fs::rename(self.path(), self.path().with_extension(DAMAGED_EXTENSION))
        }
    }
}
