//! Directories that belong to a test.

mod command;
mod files;

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::error::{BoxError, Error};
use crate::exit;
use crate::report::{Fault, Report};
use crate::scope::{Fixture, Scope};
use crate::settings::{self, Keep};
use crate::state::{remove, runs::Run};

/// An empty directory for one test: private to the user, canonical, short, and named after the test.
///
/// It outlives the test's sessions. After a pass it is removed; after a failure it is kept, and
/// the report says where. It derefs to its [`Path`].
///
/// The helpers take paths relative to it. They panic if they fail, or if the path leads outside,
/// by `..` or by a link: either can only mean that the test has failed.
///
/// ```test_harness
/// use session_test::prelude::*;
///
/// #[session_test]
/// fn runs_a_script(project: ProjectDir) -> anyhow::Result<()> {
///     project.write("data/name.txt", "world");
///     let script = project.write_executable("greet", "#!/bin/sh\necho hello $(cat data/name.txt)");
///
///     assert_eq!(project.command(script).output()?.stdout, b"hello world\n");
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct ProjectDir {
    path: Arc<Path>,
    scope: Scope,
}

/// In an isolated test's process, the directory that its parent made and will remove.
#[derive(Default)]
struct Inherited(OnceLock<Arc<Path>>);

impl Fixture for ProjectDir {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        match scope.local::<Inherited>().0.get() {
            Some(path) => Ok(Self {
                path: Arc::clone(path),
                scope: scope.clone(),
            }),
            None => Ok(Self::create(scope)?),
        }
    }
}

impl ProjectDir {
    pub(crate) fn create(scope: &Scope) -> Result<Self, Error> {
        let (run, keep) = (Run::get()?, settings::get()?.keep);
        let path: Arc<Path> = run.create_dir(scope.test_name())?.into();
        let (dir, owner) = (Arc::clone(&path), scope.clone());
        scope.finally(move |report| {
            if !is_kept(keep, report, &dir) {
                discard(&owner, &dir);
            } else if let Err(error) = run.keep(&dir) {
                owner.note(format!(
                    "{}, so it will be removed",
                    Error::io("mark as kept", &dir, &error)
                ));
            }
        });
        Ok(Self {
            path,
            scope: scope.clone(),
        })
    }
}

pub(crate) fn inherit(scope: &Scope, dir: &Path) {
    let dir = Arc::clone(scope.local::<Inherited>().0.get_or_init(|| dir.into()));
    let keep = settings::get().map_or(Keep::Failed, |settings| settings.keep);
    scope.finally(move |report| {
        if let Some(report) = report.filter(|_| keep != Keep::Never) {
            report.kept.push(dir.to_path_buf());
        }
    });
}

/// A directory for the harness's own files, which is never kept.
pub(crate) fn scratch_dir(scope: &Scope) -> Result<PathBuf, Error> {
    let path = Run::get()?.create_dir("scratch")?;
    let (dir, owner) = (path.clone(), scope.clone());
    scope.finally(move |_| discard(&owner, &dir));
    Ok(path)
}

/// Also tells the user where a kept directory is.
fn is_kept(keep: Keep, report: Option<&mut Report>, dir: &Path) -> bool {
    match (keep, report) {
        (Keep::Never, _) | (Keep::Failed, None) => return false,
        // The report of an interrupted test is never printed, so nobody would know of the directory.
        (Keep::Failed, Some(_)) if exit::is_cut_short() => return false,
        (_, Some(report)) => report.kept.push(dir.to_owned()),
        (Keep::Always, None) => eprintln!("session-test: kept {}", dir.display()),
    }
    true
}

fn discard(scope: &Scope, dir: &Path) {
    if let Err(error) = remove::tree(dir) {
        scope.fault(Fault::StepFailed {
            step: format!("removing {}", dir.display()),
            cause: error.to_string(),
        });
    }
}

impl Deref for ProjectDir {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for ProjectDir {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<OsStr> for ProjectDir {
    fn as_ref(&self) -> &OsStr {
        self.path.as_os_str()
    }
}

impl std::fmt::Debug for ProjectDir {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ProjectDir").field(&self.path).finish()
    }
}
