//! A directory for each run's project dirs, and the sweeping of those that earlier runs left.
//!
//! Beside the directory `<name>` lies `<name>.run`, locked while the run lives. Its lines are the
//! format's name and version, the run's group, and the name of each project dir that was kept.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use super::layout::{self, io_error};
use super::lock_file::LockFile;
use super::remove;
use crate::process::exit::{self, HookOrder};
use crate::process::settings;
use crate::sys;
use crate::util::error::Error;
use crate::util::files::{files_with_extension, list_dir};
use crate::util::text;

const EXTENSION: &str = "run";
const HEADER: &str = "session-test run 1";
/// All the test binaries that one of these starts are one run.
const RUNNERS: &[&str] = &["cargo", "cargo-session-test"];
/// How many finished runs keep their kept dirs.
const RETAINED: usize = 3;
/// The most of a test's name that goes into a path. A Unix socket's path must fit in 108 bytes.
const NAME_LENGTH: usize = 24;

/// This process's run.
#[derive(Debug)]
pub(crate) struct Run {
    record: LockFile,
    dir: PathBuf,
    /// The same for all processes that count as one run for retention.
    pub group: String,
}

impl Run {
    /// The first call sweeps up after earlier runs.
    pub fn get() -> Result<&'static Self, Error> {
        static RUN: OnceLock<Result<Run, Error>> = OnceLock::new();
        RUN.get_or_init(Self::start).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self, Error> {
        let root = layout::root()?;
        let shared_group = settings::get()?
            .run_group
            .clone()
            .or_else(|| sys::parent_among(RUNNERS));
        let record = LockFile::create(&root, EXTENSION)
            .map_err(|error| io_error("write to", &root, &error))?;
        let group = match shared_group {
            Some(group) => text::line(&group, 200),
            None => record.path.display().to_string(),
        };
        let dir = record.path.with_extension("");
        let run = Self { record, dir, group };
        if let Err(error) = run.create_on_disk() {
            let _ = fs::remove_file(&run.record.path);
            return Err(io_error("create", &run.dir, &error));
        }

        sweep(&root);
        exit::at_exit(HookOrder::Process, move || {
            if let Ok(run) = Self::get() {
                run.mark_as_ended();
            }
            sweep(&root);
            Ok(())
        });
        Ok(run)
    }

    fn create_on_disk(&self) -> io::Result<()> {
        self.append_to_record(&format!("{HEADER}\n{}\n", self.group))?;
        sys::create_private_dir(&self.dir)
    }

    /// Makes this an ended run like any other, and the newest of them.
    fn mark_as_ended(&self) {
        let _ = self.record.file.set_modified(SystemTime::now());
        let _ = self.record.file.unlock();
    }

    /// Creates an empty directory that is named after the test.
    pub fn create_dir(&self, test: &str) -> Result<PathBuf, Error> {
        let prefix = format!("{}-", file_name(test));
        sys::create_unique_private_dir(&self.dir, &prefix)
            .map_err(|error| io_error("create a directory in", &self.dir, &error))
    }

    /// Spares one of this run's directories from the sweep.
    pub fn keep(&self, dir: &Path) -> io::Result<()> {
        let name = dir.file_name().unwrap_or_default();
        self.append_to_record(&format!("{}\n", name.display()))
    }

    /// The lines go out in one write, so that those of two tests do not mix.
    fn append_to_record(&self, lines: &str) -> io::Result<()> {
        (&self.record.file).write_all(lines.as_bytes())
    }
}

/// Returns the function's name. A generated case, such as rstest's `name::case_1`, gets its
/// parent's name too.
fn file_name(test: &str) -> String {
    let segments: Vec<_> = test.split("::").collect();
    let function = segments
        .iter()
        .rposition(|segment| !segment.starts_with("case_"));
    let name = segments[function.unwrap_or(0)..].join("_");
    let mut name = name.replace(|character: char| !character.is_alphanumeric(), "_");
    name.truncate(name.floor_char_boundary(NAME_LENGTH));
    name
}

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
        let paths = files_with_extension(root, EXTENSION)
            .map_err(|error| io_error("read", root, &error))?;
        let mut records = Vec::new();
        for path in paths {
            if LockFile::is_named_like_one(&path) {
                records.push((modified(&path), path));
            }
        }
        records.sort_by_key(|(time, _)| Reverse(*time));
        Ok(records.into_iter().filter_map(|(listed_time, path)| {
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

    /// Removes the run's own directory and record, if no project dir is left.
    pub fn remove_if_empty(self) {
        let dir = self.record.path.with_extension("");
        if fs::remove_dir(&dir).is_ok() || !dir.exists() {
            let _ = fs::remove_file(&self.record.path);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Removes what ended runs left, except the kept dirs of the latest groups.
///
/// What cannot be removed does not fail this run. `cargo session-test clean` reports it.
fn sweep(root: &Path) {
    let Ok(runs) = EndedRun::all(root) else {
        return;
    };
    let mut retained_groups = HashSet::new();
    for run in runs {
        if !run.kept.is_empty() && retained_groups.len() < RETAINED {
            retained_groups.insert(run.group.clone());
        }
        for dir in &run.abandoned {
            let _ = remove::tree(dir);
        }
        if !retained_groups.contains(&run.group) {
            for dir in &run.kept {
                let _ = remove::tree(dir);
            }
        }
        run.remove_if_empty();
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
