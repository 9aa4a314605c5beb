//! The directories of one or more runs, and what the runs have left in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use crate::{Launch, Outcome, Running, layout};

/// A temporary directory for the harness's state, and for what subjects leave.
///
/// Runs in one sandbox see each other, as runs on one machine do. The directory is removed once the
/// sandbox, its clones, and its runs and their outcomes have all been dropped.
#[derive(Clone, Debug)]
pub struct Sandbox {
    root: Arc<TempDir>,
    runs: Arc<AtomicUsize>,
}

impl Sandbox {
    /// Creates a sandbox in which nothing has run.
    #[expect(clippy::new_without_default, reason = "it creates directories")]
    pub fn new() -> Self {
        let sandbox = Self {
            root: Arc::new(tempfile::tempdir().unwrap()),
            runs: Arc::default(),
        };
        fs::create_dir(sandbox.outside()).unwrap();
        sandbox
    }

    /// Prepares a run of exactly these subjects, all at once and with default settings.
    pub fn launch(&self, subjects: &[&str]) -> Launch {
        let number = self.runs.fetch_add(1, Ordering::Relaxed);
        Launch::new(self.clone(), number, subjects)
    }

    /// Is short for `launch(subjects).start()`.
    pub fn start(&self, subjects: &[&str]) -> Running {
        self.launch(subjects).start()
    }

    /// Is short for `launch(subjects).run()`.
    #[track_caller]
    pub fn run(&self, subjects: &[&str]) -> Outcome {
        self.launch(subjects).run()
    }

    /// Returns the directory that holds [`outside`](Self::outside) and [`state`](Self::state).
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Returns the directory that subjects know as [`outside`](crate::subject::outside).
    pub fn outside(&self) -> PathBuf {
        self.root().join("outside")
    }

    /// Returns the runs' `SESSION_TEST_STATE_DIR`, which the harness creates when it needs it.
    pub fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    /// Returns the directory that subjects know as [`sessions_dir`](crate::subject::sessions_dir).
    pub fn sessions_dir(&self) -> PathBuf {
        layout::sessions_dir(&self.outside())
    }

    /// Returns the names of the open sessions, whoever made them, sorted.
    pub fn sessions(&self) -> Vec<String> {
        tree(&self.sessions_dir())
            .iter()
            .map(|path| path.file_name().unwrap().display().to_string())
            .collect()
    }

    /// Returns the lines that subjects have [logged](crate::subject::log), in order.
    pub fn log(&self) -> Vec<String> {
        let text = fs::read_to_string(layout::log_file(&self.outside())).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// Empties the log.
    pub fn clear_log(&self) {
        fs::write(layout::log_file(&self.outside()), "").unwrap();
    }
}

/// Returns every path below `dir`, sorted. There is none if `dir` cannot be listed.
pub fn tree(dir: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(dir) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for entry in entries {
        let path = entry.unwrap().path();
        paths.extend(tree(&path));
        paths.push(path);
    }
    paths.sort();
    paths
}
