//! The queue of all the user's processes.
//!
//! Each request is a locked file that lists its needs, and whatever is there when it arrives is
//! ahead of it. A plain `flock` for each name would be simpler, but is unfair, lets shared holders
//! starve an exclusive one, and cannot say who holds it.
//!
//! A test that holds something already is the exception, since those in the queue may be waiting
//! for it. Its request gives way only to holders, and so each request looks for new holders before
//! it becomes one.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::need::{Key, Need, Obstacle};
use crate::process::state_dir::layout;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;
use crate::util::files::{default_if_missing, files_with_extension};
use crate::util::test::Test;

const EXTENSION: &str = "claims2";
/// A file starts with one of these two. They have the same length, so that becoming a holder needs
/// no room on the disk.
const QUEUED: &[u8] = b"queued ";
const HOLDING: &[u8] = b"holder ";

/// The rest of a file, as JSON: who asks, and for each need its digest, whether it is exclusive,
/// and its slots.
type Stored = (String, Vec<(String, bool, Option<usize>)>);

/// While this lasts, no other request joins the queue or becomes a holder.
pub(super) struct Turn {
    dir: PathBuf,
    _lock: LockFile,
}

/// A request of this process.
#[derive(Debug)]
pub(super) struct Ticket {
    dir: PathBuf,
    lock: LockFile,
    needs: Vec<Need>,
    ahead: Vec<Rival>,
}

/// Another request, as its file describes it.
#[derive(Debug)]
struct Rival {
    path: PathBuf,
    name: String,
    needs: Vec<Need>,
    is_holding: bool,
}

impl Turn {
    pub fn take() -> Result<Self, Error> {
        let dir = layout::queue_dir()?;
        let lock = LockFile::take_turn(&dir)
            .map_err(|error| layout::io_error("queue in", &dir, &error))?;
        Ok(Self { dir, _lock: lock })
    }
}

impl Ticket {
    pub fn new(turn: &Turn, test: &Test, needs: &[Need]) -> Result<Self, Error> {
        Self::join(&turn.dir, test, needs)
            .map_err(|error| layout::io_error("queue in", &turn.dir, &error))
    }

    fn join(dir: &Path, test: &Test, needs: &[Need]) -> io::Result<Self> {
        let ticket = Self {
            ahead: Rival::read_all(files_with_extension(dir, EXTENSION)?)?,
            lock: LockFile::create(dir, EXTENSION)?,
            dir: dir.to_owned(),
            needs: needs.to_vec(),
        };
        (&ticket.lock.file).write_all(&encode(test, needs)?)?;
        Ok(ticket)
    }

    /// For the request of a test that holds something already.
    pub fn overtake_those_waiting(&mut self) {
        self.ahead.retain(|rival| rival.is_holding);
    }

    /// Becomes a holder if nobody is in the way, and `enter_locally` succeeds during the same turn.
    pub fn enter(
        &mut self,
        enter_locally: impl FnOnce() -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        self.check()?;
        // This fails if the directory has been removed, and then nobody can see the queue.
        let _turn = LockFile::take_turn(&self.dir);
        if let Err(error) = self.notice_new_holders() {
            let unknown = format!(
                "whoever is in {}, which cannot be read: {error}",
                self.dir.display()
            );
            return Err(Obstacle::new(&self.needs[0], vec![unknown]));
        }
        self.check()?;
        enter_locally()?;
        let _ = self.mark_as_holding();
        Ok(())
    }

    fn mark_as_holding(&mut self) -> io::Result<()> {
        self.lock.file.rewind()?;
        self.lock.file.write_all(HOLDING)
    }

    fn notice_new_holders(&mut self) -> io::Result<()> {
        let mut paths = files_with_extension(&self.dir, EXTENSION)?;
        paths.retain(|path| *path != self.lock.path);
        paths.retain(|path| self.ahead.iter().all(|rival| rival.path != *path));
        for rival in Rival::read_all(paths)? {
            if rival.is_holding {
                self.ahead.push(rival);
            }
        }
        Ok(())
    }

    /// Fails if a live rival is in the way. Those that have gone are forgotten.
    fn check(&mut self) -> Result<(), Obstacle> {
        while let Some((need, blockers)) = self.first_blocked_need() {
            let Some(gone) = blockers
                .iter()
                .find(|rival| !LockFile::is_held(&rival.path))
            else {
                let names = blockers.iter().map(|rival| rival.name.clone()).collect();
                return Err(Obstacle::new(need, names));
            };
            let gone = gone.path.clone();
            self.ahead.retain(|rival| rival.path != gone);
        }
        Ok(())
    }

    fn first_blocked_need(&self) -> Option<(&Need, Vec<&Rival>)> {
        for need in &self.needs {
            let blockers = need.blockers(
                self.ahead
                    .iter()
                    .map(|rival| (rival, rival.needs.as_slice())),
            );
            if !blockers.is_empty() {
                return Some((need, blockers));
            }
        }
        None
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock.path);
    }
}

fn encode(test: &Test, needs: &[Need]) -> serde_json::Result<Vec<u8>> {
    let name = format!("`{}` in process {}", test.name, std::process::id());
    let mut stored_needs = Vec::new();
    for need in needs {
        if let Key::Machine(digest) = &need.key {
            stored_needs.push((digest.clone(), need.is_exclusive, need.slots));
        }
    }
    let stored: Stored = (name, stored_needs);
    Ok([QUEUED, &serde_json::to_vec(&stored)?].concat())
}

impl Rival {
    /// Also removes the files of processes that were killed. Call it during a turn.
    fn read_all(paths: Vec<PathBuf>) -> io::Result<Vec<Self>> {
        let mut rivals = Vec::new();
        for path in paths {
            if LockFile::is_held(&path) {
                let bytes = default_if_missing(fs::read(&path))?;
                rivals.extend(Self::decode(&bytes, path));
            } else {
                let _ = fs::remove_file(&path);
            }
        }
        Ok(rivals)
    }

    fn decode(bytes: &[u8], path: PathBuf) -> Option<Self> {
        let (status, json) = bytes.split_at_checked(QUEUED.len())?;
        let (name, stored_needs): Stored = serde_json::from_slice(json).ok()?;
        let mut needs = Vec::new();
        for (digest, is_exclusive, slots) in stored_needs {
            needs.push(Need {
                key: Key::Machine(digest),
                label: String::new(),
                is_exclusive,
                slots,
            });
        }
        Some(Self {
            path,
            name,
            needs,
            is_holding: status == HOLDING,
        })
    }
}
