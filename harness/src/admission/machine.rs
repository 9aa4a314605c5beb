//! The queue of all the user's processes.
//!
//! Each request is a locked file that lists its claims, and whatever is there when it arrives is
//! ahead of it. A plain `flock` for each name would be simpler, but is unfair, lets shared holders
//! starve an exclusive one, and cannot say who holds it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::claim::{Claim, Key};
use crate::error::Error;
use crate::state::{self, lock_file::LockFile};

const EXTENSION: &str = "claims1";

/// Who asks, and for each claim its digest, whether it is exclusive, and its slots.
type Stored = (String, Vec<(String, bool, Option<usize>)>);

#[derive(Debug)]
pub(super) struct Ticket {
    lock: LockFile,
    claims: Vec<Claim>,
    ahead: Vec<Rival>,
}

#[derive(Debug)]
struct Rival {
    path: PathBuf,
    name: String,
    claims: Vec<Claim>,
}

impl Ticket {
    /// `joined` is called while no other request can join, so that it can take the same place elsewhere.
    pub fn take(test: &str, claims: Vec<Claim>, joined: impl FnOnce()) -> Result<Self, Error> {
        let dir = state::queue_dir()?;
        Self::join(&dir, test, claims, joined).map_err(|error| state::failed("queue in", &dir, &error))
    }

    fn join(dir: &Path, test: &str, claims: Vec<Claim>, joined: impl FnOnce()) -> io::Result<Self> {
        let _turn = LockFile::take_turn(dir)?;
        let ahead = state::entries_ending(dir, EXTENSION).into_iter().filter_map(Rival::read).collect();
        let ticket = Self { lock: LockFile::create(dir, EXTENSION)?, claims, ahead };
        let stored = ticket.claims.iter().filter_map(|claim| match &claim.key {
            Key::Machine(digest) => Some((digest.clone(), claim.exclusive, claim.slots)),
            Key::Process(_) => None,
        });
        let stored: Stored = (format!("`{test}` in process {}", std::process::id()), stored.collect());
        (&ticket.lock.file).write_all(&serde_json::to_vec(&stored)?)?;
        joined();
        Ok(ticket)
    }

    /// What the ticket still waits for, and who is in its way.
    pub fn obstacle(&mut self) -> Option<(String, Vec<String>)> {
        loop {
            let (claim, blockers) = self.claims.iter().find_map(|claim| {
                let rivals = self.ahead.iter().flat_map(|rival| rival.claims.iter().map(move |claim| (rival, claim)));
                Some((claim, claim.blockers(rivals))).filter(|(_, blockers)| !blockers.is_empty())
            })?;
            match blockers.iter().find(|rival| !LockFile::is_held(&rival.path)).map(|rival| rival.path.clone()) {
                Some(gone) => self.ahead.retain(|rival| rival.path != gone),
                None => return Some((claim.describe(), blockers.iter().map(|rival| rival.name.clone()).collect())),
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
    /// Removes the file instead, if its process was killed.
    fn read(path: PathBuf) -> Option<Self> {
        if !LockFile::is_held(&path) {
            let _ = fs::remove_file(&path);
            return None;
        }
        let (name, claims): Stored = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let claim =
            |(digest, exclusive, slots)| Claim { key: Key::Machine(digest), label: String::new(), exclusive, slots };
        Some(Self { path, name, claims: claims.into_iter().map(claim).collect() })
    }
}
