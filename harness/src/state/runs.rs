//! A directory for each run's project dirs, and the sweeping of those that earlier runs left.
//!
//! Beside the directory `<name>` lies `<name>.run`, locked while the run lives. Its lines are the
//! format's name and version, the run's group, and the name of each project dir that was kept.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use super::lock_file::LockFile;
use super::{entries, failed, files_ending, remove};
use crate::error::Error;
use crate::exit::{self, Phase};
use crate::{settings, sys, text};

const HEADER: &str = "session-test run 1";
/// All the test binaries that one of these starts are one run.
const RUNNERS: &[&str] = &["cargo", "cargo-session-test"];
/// How many finished runs keep their kept dirs.
const RETAINED: usize = 3;
/// The most of a test's name that goes into a path. A Unix socket's whole path must fit in 108 bytes.
const NAME_LENGTH: usize = 24;

/// This process's run.
#[derive(Debug)]
pub(crate) struct Run {
    lock: LockFile,
    dir: PathBuf,
    pub group: String,
    dirs_made: AtomicU64,
}

impl Run {
    /// The first call sweeps up after earlier runs.
    pub fn get() -> Result<&'static Self, Error> {
        static RUN: OnceLock<Result<Run, Error>> = OnceLock::new();
        RUN.get_or_init(Self::start).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self, Error> {
        let root = super::root()?;
        let lock =
            LockFile::create(&root, "run").map_err(|error| failed("write to", &root, &error))?;
        let dir = lock.path.with_extension("");
        let group = match settings::get()?
            .run_group
            .clone()
            .or_else(|| sys::parent_among(RUNNERS))
        {
            Some(group) => text::line(&group, 200),
            None => lock.path.display().to_string(),
        };
        (&lock.file)
            .write_all(format!("{HEADER}\n{group}\n").as_bytes())
            .and_then(|()| sys::create_private_dir(&dir))
            .inspect_err(|_| drop(fs::remove_file(&lock.path)))
            .map_err(|error| failed("create", &dir, &error))?;
        sweep(&root);
        exit::at_exit(Phase::Process, move || {
            // Unlocked, this is a finished run like any other, and the newest of them.
            if let Ok(run) = Self::get() {
                let _ = run.lock.file.set_modified(SystemTime::now());
                let _ = run.lock.file.unlock();
            }
            sweep(&root);
            Ok(())
        });
        Ok(Self {
            lock,
            dir,
            group,
            dirs_made: AtomicU64::new(0),
        })
    }

    /// A new, empty directory named after the test.
    pub fn create_dir(&self, test: &str) -> Result<PathBuf, Error> {
        let number = self.dirs_made.fetch_add(1, Ordering::Relaxed);
        let path = self.dir.join(format!("{}-{number}", file_name(test)));
        sys::create_private_dir(&path).map_err(|error| failed("create", &path, &error))?;
        Ok(path)
    }

    /// Spares one of this run's directories from the sweep.
    pub fn keep(&self, dir: &Path) -> io::Result<()> {
        (&self.lock.file)
            .write_all(format!("{}\n", dir.file_name().unwrap_or_default().display()).as_bytes())
    }
}

/// The function's name, or for a generated case such as rstest's `name::case_1`, its parent's too.
fn file_name(test: &str) -> String {
    let segments: Vec<_> = test.split("::").collect();
    let first = segments
        .iter()
        .rposition(|segment| !segment.starts_with("case_"))
        .unwrap_or(0);
    let mut name = segments[first..]
        .join("_")
        .replace(|character: char| !character.is_alphanumeric(), "_");
    name.truncate(name.floor_char_boundary(NAME_LENGTH));
    name
}

/// A run that has finished or was killed, locked against other sweepers.
pub(super) struct Ended {
    lock: LockFile,
    group: String,
    /// Dirs that a report pointed to.
    pub kept: Vec<PathBuf>,
    /// Dirs of tests that were running when the run was killed.
    pub abandoned: Vec<PathBuf>,
}

impl Ended {
    /// Newest first, and opened one at a time: there may be more of them than descriptors.
    pub fn all(root: &Path) -> Result<impl Iterator<Item = Self>, Error> {
        let modified = |path: &Path| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        };
        let paths = files_ending(root, "run").map_err(|error| failed("read", root, &error))?;
        let ours = paths
            .into_iter()
            .filter(|path| LockFile::is_named_like_one(path));
        let mut records: Vec<_> = ours.map(|path| (modified(&path), path)).collect();
        records.sort_by_key(|(time, _)| Reverse(*time));
        // One that has ended since the listing is not as old as its place says.
        Ok(records
            .into_iter()
            .filter_map(move |(time, path)| Self::open(&path).filter(|_| modified(&path) == time)))
    }

    fn open(path: &Path) -> Option<Self> {
        let lock = LockFile::inherit(path).ok()??;
        let record = io::read_to_string(&lock.file).ok()?;
        let mut lines = record.lines();
        // Anything else is a later release's, or not ours at all.
        if lines.next().is_some_and(|header| header != HEADER) {
            return None;
        }
        let group = lines.next().unwrap_or_default().to_owned();
        let dir = path.with_extension("");
        let is_ours = !record.is_empty()
            && fs::symlink_metadata(&dir).is_ok_and(|metadata| metadata.is_dir());
        let dirs = if is_ours {
            entries(&dir).ok()?
        } else {
            Vec::new()
        };
        let (kept, abandoned) = dirs
            .into_iter()
            .partition(|dir| lines.clone().any(|name| dir.ends_with(name)));
        Some(Self {
            lock,
            group,
            kept,
            abandoned,
        })
    }

    /// Removes the run's own directory and record, if no project dir is left.
    pub fn forget(self) {
        let dir = self.lock.path.with_extension("");
        if fs::remove_dir(&dir).is_ok() || !dir.exists() {
            let _ = fs::remove_file(&self.lock.path);
        }
    }
}

/// What cannot be removed stays, for `cargo session-test clean` to report: it is no fault of this run.
fn sweep(root: &Path) {
    let mut retained: Vec<String> = Vec::new();
    for run in Ended::all(root).into_iter().flatten() {
        if !run.kept.is_empty() && retained.len() < RETAINED && !retained.contains(&run.group) {
            retained.push(run.group.clone());
        }
        let expired = if retained.contains(&run.group) {
            &[][..]
        } else {
            &run.kept
        };
        for dir in run.abandoned.iter().chain(expired) {
            let _ = remove::tree(dir);
        }
        run.forget();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_ends_during_a_sweep_is_not_taken_for_an_old_one() {
        let root = tempfile::tempdir().unwrap();
        let run = LockFile::create(root.path(), "run").unwrap();
        run.file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let listed_before = Ended::all(root.path()).unwrap();
        run.file.set_modified(SystemTime::now()).unwrap();
        drop(run);
        assert_eq!(
            (
                listed_before.count(),
                Ended::all(root.path()).unwrap().count()
            ),
            (0, 1)
        );
    }

    #[test]
    fn a_dir_is_named_after_its_test() {
        assert_eq!(file_name("store::resume::keeps_the_id"), "keeps_the_id");
        assert_eq!(file_name("store::resizes::case_2"), "resizes_case_2");
        assert_eq!(
            file_name("a_very_long_name_that_goes_on_and_on"),
            "a_very_long_name_that_go"
        );
    }
}
