//! Scratch packages, and what the program prints when it is run in them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_cargo-session-test");

pub struct Project {
    dir: TempDir,
}

impl Project {
    pub fn empty() -> Self {
        // Whatever handles a path has to cope with these characters.
        let dir = TempDir::with_prefix("it's a suite ").unwrap();
        Self { dir }
    }

    /// A package named `suite`, whose library is `source`.
    pub fn new(source: &str) -> Self {
        Self::empty()
            .file("Cargo.toml", &manifest("suite", "[workspace]"))
            .file("src/lib.rs", &format!("#![cfg(test)]\n{source}"))
    }

    pub fn file(self, path: &str, contents: &str) -> Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    /// `program`, in this project, with the program under test installed.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.dir.path())
            .env("PATH", path_with_program())
            .env("CARGO_TARGET_DIR", self.path("target"))
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("RUST_BACKTRACE", "0");
        for inherited in [
            "CARGO_TERM_COLOR",
            "CLICOLOR_FORCE",
            "NO_COLOR",
            "RUSTFLAGS",
            "RUST_TEST_NOCAPTURE",
            "SESSION_TEST_JITTER",
        ] {
            command.env_remove(inherited);
        }
        command
    }

    /// Runs the program with `args`, which are split at spaces.
    pub fn run(&self, args: &str) -> Outcome {
        Outcome::of(self.command(PROGRAM).args(args.split_whitespace()))
    }

    pub fn paste(&self, line: &str) -> Outcome {
        Outcome::of(self.command("sh").args(["-c", line]))
    }
}

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '1.2.3'\nedition = '2021'\n{rest}")
}

/// A test that does nothing for each of `names`.
pub fn idle_tests(names: impl IntoIterator<Item = String>) -> String {
    let test = |name| format!("#[test] fn {name}() {{}}\n");
    names.into_iter().map(test).collect()
}

fn path_with_program() -> OsString {
    let mut dirs = vec![Path::new(PROGRAM).parent().unwrap().to_owned()];
    dirs.extend(env::split_paths(&env::var_os("PATH").unwrap()));
    env::join_paths(dirs).unwrap()
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn remarks(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in\n{}",
            self.stderr
        );
        self
    }

    /// All of standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The command on the line after the first `heading`.
    #[track_caller]
    pub fn command_after(&self, heading: &str) -> &str {
        let mut lines = self.stdout.lines().skip_while(|line| *line != heading);
        lines.nth(1).expect(&self.stdout)
    }
}
