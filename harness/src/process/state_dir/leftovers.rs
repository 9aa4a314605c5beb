//! What ended runs left in the state directory, for `cargo session-test clean`.

#![allow(missing_docs, reason = "only for `cargo session-test`")]

use std::path::PathBuf;

use super::ended_runs::EndedRun;
use super::journal::{JournalDir, Orphan};
use super::{board, late_errors, layout, remove, sweeps};
use crate::process::settings;
use crate::util::error::Error;
use crate::util::text;

/// Everything that was found. A live run's files are never among it.
#[derive(Debug, Default)]
pub struct Leftovers {
    pub state_dir: PathBuf,
    pub files: Vec<Leftover>,
    pub sessions: Vec<Awaiting>,
    /// Journals that are damaged or from a later release, and errors that came after their run.
    pub warnings: Vec<String>,
    /// What could not be read or removed.
    pub errors: Vec<String>,
}

#[derive(Debug)]
pub struct Leftover {
    pub path: PathBuf,
    pub kind: Kind,
    pub removed: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Kept,
    Abandoned,
    DamagedJournal,
}

/// A journalled session that only a run of its manager can close.
#[derive(Debug)]
pub struct Awaiting {
    pub proxy: String,
    pub id: serde_json::Value,
    pub tries: u8,
    pub journal: PathBuf,
}

/// Lists the leftovers. Unless it is a dry run, it removes all but the journals that a run needs.
pub fn clean(dry_run: bool) -> Result<Leftovers, Error> {
    let mut found = Leftovers {
        state_dir: settings::get()?.state_dir.clone(),
        ..Leftovers::default()
    };
    if settings::get()?.runs_dir().symlink_metadata().is_ok() {
        let dir = layout::runs_dir()?;
        for run in EndedRun::all(&dir)? {
            found.add_files(&run.kept, Kind::Kept, dry_run);
            found.add_files(&run.abandoned, Kind::Abandoned, dry_run);
            if !dry_run {
                run.remove_if_empty();
            }
        }
        if !dry_run {
            sweeps::forget(&dir);
        }
    }
    if found.state_dir.symlink_metadata().is_err() {
        return Ok(found);
    }
    found.add_files(&board::ended()?, Kind::Abandoned, dry_run);
    found.warnings = late_errors::take_all(dry_run)?;
    for dir in JournalDir::all()? {
        let _turn = dir.take_turn()?;
        if !dry_run {
            dir.remove_dead_marks();
        }
        found.add_files(&dir.damaged()?, Kind::DamagedJournal, dry_run);
        for orphan in dir.orphans() {
            match orphan {
                Ok(orphan) => found.add_journal(&orphan, dry_run),
                Err(error) => found.errors.push(error.to_string()),
            }
        }
    }
    Ok(found)
}

impl Leftovers {
    fn add_journal(&mut self, orphan: &Orphan, dry_run: bool) {
        for entry in orphan.entries() {
            self.sessions.push(Awaiting {
                proxy: text::line(orphan.proxy().unwrap_or("?"), 80),
                id: entry.id.clone(),
                tries: entry.tries,
                journal: orphan.path().to_owned(),
            });
        }
        let flaw = orphan.flaw();
        if !orphan.is_useful() {
            let kind = if flaw.is_some() {
                Kind::DamagedJournal
            } else {
                Kind::Abandoned
            };
            self.add_files(&[orphan.path().to_owned()], kind, dry_run);
        }
        self.warnings.extend(flaw);
    }

    fn add_files(&mut self, paths: &[PathBuf], kind: Kind, dry_run: bool) {
        for path in paths {
            let mut removed = false;
            if !dry_run {
                match remove::tree(path) {
                    Ok(()) => removed = true,
                    Err(error) => self
                        .errors
                        .push(Error::io("remove", path, error).to_string()),
                }
            }
            self.files.push(Leftover {
                path: path.clone(),
                kind,
                removed,
            });
        }
    }
}
