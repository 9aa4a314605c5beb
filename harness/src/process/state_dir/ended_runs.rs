//! The runs that have finished or were killed, and the sweeping of their project dirs.
//!
//! Beside a run's directory `<name>` lies its record `<name>.run`, locked while the run lives. Its
//! lines are the format's name and version, the run's group, and then in any order the name of each
//! project dir that was kept and the path of each of the run's journals.

use std::collections::{BinaryHeap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io, iter};

use parking_lot::Mutex;

use super::layout::io_error;
use super::lock_file::LockFile;
use super::{journal, remove};
use crate::process::announce::announce;
use crate::util::error::Error;
use crate::util::files::{files_with_extension, list_dir};

pub(super) const EXTENSION: &str = "run";
pub(super) const HEADER: &str = "session-test run 1";
/// How many finished runs keep their kept dirs.
const RETAINED: usize = 3;

/// A run that has finished or was killed. It is locked against other sweepers.
pub(super) struct EndedRun {
    record: LockFile,
    group: String,
    /// Dirs that a report pointed to.
    pub kept: Vec<PathBuf>,
    /// Dirs of tests that were running when the run was killed.
    pub abandoned: Vec<PathBuf>,
}

impl EndedRun {
    /// Returns them newest first. They are opened one at a time, because there may be more of them
    /// than descriptors.
    pub fn all(root: &Path) -> Result<impl Iterator<Item = Self> + use<>, Error> {
        let paths =
            files_with_extension(root, EXTENSION).map_err(|error| io_error("read", root, error))?;
        let mut records = BinaryHeap::new();
        for path in paths {
            if LockFile::is_named_like_one(&path) {
                records.push((modified(&path), path));
            }
        }
        let newest_first = iter::from_fn(move || records.pop());
        Ok(newest_first.filter_map(|(listed_time, path)| {
            let run = Self::open(&path)?;
            // A run that has ended since the listing is not as old as its place says.
            if modified(&path) == listed_time {
                Some(run)
            } else {
                None
            }
        }))
    }

    fn open(path: &Path) -> Option<Self> {
        let record = LockFile::take_over(path).ok()??;
        let text = io::read_to_string(&record.file).ok()?;
        let mut run = Self {
            record,
            group: String::new(),
            kept: Vec::new(),
            abandoned: Vec::new(),
        };
        let mut lines = text.lines();
        match lines.next() {
            Some(HEADER) => {}
            // The record is a later release's, or not ours at all.
            Some(_) => return None,
            // The run was killed before it had a directory.
            None => return Some(run),
        }
        run.group = lines.next().unwrap_or_default().to_owned();
        let kept_names: HashSet<&OsStr> = lines.map(OsStr::new).collect();

        let dir = path.with_extension("");
        if !fs::symlink_metadata(&dir).is_ok_and(|metadata| metadata.is_dir()) {
            return Some(run);
        }
        for project_dir in list_dir(&dir).ok()? {
            if kept_names.contains(project_dir.file_name()?) {
                run.kept.push(project_dir);
            } else {
                run.abandoned.push(project_dir);
            }
        }
        Some(run)
    }

    /// Removes the run's own directory and record, if no project dir is left. Returns whether it has.
    pub fn remove_if_empty(self) -> bool {
        let dir = self.record.path.with_extension("");
        let is_gone = fs::remove_dir(&dir).is_ok() || !dir.exists();
        is_gone && fs::remove_file(&self.record.path).is_ok()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Removes what ended runs left, except the kept dirs of the latest groups.
///
/// What cannot be removed is reported, and does not fail this run. Returns how many ended runs are left.
pub(super) fn sweep(root: &Path) -> usize {
    let (Ok(runs), Ok(groups_with_sessions)) = (EndedRun::all(root), groups_with_sessions(root))
    else {
        return 0;
    };
    let mut left = 0;
    let mut retained_groups = HashSet::new();
    for run in runs {
        if !run.kept.is_empty() && retained_groups.len() < RETAINED {
            retained_groups.insert(run.group.clone());
        }
        // As at teardown, a session's close comes before the removal of the dirs that it may be
        // using, and a close that fails does not hold that removal up.
        if groups_with_sessions.contains(&run.group) {
            left += 1;
            continue;
        }
        remove_or_report(&run.abandoned);
        if !retained_groups.contains(&run.group) {
            remove_or_report(&run.kept);
        }
        if !run.remove_if_empty() {
            left += 1;
        }
    }
    left
}

/// Removes what the run with this record has left, unless a session may need that.
pub(super) fn sweep_own(root: &Path, record: &Path) {
    let text = fs::read_to_string(record).unwrap_or_default();
    if !has_sessions(root, &text)
        && let Some(run) = EndedRun::open(record)
    {
        remove_or_report(&run.abandoned);
        run.remove_if_empty();
    }
}

/// Returns the groups of which a run has a session that awaits its close. It goes by groups, because
/// an isolated test's sessions and dirs belong to two processes.
fn groups_with_sessions(root: &Path) -> io::Result<HashSet<String>> {
    let mut groups = HashSet::new();
    for record in files_with_extension(root, EXTENSION)? {
        let text = fs::read_to_string(record).unwrap_or_default();
        if has_sessions(root, &text) {
            groups.insert(text.lines().nth(1).unwrap_or_default().to_owned());
        }
    }
    Ok(groups)
}

fn has_sessions(root: &Path, record: &str) -> bool {
    let mut journals = record
        .lines()
        .skip(2)
        .filter(|line| line.ends_with(".journal"));
    journals.any(|path| journal::may_have_untried(&root.join(path)))
}

fn remove_or_report(dirs: &[PathBuf]) {
    /// A process sweeps more than once.
    static REPORTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    for dir in dirs {
        if let Err(error) = remove::tree(dir)
            && !REPORTED.lock().contains(dir)
        {
            REPORTED.lock().push(dir.clone());
            announce(Error::io("remove", dir, error));
        }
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
        let listed_before = EndedRun::all(root.path()).unwrap();
        run.file.set_modified(SystemTime::now()).unwrap();
        drop(run);
        assert_eq!(
            (
                listed_before.count(),
                EndedRun::all(root.path()).unwrap().count()
            ),
            (0, 1)
        );
    }
}
