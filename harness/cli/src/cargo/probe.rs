//! Learning how cargo would start each test binary, by standing in as its runner.
//!
//! [`launches`] runs `cargo test` with this program as the runner. Cargo then starts this program
//! once for each test binary, and [`act_as_runner`] prints the directory and environment that it
//! was given, without running the binary.
//!
//! Working the environment out from metadata would miss `[env]` tables, build scripts' variables,
//! library paths, and whatever cargo adds next.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::ExitCode;

use cargo_config2::{Config, PathAndArgs};
use tempfile::TempDir;

use super::binary::Launch;
use super::options::Options;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};
use crate::text::excerpt;

/// The first argument when this program is the runner, and the start of each line it prints.
const MARKER: &str = "--report-launch";

/// If cargo started this process as a runner, prints the launch and returns the code to exit with.
/// Otherwise returns `None`.
pub fn act_as_runner() -> Option<ExitCode> {
    let mut args = env::args_os().skip(1);
    if args.next()? != MARKER {
        return None;
    }
    let executable = args.next()?;
    match print_launch(executable) {
        Ok(()) => Some(ExitCode::SUCCESS),
        Err(_) => Some(ExitCode::FAILURE),
    }
}

fn print_launch(executable: OsString) -> io::Result<()> {
    let launch = Launch {
        argv: vec![executable],
        dir: env::current_dir()?,
        env: env::vars_os().collect(),
    };
    let json = serde_json::to_string(&launch)?;
    writeln!(io::stdout(), "{MARKER}{json}")
}

/// Returns the launch of each selected test binary, by the path of its executable.
pub fn launches(options: &Options) -> Result<BTreeMap<PathBuf, Launch>> {
    let runner = RunnerSetting::load(options.compilation.target.as_deref())
        .map_err(io::Error::other)
        .context("read cargo's configuration")?;
    let Finished { status, output } = run_cargo_with_probe(options, &runner)?;
    let output = String::from_utf8_lossy(&output);

    let mut launches = BTreeMap::new();
    let mut cargo_lines = Vec::new();
    for line in output.lines() {
        let Some(json) = line.strip_prefix(MARKER) else {
            cargo_lines.push(line);
            continue;
        };
        let mut launch: Launch = serde_json::from_str(json).context("read cargo's environment")?;
        let executable = PathBuf::from(&launch.argv[0]);
        runner.restore_in(&mut launch);
        launches.insert(executable, launch);
    }
    if !status.success() {
        let output = excerpt(&cargo_lines.join("\n"));
        return Err(Error::Probe { output });
    }
    Ok(launches)
}

fn run_cargo_with_probe(options: &Options, runner: &RunnerSetting) -> Result<Finished> {
    let link = LinkToSelf::new().context("link to this program from a temporary directory")?;
    let probe = format!("{} {MARKER}", link.path.display());

    let mut cargo = options.cargo_test();
    // Unlike `--config`, the variable overrides a configured runner whatever form that takes.
    cargo.env(&runner.variable, probe);
    if options.targets.flags().is_empty() {
        // `--tests` is cargo's default selection without the doctests.
        cargo.arg("--tests");
    }
    let child = Child::spawn(cargo, Piped::Both).context("run cargo")?;
    child.finish()
}

/// Cargo's runner setting for the platform under test.
struct RunnerSetting {
    /// The environment variable that overrides the setting.
    variable: String,
    /// The user's own runner.
    configured: Option<PathAndArgs>,
}

impl RunnerSetting {
    fn load(triple: Option<&str>) -> Result<Self, cargo_config2::Error> {
        let config = Config::load()?;
        // The list is never empty: with no target configured, it holds the host.
        let platform = config.build_target_for_config(triple)?.remove(0);
        let key = platform.triple().to_uppercase().replace(['-', '.'], "_");
        Ok(Self {
            variable: format!("CARGO_TARGET_{key}_RUNNER"),
            configured: config.runner(&platform)?,
        })
    }

    /// Puts back the user's variable and runner, which the probe replaced.
    fn restore_in(&self, launch: &mut Launch) {
        let variable = OsString::from(&self.variable);
        launch.env.retain(|(name, _)| *name != variable);
        if let Some(value) = env::var_os(&variable) {
            launch.env.push((variable, value));
        }
        if let Some(runner) = &self.configured {
            let mut argv = vec![OsString::from(&runner.path)];
            argv.extend_from_slice(&runner.args);
            argv.append(&mut launch.argv);
            launch.argv = argv;
        }
    }
}

/// A temporary link to this program. Its path has no spaces, since cargo splits the runner at them.
struct LinkToSelf {
    path: PathBuf,
    _dir: TempDir,
}

impl LinkToSelf {
    fn new() -> io::Result<Self> {
        let temp_dir = env::temp_dir();
        let parent = match temp_dir.to_str() {
            Some(path) if !path.contains(char::is_whitespace) => path,
            _ => "/tmp",
        };
        let dir = tempfile::tempdir_in(parent)?;
        let path = dir.path().join("probe");
        symlink(env::current_exe()?, &path)?;
        Ok(Self { path, _dir: dir })
    }
}
