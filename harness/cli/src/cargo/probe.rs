//! Learning how cargo would start each test binary, by standing in as its runner.
//!
//! [`launches`] runs `cargo test` with this program as the runner. Cargo then starts this program
//! once for each test binary, and [`act_as_runner`] prints the directory and environment that it
//! was given, without running the binary.
//!
//! Working the environment out from metadata would miss `[env]` tables, build scripts' variables,
//! library paths, and whatever cargo adds next.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::binary::Launch;
use super::options::{self, Options};
use super::runners::{self, Runners};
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

/// Returns the launch of each of `executables`, by its path.
pub fn launches(options: &Options, executables: &[PathBuf]) -> Result<BTreeMap<PathBuf, Launch>> {
    if executables.is_empty() {
        return Ok(BTreeMap::new());
    }
    let runners = runners::ask(options.cargo_test(), executables)?;
    let link = LinkToSelf::new().context("link to this program from a temporary directory")?;
    let mut cargo = cargo_test_with_probe(options, &runners, &link)?;
    if options.targets.flags().is_empty() {
        // `--tests` is cargo's default selection without the doctests.
        cargo.arg("--tests");
    }
    let child = Child::spawn(cargo, Piped::Both).context("run cargo")?;
    let Finished { status, output } = child.finish()?;
    let output = String::from_utf8_lossy(&output);

    let mut launches = BTreeMap::new();
    let mut cargo_lines = Vec::new();
    for line in output.lines() {
        let Some(json) = line.strip_prefix(MARKER) else {
            cargo_lines.push(line);
            continue;
        };
        let mut launch: Launch = serde_json::from_str(json).context("read cargo's environment")?;
        launch.env.extend(runner_variables());
        let executable = PathBuf::from(&launch.argv[0]);
        if let Some(runner) = runners.get(&executable) {
            launch.argv.splice(..0, runner.iter().map(OsString::from));
        }
        launches.insert(executable, launch);
    }
    if !status.success() {
        let output = excerpt(&cargo_lines.join("\n"));
        return Err(Error::Probe { output });
    }
    Ok(launches)
}

/// Returns a `cargo test` command in which the probe is the runner of every binary.
///
/// That must be certain, because cargo would otherwise run the tests.
fn cargo_test_with_probe(
    options: &Options,
    users_runners: &Runners,
    link: &LinkToSelf,
) -> Result<Command> {
    let probe = [link.path.display().to_string(), MARKER.to_owned()];
    let as_string = json!(probe.join(" "));
    let as_array = json!(probe);
    if users_runners.values().all(Vec::is_empty) {
        let every_platform = BTreeSet::from(["'cfg(all())'".to_owned()]);
        let runner = if cfg!(windows) { &as_array } else { &as_string };
        return Ok(cargo_test_with_runner(options, &every_platform, runner));
    }

    // Only a platform's own key overrides another runner, and only with a value of the same type.
    let executables: Vec<_> = users_runners.keys().cloned().collect();
    let platforms = possible_platforms(&executables)?;
    let mut output = "    its runner could not be overridden".to_owned();
    for value in [as_string, as_array] {
        let cargo_test = || cargo_test_with_runner(options, &platforms, &value);
        match runners::ask(cargo_test(), &executables) {
            Ok(runners) if runners.values().all(|runner| *runner == probe) => {
                return Ok(cargo_test());
            }
            Ok(_) => {}
            Err(Error::Probe { output: refusal }) => output = refusal,
            Err(error) => return Err(error),
        }
    }
    Err(Error::Probe { output })
}

fn cargo_test_with_runner(
    options: &Options,
    platforms: &BTreeSet<String>,
    runner: &Value,
) -> Command {
    let mut cargo = options.cargo_test();
    // In cargo 1.90 these override `--config`.
    for (name, _) in runner_variables() {
        cargo.env_remove(name);
    }
    for platform in platforms {
        // JSON's strings and arrays are valid TOML.
        cargo.arg(format!("--config=target.{platform}.runner={runner}"));
    }
    cargo
}

/// Returns the user's `CARGO_TARGET_<platform>_RUNNER` variables.
fn runner_variables() -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER")
    })
}

/// Returns names among which are the target triples of `executables`.
///
/// Cargo builds for the host, or else in a directory that is named after the triple. A name that
/// is no triple does no harm, because cargo never looks it up.
fn possible_platforms(executables: &[PathBuf]) -> Result<BTreeSet<String>> {
    let mut platforms = BTreeSet::new();
    platforms.extend(host_triple()?);
    for dir in executables.iter().filter_map(|path| path.parent()) {
        for component in dir {
            if let Some(name) = component.to_str()
                && may_be_triple(name)
            {
                platforms.insert(name.to_owned());
            }
        }
    }
    Ok(platforms)
}

fn may_be_triple(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    name.split(['-', '.']).all(is_word)
}

fn host_triple() -> Result<Option<String>> {
    let mut cargo = options::cargo_command();
    cargo.args(["--version", "--verbose"]);
    let child = Child::spawn(cargo, Piped::Stdout).context("run cargo")?;
    let Finished { output, .. } = child.finish()?;
    let output = String::from_utf8_lossy(&output);
    let host = output.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.map(str::to_owned))
}

/// A temporary link to this program. Its path has no spaces, since cargo splits the runner at them.
struct LinkToSelf {
    path: PathBuf,
    _dir: Option<TempDir>,
}

impl LinkToSelf {
    /// A link takes a privilege here, so this is the program's own path, which may have spaces.
    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        Ok(Self {
            path: env::current_exe()?,
            _dir: None,
        })
    }

    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        let temp_dir = env::temp_dir();
        let parent = match temp_dir.to_str() {
            Some(path) if !path.contains(char::is_whitespace) => path,
            _ => "/tmp",
        };
        let dir = tempfile::tempdir_in(parent)?;
        let path = dir.path().join("probe");
        std::os::unix::fs::symlink(env::current_exe()?, &path)?;
        Ok(Self {
            path,
            _dir: Some(dir),
        })
    }
}
