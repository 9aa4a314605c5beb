//! The queue of all the user's processes.
//!
//! Each request is a locked file that lists its needs, and whatever is there when it arrives is
//! ahead of it. A plain `flock` for each name would be simpler, but is unfair, lets shared holders
//! starve an exclusive one, and cannot say who holds it.
//!
//! A test that holds something already is the exception, since those in the queue may be waiting
//! for it. Its request gives way only to holders, and so each request looks for new holders before
//! it becomes one.
//!
//! Nobody gets in on a guess. A live rival whose file cannot be read is taken to need everything,
//! and [`holders`] knows of those whose files have been removed.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::extension::{self, OF_REQUEST};
use super::holders::{self, Holding};
use super::need::{Key, Need, Obstacle};
use crate::process::shortage;
use crate::process::state_dir::layout;
use crate::process::state_dir::lock_file::LockFile;
use crate::util::error::Error;
use crate::util::files::files_with_extension;
use crate::util::test::Test;

/// A file starts with one of these two. They have the same length, so that becoming a holder needs
/// no room on the disk.
const QUEUED: &[u8] = b"queued ";
const HOLDING: &[u8] = b"holder ";

/// The rest of a file, as JSON: who asks, and for each need its digest, whether it is exclusive,
/// and its slots.
type Stored = (String, Vec<(String, bool, Option<usize>)>);

/// A request of this process.
#[derive(Debug)]
pub(super) struct Ticket {
    holding: Option<Holding>,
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

impl Ticket {
    /// A test that `holds_something` already gives way only to holders.
    pub fn new(test: &Test, needs: &[Need], holds_something: bool) -> Result<Self, Error> {
        let dir = layout::queue_dir()?;
        let mut ticket = Self::join(&dir, test, needs)
            .map_err(|error| layout::io_error("queue in", &dir, error))?;
        if holds_something {
            ticket.ahead.retain(|rival| rival.is_holding);
        }
        Ok(ticket)
    }

    fn join(dir: &Path, test: &Test, needs: &[Need]) -> io::Result<Self> {
        // During a turn, no other request joins the queue or becomes a holder.
        let _turn = LockFile::take_turn(dir)?;
        extension::remove_dead(dir)?;
        let ticket = Self {
            holding: None,
            ahead: Rival::read_all(files_with_extension(dir, OF_REQUEST)?, needs)?,
            lock: match extension::free_path() {
                Some(path) => LockFile::create_at(path)?,
                None => LockFile::create(dir, OF_REQUEST)?,
            },
            dir: dir.to_owned(),
            needs: needs.to_vec(),
        };
        (&ticket.lock.file).write_all(&encode(test, needs)?)?;
        Ok(ticket)
    }

    pub fn has_been_removed(&self) -> bool {
        matches!(fs::exists(&self.lock.path), Ok(false))
    }

    /// Becomes a holder if nobody is in the way, and `enter_locally` succeeds during the same turn.
    /// Otherwise it returns what is in the way.
    pub fn try_enter(
        &mut self,
        enter_locally: impl FnOnce() -> Result<(), Obstacle>,
    ) -> Result<Option<Obstacle>, Error> {
        if let Some(obstacle) = self.obstacle() {
            return Ok(Some(obstacle));
        }
        match self.enter_in_turn(enter_locally) {
            Ok(obstacle) => Ok(obstacle),
            Err(error) if self.has_been_removed() || shortage::is_one(&error) => {
                let unknown = format!(
                    "whoever is in {}, which cannot be read: {error}",
                    self.dir.display()
                );
                Ok(Some(Obstacle::new(&self.needs[0], vec![unknown])))
            }
            Err(error) => Err(layout::io_error("queue in", &self.dir, error)),
        }
    }

    fn enter_in_turn(
        &mut self,
        enter_locally: impl FnOnce() -> Result<(), Obstacle>,
    ) -> io::Result<Option<Obstacle>> {
        let _turn = LockFile::take_turn(&self.dir)?;
        self.notice_new_holders()?;
        if let Some(obstacle) = self.obstacle() {
            return Ok(Some(obstacle));
        }
        let holding = match holders::hold(&self.dir, &self.needs)? {
            Ok(holding) => holding,
            Err(need) => {
                let holder = format!(
                    "a test whose file in {} has been removed",
                    self.dir.display()
                );
                return Ok(Some(Obstacle::new(need, vec![holder])));
            }
        };
        if let Err(obstacle) = enter_locally() {
            return Ok(Some(obstacle));
        }
        self.holding = Some(holding);
        self.lock.write_at(0, HOLDING)?;
        Ok(None)
    }

    fn notice_new_holders(&mut self) -> io::Result<()> {
        let known: HashSet<_> = self.ahead.iter().map(|rival| &rival.path).collect();
        let mut paths = files_with_extension(&self.dir, OF_REQUEST)?;
        paths.retain(|path| *path != self.lock.path && !known.contains(path));
        for rival in Rival::read_all(paths, &self.needs)? {
            if rival.is_holding {
                self.ahead.push(rival);
            }
        }
        Ok(())
    }

    /// Returns the live rivals that are in the way. Those that have gone are forgotten.
    fn obstacle(&mut self) -> Option<Obstacle> {
        loop {
            let (need, blockers) = self.first_blocked_need()?;
            let Some(gone) = blockers
                .iter()
                .find(|rival| !extension::is_alive(&rival.path))
            else {
                let names = blockers.iter().map(|rival| rival.name.clone()).collect();
                return Some(Obstacle::new(need, names));
            };
            let gone = gone.path.clone();
            self.ahead.retain(|rival| rival.path != gone);
        }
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
        // In this order, so that whoever finds the file gone finds the needs free.
        self.holding = None;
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
    fn read_all(paths: Vec<PathBuf>, wanted: &[Need]) -> io::Result<Vec<Self>> {
        let mut rivals = Vec::new();
        for path in paths {
            if !extension::is_alive(&path) {
                let _ = fs::remove_file(&path);
                continue;
            }
            let rival = match fs::read(&path) {
                Err(error) if shortage::is_one(&error) => return Err(error),
                read => read.ok().and_then(|bytes| Self::decode(&bytes, &path)),
            };
            rivals.push(rival.unwrap_or_else(|| Self::unreadable(path, wanted)));
        }
        Ok(rivals)
    }

    /// Returns a rival that holds all that is `wanted`, exclusively.
    fn unreadable(path: PathBuf, wanted: &[Need]) -> Self {
        let mut needs = wanted.to_vec();
        for need in &mut needs {
            need.is_exclusive = true;
        }
        let name = format!(
            "whoever has locked {}, which cannot be read",
            path.display()
        );
        Self {
            path,
            name,
            needs,
            is_holding: true,
        }
    }

    fn decode(bytes: &[u8], path: &Path) -> Option<Self> {
        let (status, json) = bytes.split_at_checked(QUEUED.len())?;
        let (name, stored_needs): Stored = serde_json::from_slice(json).ok()?;
        let mut needs = Vec::new();
        for (digest, is_exclusive, slots) in stored_needs {
            needs.push(Need {
                key: Key::Machine(digest),
                label: "".into(),
                is_exclusive,
                slots,
            });
        }
        Some(Self {
            path: path.to_owned(),
            name,
            needs,
            is_holding: status != QUEUED,
        })
    }
}
