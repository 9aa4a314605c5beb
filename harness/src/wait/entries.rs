//! Waits for a directory to fill.

use std::path::{Path, PathBuf};
use std::task::Context;
use std::{fmt, fs};

use super::file::{Target, listing, show};
use super::{Check, Probe, Wait};

/// Waits until the directory has at least `count` entries, and gives their paths, sorted.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn saves_both(project: ProjectDir) -> anyhow::Result<()> {
///     let saved = ["a.json", "b.json"].map(|name| project.write(name, "{}"));
///     project.write("c.tmp", "");
///
///     let is_json = |path: &std::path::Path| path.extension() == Some("json".as_ref());
///     assert_eq!(wait_for_entries(&project, 2).matching(is_json).await?, saved);
///     Ok(())
/// }
/// ```
#[track_caller]
pub fn wait_for_entries(dir: impl AsRef<Path>, count: usize) -> Wait<Entries> {
    Wait::new(Entries {
        target: Target::new(dir.as_ref()),
        count,
        exactly: false,
        filter: |_| true,
        found: 0,
    })
}

/// The condition of [`wait_for_entries`].
pub struct Entries<F = fn(&Path) -> bool> {
    target: Target,
    count: usize,
    exactly: bool,
    filter: F,
    found: usize,
}

impl Wait<Entries> {
    /// Counts only the entries whose paths satisfy `filter`.
    pub fn matching<F: FnMut(&Path) -> bool>(self, filter: F) -> Wait<Entries<F>> {
        self.map(
            |Entries {
                 target,
                 count,
                 exactly,
                 found,
                 ..
             }| Entries {
                target,
                count,
                exactly,
                filter,
                found,
            },
        )
    }
}

impl<F: FnMut(&Path) -> bool> Wait<Entries<F>> {
    /// Waits for that very number, and so also for a directory to drain.
    pub fn exactly(self) -> Self {
        self.map(|entries| Entries {
            exactly: true,
            ..entries
        })
    }
}

impl<F: FnMut(&Path) -> bool> Probe for Entries<F> {
    type Output = Vec<PathBuf>;

    fn check(&mut self, _: &mut Context<'_>, _: bool) -> Check<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.target.path)
            .and_then(|dir| dir.map(|entry| Ok(entry?.path())).collect());
        self.target.saw(paths, |mut paths: Vec<PathBuf>| {
            paths.retain(|path| (self.filter)(path));
            paths.sort();
            self.found = paths.len();
            let is_met = if self.exactly {
                self.found == self.count
            } else {
                self.found >= self.count
            };
            if is_met {
                Check::Met(paths)
            } else {
                Check::NotYet
            }
        })
    }

    fn subject(&self) -> String {
        let bound = if self.exactly { "exactly" } else { "at least" };
        format!(
            "{} to have {bound} {} matching entries",
            show(&self.target.path),
            self.count
        )
    }

    fn last_seen(&self) -> String {
        self.target.describe(|| {
            format!(
                "{} in the directory, {}",
                self.found,
                listing(&self.target.path)
            )
        })
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.target.path)
    }
}

impl<F> fmt::Debug for Entries<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entries")
            .field("dir", &self.target.path)
            .field("count", &self.count)
            .finish_non_exhaustive()
    }
}
