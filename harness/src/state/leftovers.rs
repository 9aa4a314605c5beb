//! What ended runs left in the state directory, for `cargo session-test clean`.

#![allow(missing_docs, reason = "only for `cargo session-test`")]

use std::path::PathBuf;

use super::journal::Shelf;
use super::remove;
use super::runs::Ended;
use crate::error::Error;
use crate::{settings, text};

/// Everything that was found. A live run's files are never among it.
#[derive(Debug, Default)]
pub struct Leftovers {
    pub state_dir: PathBuf,
    pub files: Vec<Leftover>,
    pub sessions: Vec<Awaiting>,
    /// Journals that are damaged, or from a later release.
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

/// Lists the leftovers, and unless it is a dry run removes all that is not awaited.
pub fn clean(dry_run: bool) -> Result<Leftovers, Error> {
    let mut found = Leftovers {
        state_dir: settings::get()?.state_dir.clone(),
        ..Leftovers::default()
    };
    if found.state_dir.symlink_metadata().is_err() {
        return Ok(found);
    }
    let root = super::root()?;
    for run in Ended::all(&root)? {
        found.add(&run.kept, Kind::Kept, dry_run);
        found.add(&run.abandoned, Kind::Abandoned, dry_run);
        if !dry_run {
            run.forget();
        }
    }
    for shelf in Shelf::all(&root)? {
        let _turn = shelf.take_turn()?;
        found.add(&shelf.damaged()?, Kind::DamagedJournal, dry_run);
        for orphan in shelf.orphans() {
            let orphan = match orphan {
                Ok(orphan) => orphan,
                Err(error) => {
                    found.errors.push(error.to_string());
                    continue;
                }
            };
            found.warnings.extend(orphan.flaw());
            found
                .sessions
                .extend(orphan.entries().map(|entry| Awaiting {
                    proxy: text::line(orphan.proxy().unwrap_or("?"), 80),
                    id: entry.id.clone(),
                    tries: entry.tries,
                    journal: orphan.path().to_owned(),
                }));
            if orphan.is_spent() {
                let kind = if orphan.flaw().is_some() {
                    Kind::DamagedJournal
                } else {
                    Kind::Abandoned
                };
                found.add(&[orphan.path().to_owned()], kind, dry_run);
            }
        }
    }
    Ok(found)
}

impl Leftovers {
    fn add(&mut self, paths: &[PathBuf], kind: Kind, dry_run: bool) {
        for path in paths {
            let removal = (!dry_run).then(|| remove::tree(path));
            if let Some(Err(error)) = &removal {
                self.errors
                    .push(Error::io("remove", path, error).to_string());
            }
            self.files.push(Leftover {
                path: path.clone(),
                kind,
                removed: matches!(removal, Some(Ok(()))),
            });
        }
    }
}
