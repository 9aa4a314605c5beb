//! The directory that holds one proxy's journals.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::format::{self, DAMAGED_EXTENSION, EXTENSION};
use super::live::Journal;
use super::orphan::{Orphan, SweepResult};
use crate::process::state_dir::layout::{self, io_error};
use crate::process::state_dir::lock_file::LockFile;
use crate::util::digest;
use crate::util::error::Error;
use crate::util::files::{default_if_missing, files_with_extension, list_dir};

const PARENT: &str = "journals";

/// The journals of one proxy for one outside thing. Each run has its own.
#[derive(Clone, Debug)]
pub(crate) struct JournalDir {
    path: PathBuf,
    /// The directory's name: the digest of the outside thing, and then that of the proxy.
    key: String,
}

/// An id in some journal.
pub(crate) struct JournalledId {
    pub id: Value,
    journal: PathBuf,
}

impl JournalDir {
    /// The proxy's `declaration` is part of the key, because two proxies may mean different things
    /// by one id.
    pub fn open(external: &str, declaration: &[&str]) -> Result<Self, Error> {
        let key = digest::digest(&[external]) + &digest::digest(declaration);
        let parent = layout::private_dir(&layout::root()?.join(PARENT))?;
        let path = layout::private_dir(&parent.join(&key))?;
        Ok(Self { path, key })
    }

    pub fn all() -> Result<Vec<Self>, Error> {
        let parent = layout::root()?.join(PARENT);
        let paths = default_if_missing(list_dir(&parent))
            .map_err(|error| io_error("read", &parent, &error))?;
        let mut dirs = Vec::new();
        for path in paths {
            if let Some(key) = path.file_name().and_then(|name| name.to_str())
                && path.is_dir()
            {
                dirs.push(Self {
                    key: key.to_owned(),
                    path,
                });
            }
        }
        Ok(dirs)
    }

    /// Keeps other runs from sweeping or starting a journal until the lock is dropped.
    pub fn take_turn(&self) -> Result<LockFile, Error> {
        LockFile::take_turn(&self.path).map_err(|error| io_error("write to", &self.path, &error))
    }

    pub fn start_journal(&self, proxy: &str) -> Result<Journal, Error> {
        Journal::create(&self.path, &self.key, proxy)
    }

    /// Takes over the journals of runs that have ended. Call it during a turn.
    pub fn orphans(&self) -> Vec<Result<Orphan, Error>> {
        let paths = match self.files(EXTENSION) {
            Ok(paths) => paths,
            Err(error) => return vec![Err(error)],
        };
        let mut orphans = Vec::new();
        for path in paths {
            match Orphan::open(&path, &self.key) {
                Ok(Some(orphan)) => orphans.push(Ok(orphan)),
                Ok(None) => {}
                Err(error) => orphans.push(Err(io_error("read", &path, &error))),
            }
        }
        orphans
    }

    /// Returns the journals that were set aside, after their readable entries had been used.
    pub fn damaged(&self) -> Result<Vec<PathBuf>, Error> {
        self.files(DAMAGED_EXTENSION)
    }

    /// Returns the ids that any proxy has journalled for this outside thing, except in the
    /// journals that are `ignored`.
    pub fn ids(&self, ignored: &[PathBuf]) -> Result<Vec<JournalledId>, Error> {
        let (external, _proxy) = self.key.split_at(self.key.len() / 2);
        let mut ids = Vec::new();
        for dir in Self::all()? {
            if !dir.key.starts_with(external) {
                continue;
            }
            for journal in dir.files(EXTENSION)? {
                if !ignored.contains(&journal) {
                    ids.extend(dir.read_ids(&journal)?);
                }
            }
        }
        Ok(ids)
    }

    fn read_ids(&self, journal: &Path) -> Result<Vec<JournalledId>, Error> {
        let bytes = default_if_missing(fs::read(journal))
            .map_err(|error| io_error("read", journal, &error))?;
        let mut ids = Vec::new();
        for (entry, _) in format::read(&self.key, &bytes).entries {
            ids.push(JournalledId {
                id: entry.id,
                journal: journal.to_owned(),
            });
        }
        Ok(ids)
    }

    /// Decides what becomes of an entry of the `orphans` if a live run has been given its id too.
    /// Returns `None` if no run has.
    pub fn result_if_reused(
        &self,
        id: &Value,
        orphans: &[PathBuf],
    ) -> Result<Option<SweepResult>, Error> {
        let mut rivals = self.ids(orphans)?;
        rivals.retain(|rival| rival.id == *id);
        if rivals
            .iter()
            .any(|rival| rival.journal.starts_with(&self.path))
        {
            return Ok(Some(SweepResult::Done));
        }
        // To another proxy the id may mean this session or another, so the session is neither
        // closed nor forgotten.
        if rivals.iter().any(|rival| LockFile::is_held(&rival.journal)) {
            return Ok(Some(SweepResult::Untried));
        }
        Ok(None)
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>, Error> {
        files_with_extension(&self.path, extension)
            .map_err(|error| io_error("read", &self.path, &error))
    }
}
