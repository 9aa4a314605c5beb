//! The directory that holds one proxy's journals.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::format::{self, DAMAGED_EXTENSION, EXTENSION};
use super::live::Journal;
use super::marks::{self, ForeignCreates};
use super::orphan::{Orphan, SweepResult};
use super::reader::JournalReader;
use crate::process::state_dir::layout::{self, io_error};
use crate::process::state_dir::lock_file::LockFile;
use crate::sys;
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
            .map_err(|error| io_error("read", &parent, error))?;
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
        LockFile::take_turn(&self.path).map_err(|error| io_error("write to", &self.path, error))
    }

    pub fn start_journal(&self, proxy: &str) -> Result<Journal, Error> {
        Journal::create(&self.path, &self.key, proxy)
    }

    /// Call it before [`orphans`](Self::orphans), whose locks would make the marks look alive.
    pub fn remove_dead_marks(&self) {
        marks::remove_dead(&self.path);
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
                Err(error) => orphans.push(Err(io_error("read", &path, error))),
            }
        }
        orphans
    }

    /// Returns the journals that were set aside, after their readable entries had been used.
    pub fn damaged(&self) -> Result<Vec<PathBuf>, Error> {
        self.files(DAMAGED_EXTENSION)
    }

    /// Returns the ids that any proxy has journalled for this outside thing.
    pub fn ids(&self) -> Result<Vec<Value>, Error> {
        let mut ids = Vec::new();
        for dir in self.with_siblings()? {
            for journal in dir.files(EXTENSION)? {
                let bytes = default_if_missing(sys::outlast_other_users(|| fs::read(&journal)))
                    .map_err(|error| io_error("read", &journal, error))?;
                let entries = format::read(&dir.key, &bytes).entries;
                ids.extend(entries.into_iter().map(|(entry, _)| entry.id));
            }
        }
        Ok(ids)
    }

    /// Returns the creates that any proxy has in flight for this outside thing, except in `own`.
    pub fn foreign_creates(&self, own: &Path) -> Result<ForeignCreates, Error> {
        let mut creates = ForeignCreates::default();
        for dir in self.with_siblings()? {
            creates
                .add(&dir.path, own)
                .map_err(|error| io_error("read", &dir.path, error))?;
        }
        Ok(creates)
    }

    /// Decides what becomes of an entry of the `orphans` if a live run has been given its id too.
    /// Returns `None` if no run has.
    pub fn result_if_reused(
        &self,
        id: &Value,
        orphans: &HashSet<PathBuf>,
        reader: &mut JournalReader,
    ) -> Result<Option<SweepResult>, Error> {
        let mut result = None;
        for dir in self.with_siblings()? {
            for journal in dir.files(EXTENSION)? {
                if orphans.contains(&journal) || !reader.has_entry(&journal, id)? {
                    continue;
                }
                if dir.key == self.key {
                    return Ok(Some(SweepResult::Done));
                }
                // To another proxy the id may mean this session or another, so the session is
                // neither closed nor forgotten.
                if LockFile::is_held(&journal) {
                    result = Some(SweepResult::Untried);
                }
            }
        }
        Ok(result)
    }

    /// Returns the directories of all proxies for this outside thing.
    fn with_siblings(&self) -> Result<Vec<Self>, Error> {
        let (external, _proxy) = self.key.split_at(self.key.len() / 2);
        let mut dirs = Self::all()?;
        dirs.retain(|dir| dir.key.starts_with(external));
        Ok(dirs)
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>, Error> {
        files_with_extension(&self.path, extension)
            .map_err(|error| io_error("read", &self.path, error))
    }
}
