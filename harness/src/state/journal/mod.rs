//! The record of a run's external sessions, from which a later run closes them if this one dies.

mod format;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use self::format::Entry;
use self::format::{Contents, Place};
use super::lock_file::LockFile;
use super::{entries, failed, files_ending, or_nothing};
use crate::error::Error;
use crate::{digest, text};

const EXTENSION: &str = "journal";
const DAMAGED: &str = "damaged";

/// The journals of one proxy for one outside thing, one for each run.
#[derive(Clone, Debug)]
pub(crate) struct Shelf {
    dir: PathBuf,
    key: String,
}

impl Shelf {
    /// The proxy's `declaration` is part of the key, as two proxies may mean different things by one id.
    pub fn open(external: &str, declaration: &[&str]) -> Result<Self, Error> {
        let key = digest::digest(&[external]) + &digest::digest(declaration);
        Ok(Self {
            dir: super::private_dir(&super::dir("journals")?.join(&key))?,
            key,
        })
    }

    pub(super) fn all(root: &Path) -> Result<Vec<Self>, Error> {
        let journals = root.join("journals");
        let dirs = entries(&journals).map_err(|error| failed("read", &journals, &error))?;
        let shelf = |dir: PathBuf| {
            Some(Self {
                key: dir.file_name()?.to_str()?.to_owned(),
                dir,
            })
        };
        Ok(dirs
            .into_iter()
            .filter(|dir| dir.is_dir())
            .filter_map(shelf)
            .collect())
    }

    /// Keeps other runs from sweeping or starting a journal meanwhile.
    pub fn take_turn(&self) -> Result<LockFile, Error> {
        LockFile::take_turn(&self.dir).map_err(|error| failed("write to", &self.dir, &error))
    }

    /// The journals of runs that have ended. Call it during a turn.
    pub fn orphans(&self) -> Vec<Result<Orphan, Error>> {
        let open = |path: &PathBuf| {
            let Some(lock) = LockFile::inherit(path)? else {
                return Ok(None);
            };
            let mut bytes = Vec::new();
            (&lock.file).read_to_end(&mut bytes)?;
            Ok(Some(Orphan {
                contents: format::read(&self.key, &bytes),
                key: self.key.clone(),
                lock,
            }))
        };
        let orphan = |path| {
            open(path)
                .map_err(|error| failed("read", path, &error))
                .transpose()
        };
        match &self.files(EXTENSION) {
            Ok(journals) => journals.iter().filter_map(orphan).collect(),
            Err(error) => vec![Err(error.clone())],
        }
    }

    /// Each id that any proxy has journalled for this outside thing, with its journal, unless that is among `except`.
    pub fn ids(&self, except: &[PathBuf]) -> Result<Vec<(Value, PathBuf)>, Error> {
        let (external, _) = self.key.split_at(self.key.len() / 2);
        let mut ids = Vec::new();
        for shelf in Self::all(&super::root()?)?
            .iter()
            .filter(|shelf| shelf.key.starts_with(external))
        {
            for path in shelf
                .files(EXTENSION)?
                .into_iter()
                .filter(|path| !except.contains(path))
            {
                let bytes =
                    or_nothing(fs::read(&path)).map_err(|error| failed("read", &path, &error))?;
                ids.extend(
                    format::read(&shelf.key, &bytes)
                        .entries
                        .into_iter()
                        .map(|(entry, _)| (entry.id, path.clone())),
                );
            }
        }
        Ok(ids)
    }

    /// What becomes of an entry in one of the `ended` journals, if a live run has recorded its id too.
    pub fn if_reused(&self, id: &Value, ended: &[PathBuf]) -> Result<Option<Settled>, Error> {
        let mut rivals = self.ids(ended)?;
        rivals.retain(|(other, _)| other == id);
        if rivals
            .iter()
            .any(|(_, journal)| journal.starts_with(&self.dir))
        {
            return Ok(Some(Settled::Done));
        }
        // To another proxy the id may mean this session or another, so it is neither closed nor forgotten.
        Ok(rivals
            .iter()
            .any(|(_, journal)| LockFile::is_held(journal))
            .then_some(Settled::Untried))
    }

    /// Journals that were set aside, after their readable entries had been used.
    pub(super) fn damaged(&self) -> Result<Vec<PathBuf>, Error> {
        self.files(DAMAGED)
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>, Error> {
        files_ending(&self.dir, extension).map_err(|error| failed("read", &self.dir, &error))
    }

    pub fn start_journal(&self, proxy: &str) -> Result<Journal, Error> {
        let header = format::header(proxy);
        let lock = LockFile::create(&self.dir, EXTENSION)
            .map_err(|error| failed("write to", &self.dir, &error))?;
        let journal = Journal {
            key: self.key.clone(),
            start: header.len() as u64,
            end: header.len() as u64,
            open: HashMap::new(),
            lock,
        };
        match write_at(&journal.lock.file, 0, header.as_bytes()) {
            Ok(()) => Ok(journal),
            Err(error) => {
                journal.remove_if_empty();
                Err(failed("write", &journal.lock.path, &error))
            }
        }
    }
}

/// This run's journal.
#[derive(Debug)]
pub(crate) struct Journal {
    lock: LockFile,
    key: String,
    /// Where the entries start and end.
    start: u64,
    end: u64,
    open: HashMap<String, Place>,
}

impl Journal {
    pub fn record(&mut self, id: Value) -> Result<(), Error> {
        let name = id.to_string();
        if self.open.contains_key(&name) {
            return Ok(());
        }
        let line = format::line(&self.key, &Entry { id, tries: 0 }) + "\n";
        if let Err(error) = write_at(&self.lock.file, self.end, line.as_bytes()) {
            let _ = self.lock.file.set_len(self.end);
            return Err(failed("write", &self.lock.path, &error));
        }
        self.open.insert(
            name,
            Place {
                offset: self.end,
                length: line.len() - 1,
            },
        );
        self.end += line.len() as u64;
        Ok(())
    }

    pub fn erase(&mut self, id: &Value) -> Result<(), Error> {
        let Some(place) = self.open.remove(&id.to_string()) else {
            return Ok(());
        };
        let erased = if self.open.is_empty() {
            self.lock
                .file
                .set_len(self.start)
                .map(|()| self.end = self.start)
        } else {
            overwrite(&self.lock.file, place, "")
        };
        erased.map_err(|error| failed("write", &self.lock.path, &error))
    }

    pub fn remove_if_empty(&self) {
        if self.open.is_empty() {
            let _ = fs::remove_file(&self.lock.path);
        }
    }
}

/// The journal of a run that has ended.
#[derive(Debug)]
pub(crate) struct Orphan {
    lock: LockFile,
    key: String,
    contents: Contents,
}

/// What a sweep has made of an entry.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Settled {
    Done,
    /// It stays, with one more try counted.
    Failed,
    Untried,
}

impl Orphan {
    pub fn path(&self) -> &Path {
        &self.lock.path
    }

    pub fn proxy(&self) -> Option<&str> {
        self.contents.proxy.as_deref()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.contents.entries.iter().map(|(entry, _)| entry)
    }

    /// Whether no run, of this release or a later one, could close anything by it.
    pub fn is_spent(&self) -> bool {
        self.contents.entries.is_empty() && self.contents.newer.is_none()
    }

    /// What is wrong with the file, if anything.
    pub fn flaw(&self) -> Option<String> {
        let (path, lines) = (
            self.path().display(),
            text::count(self.contents.unreadable, "line"),
        );
        match (self.contents.newer, self.contents.unreadable) {
            (Some(version), _) => Some(format!(
                "the journal {path} has the newer format {version}; upgrade session-test to close all of its sessions"
            )),
            (None, 0) => None,
            (None, _) => Some(format!(
                "the journal {path} is damaged: {lines} cannot be read, so close any session named there by hand; \
                 once the rest is done with, it is kept as {}",
                self.path()
                    .with_extension(DAMAGED)
                    .file_name()
                    .unwrap_or_default()
                    .display()
            )),
        }
    }

    /// Goes through the entries, newest first. Each answer is on disk before the next question.
    pub fn settle(self, mut settle: impl FnMut(&Entry) -> Settled) -> Result<(), Error> {
        let Self {
            lock,
            key,
            contents,
        } = self;
        let failure = |error| failed("write", &lock.path, &error);
        let mut any_left = false;
        for (entry, place) in contents.entries.into_iter().rev() {
            let line = match settle(&entry) {
                Settled::Done => String::new(),
                Settled::Failed => format::line(
                    &key,
                    &Entry {
                        tries: entry.tries + 1,
                        ..entry
                    },
                ),
                Settled::Untried => format::line(&key, &entry),
            };
            any_left |= !line.is_empty();
            overwrite(&lock.file, place, &line).map_err(failure)?;
        }
        match (any_left, contents.unreadable, contents.newer) {
            (false, 0, _) => fs::remove_file(&lock.path).map_err(failure),
            (false, _, None) => {
                fs::rename(&lock.path, lock.path.with_extension(DAMAGED)).map_err(failure)
            }
            _ => Ok(()),
        }
    }
}

/// Replaces a line with one that is no longer, padded with spaces.
fn overwrite(file: &File, place: Place, line: &str) -> io::Result<()> {
    let padded: Vec<u8> = line
        .bytes()
        .chain(std::iter::repeat(b' '))
        .take(place.length)
        .collect();
    write_at(file, place.offset, &padded)
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
