//! A test binary that has been built, and how to start it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::shell;

/// A libtest executable.
#[derive(Debug)]
pub struct Binary {
    pub target: Target,
    pub launch: Launch,
    /// The flags with which cargo builds and runs this binary and no other.
    pub flags: Vec<String>,
}

impl Binary {
    /// Returns a shell command with which the user can run this binary with `args`.
    pub fn shell_command(&self, args: &[String]) -> String {
        shell::cargo_test(&self.flags, args)
    }
}

/// How cargo would start one test binary.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The user's own runner and its arguments, if there is one, and then the executable.
    pub(super) argv: Vec<OsString>,
    pub(super) dir: PathBuf,
    /// The whole environment, as names and values.
    pub(super) env: Vec<(OsString, OsString)>,
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.argv[0]);
        command.args(&self.argv[1..]);
        command.current_dir(&self.dir);
        command.env_clear();
        for (name, value) in &self.env {
            command.env(name, value);
        }
        command
    }

    /// Returns the program that is started: the runner, or else the executable.
    pub fn program(&self) -> &Path {
        Path::new(&self.argv[0])
    }

    pub fn executable(&self) -> &Path {
        Path::new(self.argv.last().expect("a launch has an executable"))
    }

    /// Returns a variable of the binary's environment, or `None` if it is unset or not UTF-8.
    pub fn var(&self, name: &str) -> Option<&str> {
        let (_, value) = self.env.iter().find(|(key, _)| key == name)?;
        value.to_str()
    }
}
