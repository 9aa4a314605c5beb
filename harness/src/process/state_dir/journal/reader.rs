//! Looks ids up in other runs' journals, without reading them whole each time.
//!
//! A journal is emptied only while it is short. Past that length lines are only appended and
//! blanked, so what has been read once can hide no new entry.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::format::{self, LONGEST_TO_EMPTY, Place};
use crate::process::state_dir::layout::io_error;
use crate::sys;
use crate::util::error::Error;
use crate::util::files::default_if_missing;

#[derive(Debug, Default)]
pub(crate) struct JournalReader(HashMap<PathBuf, Seen>);

/// What has been read of one journal.
#[derive(Debug, Default)]
struct Seen {
    lines: Vec<u8>,
    /// The latest line of each id, by the id's JSON text. It may have been blanked since.
    places: HashMap<String, Place>,
}

/// Whether it has a session that no sweep has tried to close. Is true as well if that cannot be told.
pub(crate) fn may_have_untried(journal: &Path) -> bool {
    let Ok(bytes) = default_if_missing(fs::read(journal)) else {
        return true;
    };
    let entries = format::read(key_of(journal), &bytes).entries;
    entries.iter().any(|(entry, _)| entry.tries == 0)
}

impl JournalReader {
    pub(super) fn has_entry(&mut self, journal: &Path, id: &Value) -> Result<bool, Error> {
        let seen = self.0.entry(journal.to_owned()).or_default();
        default_if_missing(seen.has_entry(journal, id))
            .map_err(|error| io_error("read", journal, error))
    }
}

impl Seen {
    fn has_entry(&mut self, journal: &Path, id: &Value) -> io::Result<bool> {
        let key = key_of(journal);
        let file = sys::outlast_other_users(|| File::open(journal))?;
        self.catch_up(&file, key)?;
        let Some(place) = self.places.get(&id.to_string()) else {
            return Ok(false);
        };
        let line = read_at(&file, place.offset, place.length as u64)?;
        Ok(!format::read(key, &line).entries.is_empty())
    }

    fn catch_up(&mut self, file: &File, key: &str) -> io::Result<()> {
        let length = self.lines.len() as u64;
        let may_have_been_emptied = length <= LONGEST_TO_EMPTY || file.metadata()?.len() < length;
        if may_have_been_emptied && read_at(file, 0, length)? != self.lines {
            *self = Self::default();
        }

        let start = self.lines.len() as u64;
        let mut new_lines = read_at(file, start, u64::MAX)?;
        let last_line_feed = new_lines.iter().rposition(|byte| *byte == b'\n');
        new_lines.truncate(last_line_feed.map_or(0, |position| position + 1));
        for (entry, mut place) in format::read(key, &new_lines).entries {
            place.offset += start;
            self.places.insert(entry.id.to_string(), place);
        }
        self.lines.extend(new_lines);
        Ok(())
    }
}

fn read_at(mut file: &File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A journal's key is the name of its directory.
fn key_of(journal: &Path) -> &str {
    let dir_name = journal.parent().and_then(Path::file_name);
    dir_name.and_then(|name| name.to_str()).unwrap_or_default()
}
