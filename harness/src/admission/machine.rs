//! The queue of all the user's processes.
//!
//! Each request is a locked file that lists its claims, and whatever is there when it arrives is
//! ahead of it. A plain `flock` for each name would be simpler, but is unfair, lets shared holders
//! starve an exclusive one, and cannot say who holds it.
//!
//! A test that holds something already is the exception, since those in the queue may be waiting
//! for it. Its request gives way only to holders, and so each request looks for new holders before
//! it becomes one.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::claim::{Claim, Key, Obstacle};
use crate::error::Error;
use crate::state::{self, lock_file::LockFile};

const EXTENSION: &str = "claims2";
/// A file starts with one of these. They have one length, so that a full disk cannot keep a test out.
const QUEUED: &[u8] = b"queued ";
const HOLDING: &[u8] = b"holder ";

/// Who asks, and for each claim its digest, whether it is exclusive, and its slots.
type Stored = (String, Vec<(String, bool, Option<usize>)>);

#[derive(Debug)]
pub(super) struct Ticket {
    dir: PathBuf,
    lock: LockFile,
    claims: Vec<Claim>,
    ahead: Vec<Rival>,
}

#[derive(Debug)]
struct Rival {
    path: PathBuf,
    name: String,
    claims: Vec<Claim>,
    is_holding: bool,
}

impl Ticket {
    /// `joined` is called while no other request can join, so that it can take the same place
    /// elsewhere. It says whether the test holds something already.
    pub fn take(
        test: &str,
        claims: Vec<Claim>,
        joined: impl FnOnce() -> bool,
    ) -> Result<Self, Error> {
        let dir = state::queue_dir()?;
        Self::join(&dir, test, claims, joined)
            .map_err(|error| state::failed("queue in", &dir, &error))
    }

    fn join(
        dir: &Path,
        test: &str,
        claims: Vec<Claim>,
        joined: impl FnOnce() -> bool,
    ) -> io::Result<Self> {
        let _turn = LockFile::take_turn(dir)?;
        let ahead = Rival::read_all(state::files_ending(dir, EXTENSION)?)?;
        let mut ticket = Self {
            dir: dir.to_owned(),
            lock: LockFile::create(dir, EXTENSION)?,
            claims,
            ahead,
        };
        let stored = ticket.claims.iter().filter_map(|claim| match &claim.key {
            Key::Machine(digest) => Some((digest.clone(), claim.exclusive, claim.slots)),
            Key::Process(_) => None,
        });
        let stored: Stored = (
            format!("`{test}` in process {}", std::process::id()),
            stored.collect(),
        );
        (&ticket.lock.file).write_all(&[QUEUED, &serde_json::to_vec(&stored)?].concat())?;
        if joined() {
            ticket.ahead.retain(|rival| rival.is_holding);
        }
        Ok(ticket)
    }

    /// Becomes a holder if nobody is in the way, and `enter_locally` succeeds in the same instant.
    pub fn enter(
        &mut self,
        enter_locally: impl FnOnce() -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        self.check()?;
        // This fails if the directory has been removed, and then nobody can see the queue.
        let _turn = LockFile::take_turn(&self.dir);
        match self.newcomers() {
            Ok(newcomers) => self
                .ahead
                .extend(newcomers.into_iter().filter(|rival| rival.is_holding)),
            Err(error) => {
                let unknown = format!(
                    "whoever is in {}, which cannot be read: {error}",
                    self.dir.display()
                );
                return Err(Obstacle::new(&self.claims[0], [unknown].into_iter()));
            }
        }
        self.check()?;
        enter_locally()?;
        let _ = self
            .lock
            .file
            .rewind()
            .and_then(|()| self.lock.file.write_all(HOLDING));
        Ok(())
    }

    fn newcomers(&self) -> io::Result<Vec<Rival>> {
        let mut paths = state::files_ending(&self.dir, EXTENSION)?;
        paths.retain(|path| {
            *path != self.lock.path && self.ahead.iter().all(|rival| rival.path != *path)
        });
        Rival::read_all(paths)
    }

    fn check(&mut self) -> Result<(), Obstacle> {
        loop {
            let blocked = self.claims.iter().find_map(|claim| {
                let rivals = self
                    .ahead
                    .iter()
                    .flat_map(|rival| rival.claims.iter().map(move |claim| (rival, claim)));
                Some((claim, claim.blockers(rivals))).filter(|(_, blockers)| !blockers.is_empty())
            });
            let Some((claim, blockers)) = blocked else {
                return Ok(());
            };
            match blockers
                .iter()
                .find(|rival| !LockFile::is_held(&rival.path))
                .map(|rival| rival.path.clone())
            {
                Some(gone) => self.ahead.retain(|rival| rival.path != gone),
                None => {
                    return Err(Obstacle::new(
                        claim,
                        blockers.iter().map(|rival| rival.name.clone()),
                    ));
                }
            }
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock.path);
    }
}

impl Rival {
    /// Removes the files of processes that were killed. Call it during a turn.
    fn read_all(paths: Vec<PathBuf>) -> io::Result<Vec<Self>> {
        let mut rivals = Vec::new();
        for path in paths {
            if LockFile::is_held(&path) {
                rivals.extend(Self::parse(&state::or_nothing(fs::read(&path))?, path));
            } else {
                let _ = fs::remove_file(&path);
            }
        }
        Ok(rivals)
    }

    fn parse(bytes: &[u8], path: PathBuf) -> Option<Self> {
        let (status, stored) = bytes.split_at_checked(QUEUED.len())?;
        let (name, claims): Stored = serde_json::from_slice(stored).ok()?;
        let claim = |(digest, exclusive, slots)| Claim {
            key: Key::Machine(digest),
            label: String::new(),
            exclusive,
            slots,
        };
        Some(Self {
            path,
            name,
            claims: claims.into_iter().map(claim).collect(),
            is_holding: status == HOLDING,
        })
    }
}
