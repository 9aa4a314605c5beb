//! The journal that this run writes.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;

use serde_json::Value;

use super::format::{self, EXTENSION, Entry, Place};
use crate::process::state_dir::layout::io_error;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;

#[derive(Debug)]
pub(crate) struct Journal {
    lock: LockFile,
    key: String,
    header_length: u64,
    length: u64,
    /// The line of each open session, by the JSON text of its id.
    open: HashMap<String, Place>,
}

impl Journal {
    pub(super) fn create(dir: &Path, key: &str, proxy: &str) -> Result<Self, Error> {
        let lock =
            LockFile::create(dir, EXTENSION).map_err(|error| io_error("write to", dir, &error))?;
        let header = format::header(proxy);
        if let Err(error) = lock.write_at(0, header.as_bytes()) {
            let _ = fs::remove_file(&lock.path);
            return Err(io_error("write", &lock.path, &error));
        }
        Ok(Self {
            lock,
            key: key.to_owned(),
            header_length: header.len() as u64,
            length: header.len() as u64,
            open: HashMap::new(),
        })
    }

    pub fn record(&mut self, id: Value) -> Result<(), Error> {
        let id_text = id.to_string();
        if self.open.contains_key(&id_text) {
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
            return Err(io_error("write", &self.lock.path, &error));
        }
        self.open.insert(id_text, place);
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn erase(&mut self, id: &Value) -> Result<(), Error> {
        let Some(place) = self.open.remove(&id.to_string()) else {
            return Ok(());
        };
        let erased = if self.open.is_empty() {
            self.truncate()
        } else {
            self.lock.write_at(place.offset, &place.pad(""))
        };
        erased.map_err(|error| io_error("write", &self.lock.path, &error))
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
