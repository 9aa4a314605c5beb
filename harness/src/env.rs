//! An environment and working directory for each test, in one process.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{BoxError, Error};
use crate::interpose::overlay::Overlay;
use crate::project;
use crate::scope::{Fixture, Scope};

/// The test's own environment variables and working directory.
///
/// With [`interpose!()`](crate::interpose!) in the binary, `std::env::var` and C's `getenv` see
/// these changes in every task and thread of this test, and in no other test. `std::env::vars` and
/// a plain `Command` bypass them; [`ProjectDir::command`](crate::ProjectDir::command) applies them.
#[derive(Clone, Debug)]
pub struct Env {
    scope: Scope,
    overlay: Overlay,
}

impl Fixture for Env {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(Self {
            scope: scope.clone(),
            overlay: overlay(scope, "`Env`")?,
        })
    }
}

/// The test's overlay, or why `wanted` cannot have one.
pub(crate) fn overlay(scope: &Scope, wanted: &str) -> Result<Overlay, Error> {
    scope.terms().overlay.ok_or_else(|| match scope.terms().needs.shared_runtime {
        true => Error::new(format_args!(
            "{wanted} cannot work on the shared runtime, whose threads serve all tests; \
             drop `flavor = \"shared\"` or the `#[shared(runtime)]` proxy, or use `isolate` and `env(…)`"
        )),
        false => Error::new(format_args!(
            "{wanted} needs `session_test::interpose!();` once at the top level of this test binary"
        )),
    })
}

impl Env {
    /// Sets a variable for this test.
    ///
    /// # Panics
    ///
    /// If the name is empty or holds `=`, or if either holds a NUL.
    #[track_caller]
    pub fn set(&self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.change(name.as_ref(), Some(value.as_ref()));
    }

    /// Hides a variable from this test.
    ///
    /// # Panics
    ///
    /// If the name is empty, or holds `=` or a NUL.
    #[track_caller]
    pub fn remove(&self, name: impl AsRef<OsStr>) {
        self.change(name.as_ref(), None);
    }

    /// Changes the working directory of all of this test's threads, and of no others.
    ///
    /// # Errors
    ///
    /// If `dir` cannot be entered, the calling thread is not the test's, or the system denies
    /// `unshare`, as some sandboxes do.
    pub fn set_current_dir(&self, dir: impl AsRef<Path>) -> io::Result<()> {
        let dir = dir.as_ref();
        self.overlay
            .set_working_dir(dir)
            .map_err(|error| io::Error::new(error.kind(), Error::io("enter", dir, &error)))
    }

    /// Points `HOME` and the `XDG_*` directories at a new, empty project dir, and gives its path.
    ///
    /// # Panics
    ///
    /// If the directories cannot be created.
    #[track_caller]
    pub fn private_home(&self) -> PathBuf {
        let home = match project::ProjectDir::create(&self.scope) {
            Ok(home) => home,
            Err(error) => panic!("{error}"),
        };
        home.as_home()
            .into_iter()
            .for_each(|(name, path)| self.set(name, path));
        home.to_path_buf()
    }

    #[track_caller]
    fn change(&self, name: &OsStr, value: Option<&OsStr>) {
        let is_valid = !name.is_empty()
            && !name
                .as_encoded_bytes()
                .iter()
                .any(|byte| matches!(byte, b'=' | 0));
        assert!(
            is_valid,
            "{name:?} cannot name a variable: a name is not empty, and holds neither `=` nor a NUL"
        );
        assert!(
            self.overlay.set(name, value).is_ok(),
            "the value of the variable {name:?} must not hold a NUL"
        );
    }
}
