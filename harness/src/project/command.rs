//! What a process that runs in a project dir finds in its environment.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use super::ProjectDir;

/// What makes git work on some other repository than the one that it finds. A git hook that runs
/// the tests has these set for the developer's own.
const GIT_REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const HOME_DIRS: [(&str, &str); 6] = [
    ("HOME", ""),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_RUNTIME_DIR", ".run"),
    ("XDG_STATE_HOME", ".local/state"),
];

impl ProjectDir {
    /// A command that runs in this directory, with the test's `Env` applied.
    ///
    /// git's repository variables are removed and its upward search stops here, so that no
    /// repository outside the directory can be found or changed by accident.
    #[must_use]
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, value) in self
            .scope
            .terms()
            .overlay
            .into_iter()
            .flat_map(|overlay| overlay.changes())
        {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        self.confine(&mut command);
        command
    }

    /// Has `command` run here, where git finds no repository but this directory's own.
    pub(crate) fn confine<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in GIT_REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // A ceiling is the first directory that git does not look in.
        let ceiling = self.parent().unwrap_or(self);
        command
            .current_dir(self)
            .env("PWD", self)
            .env("GIT_CEILING_DIRECTORIES", ceiling)
    }

    /// Lays this directory out as a home, and gives the variables that say so.
    #[track_caller]
    pub(crate) fn as_home(&self) -> [(&'static str, PathBuf); 6] {
        HOME_DIRS.map(|(variable, dir)| (variable, self.child(dir).to_path_buf()))
    }
}
