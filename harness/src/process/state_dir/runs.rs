//! This process's run: a directory for its project dirs, and a record that shows it to be alive.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::SystemTime;

use super::ended_runs::{EXTENSION, HEADER, sweep_own};
use super::layout::{self, io_error};
use super::lock_file::LockFile;
use super::sweeps::{self, Occasion};
use crate::process::exit::{self, HookOrder};
use crate::process::settings;
use crate::sys;
use crate::util::error::Error;
use crate::util::text;
use once_cell::sync::OnceCell;

/// All the test binaries that one of these starts are one run.
pub(crate) const RUNNERS: &[&str] = &["cargo", "cargo-session-test"];

/// The most of a test's name that goes into a path. A Unix socket's path must fit in 108 bytes.
const NAME_LENGTH: usize = 24;

static SWEEPS_AT_EXIT: AtomicBool = AtomicBool::new(false);

/// This process's run.
#[derive(Debug)]
pub(crate) struct Run {
    record: LockFile,
    dir: PathBuf,
    /// The same for all processes that count as one run for retention.
    pub group: String,
    has_kept: AtomicBool,
}

impl Run {
    /// The first call in a group sweeps up after earlier runs.
    pub fn get() -> Result<&'static Self, Error> {
        static RUN: OnceCell<Run> = OnceCell::new();
        RUN.get_or_try_init(Self::start)
    }

    fn start() -> Result<Self, Error> {
        let root = layout::runs_dir()?;
        let shared_group = settings::get()?
            .run_group
            .clone()
            .or_else(|| sys::parent_among(RUNNERS));
        let record = LockFile::create(&root, EXTENSION)
            .map_err(|error| io_error("write to", &root, error))?;
        let group = match shared_group {
            Some(group) => text::line(&group, 200),
            None => record.path.display().to_string(),
        };
        let dir = record.path.with_extension("");
        let run = Self {
            record,
            dir,
            group,
            has_kept: AtomicBool::new(false),
        };
        if let Err(error) = run.create_on_disk() {
            let _ = fs::remove_file(&run.record.path);
            return Err(io_error("create", &run.dir, error));
        }

        sweeps::sweep_once(&root, &run.group, Occasion::Start);
        exit::at_exit(HookOrder::Process, move || {
            if let Ok(run) = Self::get() {
                run.end(&root);
            }
            Ok(())
        });
        Ok(run)
    }

    fn create_on_disk(&self) -> io::Result<()> {
        self.append_to_record(&format!("{HEADER}\n{}\n", self.group))?;
        sys::create_private_dir(&self.dir)
    }

    /// Makes this an ended run like any other, and the newest of them.
    fn end(&self, root: &Path) {
        let _ = self.record.file.set_modified(SystemTime::now());
        let _ = sys::unlock(&self.record.file);
        let occasion = if self.has_kept.load(Ordering::Relaxed) {
            Occasion::Keep
        } else {
            Occasion::Exit
        };
        if SWEEPS_AT_EXIT.load(Ordering::Relaxed) {
            sweeps::forget(root);
        }
        if !sweeps::sweep_once(root, &self.group, occasion) {
            sweep_own(root, &self.record.path);
        }
    }

    /// Has this process sweep at its exit, as it has closed sessions for which directories were spared.
    pub fn sweep_at_exit() {
        SWEEPS_AT_EXIT.store(true, Ordering::Relaxed);
        let _ = Self::get();
    }

    /// Creates an empty directory that is named after the test.
    pub fn create_dir(&self, test: &str) -> Result<PathBuf, Error> {
        let prefix = format!("{}-", file_name(test));
        sys::create_unique_private_dir(&self.dir, &prefix)
            .map_err(|error| io_error("create a directory in", &self.dir, error))
    }

    /// Returns a path that nothing has, for a file of the harness's own.
    pub fn scratch_file(&self) -> PathBuf {
        static NEXT: AtomicU64 = AtomicU64::new(0);

        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.dir.join(format!("scratch-{number}"))
    }

    /// Spares one of this run's directories from the sweep.
    pub fn keep(&self, dir: &Path) -> io::Result<()> {
        self.has_kept.store(true, Ordering::Relaxed);
        let name = dir.file_name().unwrap_or_default();
        self.append_to_record(&format!("{}\n", name.display()))
    }

    /// Keeps this run's directories from being swept while the journal has sessions.
    pub fn add_journal(&self, journal: &Path) -> Result<(), Error> {
        let root = self.dir.parent().unwrap_or(&self.dir);
        let relative = journal.strip_prefix(root).unwrap_or(journal);
        self.append_to_record(&format!("{}\n", relative.display()))
            .map_err(|error| io_error("write", &self.record.path, error))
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
    while name.len() > NAME_LENGTH {
        name.pop();
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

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
