//! Waits for a path to appear or go, and how the state of a path is described.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::task::Context;

use super::{Check, Probe, Wait};
use crate::{state, text};

/// Waits until `path` exists. It is never opened, and its parents need not exist yet.
///
/// A file exists before it has content, so to read it use [`containing`](Wait::containing) or
/// [`matching`](Wait#method.matching).
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// async fn the_job_logs_its_end(project: ProjectDir) -> anyhow::Result<()> {
///     let log = project.join("job.log");
///     std::thread::spawn(move || project.write("job.log", "started\ndone\n"));
///
///     let text = wait_for_file(log).containing("done").await?;
///     assert!(text.starts_with("started"));
///     Ok(())
/// }
/// ```
#[track_caller]
pub fn wait_for_file(path: impl AsRef<Path>) -> Wait<Exists> {
    Wait::new(Exists(Target::new(path.as_ref())))
}

/// Waits until nothing is at `path`, not even a broken link.
#[track_caller]
pub fn wait_for_removal(path: impl AsRef<Path>) -> Wait<Removed> {
    Wait::new(Removed(Target::new(path.as_ref())))
}

/// The condition of [`wait_for_file`].
#[derive(Debug)]
pub struct Exists(pub(super) Target);

/// The condition of [`wait_for_removal`].
#[derive(Debug)]
pub struct Removed(Target);

/// A path that is waited on, and the error that the last look at it gave.
#[derive(Debug)]
pub(super) struct Target {
    pub path: PathBuf,
    error: Option<io::Error>,
}

impl Target {
    /// Absolute, so that it means the same on whichever thread the wait is polled.
    pub fn new(path: &Path) -> Self {
        Self {
            path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
            error: None,
        }
    }

    /// Passes on the result of a look, unless it is an error, which may or may not heal.
    pub fn saw<T, U>(
        &mut self,
        result: io::Result<T>,
        check: impl FnOnce(T) -> Check<U>,
    ) -> Check<U> {
        use ErrorKind::{
            Interrupted, NotFound, PermissionDenied, StaleNetworkFileHandle, WouldBlock,
        };
        self.error = None;
        match result {
            _ if self.path.as_os_str().is_empty() => Check::Hopeless("the path is empty".into()),
            Ok(seen) => check(seen),
            Err(error)
                if matches!(
                    error.kind(),
                    NotFound | PermissionDenied | Interrupted | WouldBlock | StaleNetworkFileHandle
                ) =>
            {
                self.error = Some(error);
                Check::NotYet
            }
            Err(error) => Check::Hopeless(error.to_string()),
        }
    }

    /// Why the last look failed, or else `seen`.
    pub fn describe(&self, seen: impl FnOnce() -> String) -> String {
        match &self.error {
            None => seen(),
            Some(error) if error.kind() != ErrorKind::NotFound => error.to_string(),
            Some(_) if let Ok(target) = self.path.read_link() => {
                format!("a link to {}, which does not exist", show(&target))
            }
            Some(_) => match self
                .path
                .ancestors()
                .skip(1)
                .find(|ancestor| ancestor.is_dir())
            {
                Some(dir) => {
                    format!(
                        "it does not exist; the nearest directory that does is {}, {}",
                        show(dir),
                        listing(dir)
                    )
                }
                None => "it does not exist".into(),
            },
        }
    }
}

pub(super) fn show(path: &Path) -> String {
    text::line(&path.to_string_lossy(), 1024)
}

pub(super) fn listing(dir: &Path) -> String {
    let Ok(entries) = state::entries(dir) else {
        return "which cannot be read".into();
    };
    let names = entries
        .iter()
        .map(|entry| entry.file_name().unwrap_or_default().to_string_lossy());
    if entries.is_empty() {
        "which is empty".into()
    } else {
        format!("which holds {}", text::list(names, 12, entries.len()))
    }
}

impl Probe for Exists {
    type Output = ();

    fn check(&mut self, _: &mut Context<'_>, _: bool) -> Check<()> {
        self.0.saw(fs::metadata(&self.0.path), |_| Check::Met(()))
    }

    fn subject(&self) -> String {
        format!("{} to exist", show(&self.0.path))
    }

    fn last_seen(&self) -> String {
        self.0.describe(String::new)
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.0.path)
    }
}

impl Probe for Removed {
    type Output = ();

    fn check(&mut self, _: &mut Context<'_>, _: bool) -> Check<()> {
        match fs::symlink_metadata(&self.0.path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Check::Met(())
            }
            result => self.0.saw(result, |_| Check::NotYet),
        }
    }

    fn subject(&self) -> String {
        format!("{} to be removed", show(&self.0.path))
    }

    fn last_seen(&self) -> String {
        self.0
            .describe(|| match fs::symlink_metadata(&self.0.path) {
                Ok(metadata) if metadata.is_dir() => {
                    format!("a directory, {}", listing(&self.0.path))
                }
                Ok(metadata) if metadata.is_symlink() => "a symbolic link".into(),
                Ok(metadata) => format!("a file of {} bytes", metadata.len()),
                Err(error) => error.to_string(),
            })
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.0.path)
    }
}
