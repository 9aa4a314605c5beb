//! Generated packages, built as a user's would be: in their own workspace, with cargo's default profiles.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A dependency line for the harness.
pub fn harness(features: &[&str]) -> String {
    format!(
        "session-test = {{ path = {:?}, features = {features:?} }}\n",
        workspace().join("harness")
    )
}

#[derive(Debug)]
pub struct Package(pub PathBuf);

impl Package {
    /// `rest` is the manifest from its first dependency on.
    pub fn new(name: &str, rest: &str) -> Result<Self> {
        let package = Self(workspace().join("target/benchmark").join(name));
        package.write(
            "Cargo.toml",
            &format!("[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n{rest}"),
        )?;
        if !package.0.join("Cargo.lock").exists() {
            fs::copy(workspace().join("Cargo.lock"), package.0.join("Cargo.lock"))?;
            package.write("src/lib.rs", "")?;
        }
        Ok(package)
    }

    /// Leaves an unchanged file alone, so that nothing is rebuilt for it.
    pub fn write(&self, relative: &str, contents: &str) -> Result<()> {
        let path = self.0.join(relative);
        if fs::read_to_string(&path).ok().as_deref() != Some(contents) {
            fs::create_dir_all(path.parent().context("a file has a parent")?)?;
            fs::write(path, contents)?;
        }
        Ok(())
    }

    /// Runs cargo in the package, and gives its standard output.
    pub fn cargo(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(env!("CARGO"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", self.0.join("target"));
        output(command.env("CARGO_INCREMENTAL", "0"))
    }

    /// Builds one libtest binary.
    pub fn build(&self, selection: &[&str]) -> Result<PathBuf> {
        let messages = self.cargo(
            &[
                &[
                    "test",
                    "--no-run",
                    "--message-format=json-render-diagnostics",
                ],
                selection,
            ]
            .concat(),
        )?;
        let executable = |line| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"]
                .as_str()
                .filter(|_| message["profile"]["test"] == true)
                .map(PathBuf::from)
        };
        messages
            .lines()
            .find_map(executable)
            .context("cargo built no test binary")
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let for_people: Vec<_> = stdout
        .lines()
        .filter(|line| !line.starts_with('{'))
        .collect();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}\n{stderr}",
        for_people.join("\n")
    );
    Ok(stdout)
}

pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}

/// Times a libtest binary, and makes sure that it ran what it was meant to.
pub fn time_tests(binary: &Path, flags: &[&str], tests: usize) -> Result<f64> {
    seconds(|| {
        let printed = output(Command::new(binary).arg("--quiet").args(flags))?;
        ensure!(
            printed.contains(&format!(" {tests} passed")),
            "{} did not run {tests} tests:\n{printed}",
            binary.display()
        );
        Ok(())
    })
}

/// Returns the CPU time of all children that have been waited for.
pub fn children_cpu_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat
        .rsplit_once(')')
        .context("/proc/self/stat has no name")?;
    let user_and_system = fields.split_whitespace().skip(13).take(2);
    Ok(user_and_system
        .map(str::parse::<f64>)
        .sum::<Result<f64, _>>()?
        / TICKS_PER_SECOND)
}
