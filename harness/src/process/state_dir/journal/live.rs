//! The journal that this run writes.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::format::{self, EXTENSION, Entry, LONGEST_TO_EMPTY, Place};
use super::marks::{CreateMark, ForeignCreates};
use super::reader::JournalReader;
use crate::process::shortage;
use crate::process::state_dir::layout::io_error;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;
use crate::util::files::files_with_extension;

#[derive(Debug)]
pub(crate) struct Journal {
    lock: LockFile,
    dir: PathBuf,
    key: String,
    header_length: u64,
    length: u64,
    /// The open sessions, by the JSON text of their ids.
    open: HashMap<String, OpenSession>,
    marks_so_far: u64,
    /// Dead runs' journals that this run has locked, and that therefore look alive.
    pub orphans: HashSet<PathBuf>,
    reader: JournalReader,
    /// This is given up when descriptors have run out, as a close must look at other runs first.
    spare_descriptor: Option<File>,
}

#[derive(Debug)]
struct OpenSession {
    line: Place,
    /// The journals that had its id when it was created, for a session that must have vanished.
    earlier_holders: Vec<PathBuf>,
}

impl Journal {
    pub(super) fn create(dir: &Path, key: &str, proxy: &str) -> Result<Self, Error> {
        let lock =
            LockFile::create(dir, EXTENSION).map_err(|error| io_error("write to", dir, error))?;
        let header = format::header(proxy);
        if let Err(error) = lock.write_at(0, header.as_bytes()) {
            let _ = fs::remove_file(&lock.path);
            return Err(io_error("write", &lock.path, error));
        }
        Ok(Self {
            lock,
            dir: dir.to_owned(),
            key: key.to_owned(),
            header_length: header.len() as u64,
            length: header.len() as u64,
            open: HashMap::new(),
            marks_so_far: 0,
            orphans: HashSet::new(),
            reader: JournalReader::default(),
            spare_descriptor: File::open(dir).ok(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.lock.path
    }

    /// Returns `None` if the file system has no links or no room. The create can go on all the same.
    pub fn mark_create(&mut self) -> Option<CreateMark> {
        self.marks_so_far += 1;
        CreateMark::new(&self.lock.path, self.marks_so_far).ok()
    }

    /// Returns the creates that other runs of this proxy have in flight.
    pub fn foreign_creates(&mut self) -> Result<ForeignCreates, Error> {
        self.read_with_spare_descriptor(|journal| {
            let mut creates = ForeignCreates::default();
            creates
                .add(&journal.dir, &journal.lock.path)
                .map_err(|error| io_error("read", &journal.dir, error))?;
            Ok(creates)
        })
    }

    /// Whether another live run of this proxy has been given the id since this run was.
    pub fn has_later_holder(&mut self, id: &Value) -> Result<bool, Error> {
        self.read_with_spare_descriptor(|journal| {
            let mut holders = journal.other_holders(id)?;
            if let Some(session) = journal.open.get(&id.to_string()) {
                holders.retain(|holder| !session.earlier_holders.contains(holder));
            }
            Ok(holders.iter().any(|holder| LockFile::is_held(holder)))
        })
    }

    fn read_with_spare_descriptor<T>(
        &mut self,
        read: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut result = read(self);
        if result.as_ref().is_err_and(shortage::is_cause_of) {
            self.spare_descriptor = None;
            result = read(self);
        }
        if self.spare_descriptor.is_none() {
            self.spare_descriptor = File::open(&self.dir).ok();
        }
        result
    }

    fn other_holders(&mut self, id: &Value) -> Result<Vec<PathBuf>, Error> {
        let journals = files_with_extension(&self.dir, EXTENSION)
            .map_err(|error| io_error("read", &self.dir, error))?;
        let mut holders = Vec::new();
        for journal in journals {
            let is_another_runs = journal != self.lock.path && !self.orphans.contains(&journal);
            if is_another_runs && self.reader.has_entry(&journal, id)? {
                holders.push(journal);
            }
        }
        Ok(holders)
    }

    pub fn record(&mut self, id: Value) -> Result<(), Error> {
        let id_text = id.to_string();
        // If they cannot be read, one that shows up later counts as the newer, which does no harm.
        let earlier_holders = self.other_holders(&id).unwrap_or_default();
        if let Some(session) = self.open.get_mut(&id_text) {
            session.earlier_holders = earlier_holders;
            return Ok(());
        }
        let line = format::line(&self.key, &Entry { id, tries: 0 });
        let place = Place {
            offset: self.length,
            length: line.len(),
        };
        let line = line + "\n";
        if let Err(error) = self.lock.write_at(place.offset, line.as_bytes()) {
            let _ = self.lock.file.set_len(self.length);
            return Err(io_error("write", &self.lock.path, error));
        }
        self.open.insert(
            id_text,
            OpenSession {
                line: place,
                earlier_holders,
            },
        );
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn erase(&mut self, id: &Value) -> Result<(), Error> {
        let Some(OpenSession { line, .. }) = self.open.remove(&id.to_string()) else {
            return Ok(());
        };
        let erased = if self.open.is_empty() && self.length <= LONGEST_TO_EMPTY {
            self.truncate()
        } else {
            self.lock.write_at(line.offset, &line.pad(""))
        };
        erased.map_err(|error| io_error("write", &self.lock.path, error))
    }

    fn truncate(&mut self) -> io::Result<()> {
        self.lock.file.set_len(self.header_length)?;
        self.length = self.header_length;
        Ok(())
    }

    pub fn remove_if_empty(&self) {
        if self.open.is_empty() {
            let _ = fs::remove_file(&self.lock.path);
        }
    }
}
