//! The command for an isolated test. It inherits all that the test has not asked to change.

use std::env;
use std::io::PipeWriter;
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};

use crate::fixtures::project_dir::ProjectDir;
use crate::process::own_binary;
use crate::runner::rerun;
use crate::runner::spec::{Isolation, Options};
use crate::util::error::Error;

/// Variables with paths that tools resolve against the working directory.
const PATHS: [&str; 3] = ["CARGO_TARGET_DIR", "GCOV_PREFIX", "INSTA_WORKSPACE_ROOT"];
const PATH_LISTS: [&str; 4] = [
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "PATH",
];

/// Where coverage data goes, and where it does if that is unset.
const PROFILE_FILE: (&str, &str) = ("LLVM_PROFILE_FILE", "default_%m_%p.profraw");

/// The toolchain's directories, and where they are in a home. A test may run cargo, as insta does.
const TOOL_HOMES: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];

pub(super) fn for_test(
    test: &str,
    options: &Options,
    project: Option<&ProjectDir>,
    output: PipeWriter,
) -> Result<Command, Error> {
    let mut command = own_binary::command()?;
    command.args(rerun::ignored_flags());
    command.args(["--exact", "--nocapture", "--test-threads=1", "--", test]);

    // A capture has both streams in their order. Without one, standard error is left as it is.
    if is_captured() {
        let no_pipe = |error| Error::caused_by("cannot make a pipe for the test", error);
        command.stderr(output.try_clone().map_err(no_pipe)?);
    }
    command.stdin(Stdio::inherit()).stdout(output);

    if options.isolation == Isolation::Directories
        && let Some(project) = project
    {
        move_into(project, &mut command)?;
    }
    for (name, value) in options.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(command)
}

pub(super) fn is_captured() -> bool {
    let has_flag =
        env::args_os().any(|argument| argument == "--nocapture" || argument == "--no-capture");
    !has_flag && env::var_os("RUST_TEST_NOCAPTURE").is_none_or(|value| value == "0")
}

fn move_into(project: &ProjectDir, command: &mut Command) -> Result<(), Error> {
    keep_tools_working(command);
    project.confine(command);
    for (name, path) in project.new_child(".home")?.lay_out_as_home()? {
        match path {
            Some(path) => command.env(name, path),
            None => command.env_remove(name),
        };
    }
    let temp_dir = project.new_child(".tmp")?;
    command.env("TMPDIR", &temp_dir);
    if cfg!(windows) {
        command.env("TMP", &temp_dir).env("TEMP", &temp_dir);
    }
    Ok(())
}

/// Pins what would move along with the working directory and the home.
fn keep_tools_working(command: &mut Command) {
    let absolute = |path: PathBuf| path::absolute(&path).unwrap_or(path);
    for name in PATHS {
        if let Some(path) = env::var_os(name) {
            command.env(name, absolute(path.into()));
        }
    }
    for name in PATH_LISTS {
        if let Some(list) = env::var_os(name)
            && env::split_paths(&list).any(|path| path.is_relative())
            && let Ok(list) = env::join_paths(env::split_paths(&list).map(absolute))
        {
            command.env(name, list);
        }
    }

    let (name, default) = PROFILE_FILE;
    let profile = env::var_os(name).unwrap_or_else(|| default.into());
    command.env(name, absolute(profile.into()));

    for (name, in_home) in TOOL_HOMES {
        if env::var_os(name).is_none()
            && let Some(home) = env::home_dir()
        {
            command.env(name, home.join(in_home));
        }
    }
}
