//! Learning how cargo would start each test binary, by standing in as its runner.
//!
//! Working the environment out from metadata would miss `[env]` tables, build scripts' variables,
//! library paths, and whatever cargo adds next.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, iter};

use cargo_config2::{Config, PathAndArgs};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Options;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};
use crate::text::excerpt;

/// The first argument when this program is the runner, and the start of each line it prints.
const MARKER: &str = "--report-launch";

/// What cargo would do to run one test binary.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The user's own runner, if there is one, and then the executable.
    words: Vec<OsString>,
    dir: PathBuf,
    env: Vec<(OsString, OsString)>,
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .current_dir(&self.dir)
            .env_clear()
            .envs(self.env.iter().map(|(key, value)| (key, value)));
        command
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(key, _)| key == name)?.1.to_str()
    }

    /// Puts back the runner that the probe displaced.
    fn restore(&mut self, runner: &Runner) {
        self.env.retain(|(key, _)| *key != *runner.variable);
        if let Some(value) = env::var_os(&runner.variable) {
            self.env.push((runner.variable.clone().into(), value));
        }
        if let Some(PathAndArgs { path, args, .. }) = runner.configured.clone() {
            self.words.splice(..0, iter::once(path.into()).chain(args));
        }
    }
}

/// If cargo started this process as a runner, prints what it was given.
pub fn act_as_runner() -> Option<ExitCode> {
    let mut args = env::args_os().skip(1);
    args.next().filter(|first| first == MARKER)?;
    let executable = args.next()?;
    let printed = env::current_dir().and_then(|dir| {
        let launch = serde_json::to_string(&Launch {
            words: vec![executable],
            dir,
            env: env::vars_os().collect(),
        })?;
        writeln!(io::stdout(), "{MARKER}{launch}")
    });
    Some(printed.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// The launch of each selected test binary, by the path of its executable.
pub fn launches(options: &Options) -> Result<BTreeMap<PathBuf, Launch>> {
    let runner = Runner::find(options.compilation.target.as_deref())
        .map_err(io::Error::other)
        .context("read cargo's configuration")?;
    let (_link_dir, link) =
        link_to_self().context("link to this program from a temporary directory")?;

    let mut cargo = options.cargo_test();
    // Unlike `--config`, the variable overrides a configured runner whatever form that takes.
    cargo.env(&runner.variable, format!("{} {MARKER}", link.display()));
    if options.targets.flags().is_empty() {
        // The default selection, less the doctests.
        cargo.arg("--tests");
    }
    let child = Child::spawn(cargo, Piped::Both).context("run cargo")?;
    let Finished { status, output } = child.finish()?;

    let mut launches = BTreeMap::new();
    let mut remarks = Vec::new();
    let output = String::from_utf8_lossy(&output);
    for line in output.lines() {
        let Some(json) = line.strip_prefix(MARKER) else {
            remarks.push(line);
            continue;
        };
        let mut launch: Launch = serde_json::from_str(json).context("read cargo's environment")?;
        let executable = PathBuf::from(&launch.words[0]);
        launch.restore(&runner);
        launches.insert(executable, launch);
    }
    if !status.success() {
        let output = excerpt(&remarks.join("\n"));
        return Err(Error::Probe { output });
    }
    Ok(launches)
}

/// The runner setting for the platform under test.
struct Runner {
    variable: String,
    configured: Option<PathAndArgs>,
}

impl Runner {
    fn find(target: Option<&str>) -> Result<Self, cargo_config2::Error> {
        let config = Config::load()?;
        // With no target configured, this is the host.
        let target = config.build_target_for_config(target)?.remove(0);
        let triple = target.triple().to_uppercase().replace(['-', '.'], "_");
        Ok(Self {
            variable: format!("CARGO_TARGET_{triple}_RUNNER"),
            configured: config.runner(&target)?,
        })
    }
}

/// A path to this program with no spaces in it, since cargo splits the runner at them.
fn link_to_self() -> io::Result<(TempDir, PathBuf)> {
    let mut parent = env::temp_dir();
    if parent
        .to_str()
        .is_none_or(|path| path.contains(char::is_whitespace))
    {
        parent = "/tmp".into();
    }
    let dir = tempfile::tempdir_in(parent)?;
    let link = dir.path().join("probe");
    symlink(env::current_exe()?, &link)?;
    Ok((dir, link))
}
