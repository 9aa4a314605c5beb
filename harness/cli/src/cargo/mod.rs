//! Building the test binaries.

mod options;
pub mod probe;
mod target;

use cargo_metadata::{Artifact, Message};

pub use self::options::Options;
use self::probe::Launch;
pub use self::target::Target;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};
use crate::{output, shell};

/// A libtest executable.
#[derive(Debug)]
pub struct Binary {
    pub target: Target,
    pub launch: Launch,
    /// The flags with which cargo builds and runs this binary and no other.
    pub flags: Vec<String>,
}

impl Binary {
    /// A command for the user that runs this binary with `args`.
    pub fn shell_command(&self, args: &[String]) -> String {
        let mut words = shell::cargo();
        words.push("test".into());
        words.extend_from_slice(&self.flags);
        words.push("--".into());
        words.extend_from_slice(args);
        shell::join(words)
    }
}

#[derive(Debug)]
pub struct Build {
    pub binaries: Vec<Binary>,
    /// Targets with `harness = false`.
    pub skipped: Vec<Target>,
}

pub fn build(options: &Options) -> Result<Build> {
    let artifacts = compile(options)?;
    let mut launches = probe::launches(options)?;

    let mut found = Vec::new();
    let mut skipped = Vec::new();
    for artifact in artifacts {
        let executable = artifact.executable.as_ref();
        let Some(launch) = executable.and_then(|path| launches.remove(path.as_std_path())) else {
            continue;
        };
        match Target::of(&artifact)? {
            (target, true) => found.push((target, launch, artifact.features)),
            (target, false) => skipped.push(target),
        }
    }
    // Cargo reports artifacts in the order in which they happen to finish.
    found.sort_by(|a, b| a.0.cmp(&b.0));
    skipped.sort();
    for target in &skipped {
        output::warn(format_args!(
            "skipping {target}: it has `harness = false`, so its tests cannot be listed or chosen; \
             run it with `cargo test {}`",
            target.selector()
        ));
    }

    let mut all = skipped.clone();
    all.extend(found.iter().map(|(target, ..)| target.clone()));
    let binaries = found.into_iter().map(|(target, launch, features)| Binary {
        flags: isolating_flags(options, &target, &features, &all),
        target,
        launch,
    });
    Ok(Build {
        binaries: binaries.collect(),
        skipped,
    })
}

/// Builds what `cargo test` would, with cargo's diagnostics on standard error.
fn compile(options: &Options) -> Result<Vec<Artifact>> {
    let mut cargo = options.cargo_test();
    cargo.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let child = Child::spawn(cargo, Piped::Stdout).context("run cargo")?;
    let Finished {
        status,
        output: messages,
    } = child.finish()?;
    if !status.success() {
        return Err(Error::Build);
    }
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(messages.as_slice()) {
        if let Message::CompilerArtifact(artifact) = message.context("read cargo's messages")? {
            artifacts.push(artifact);
        }
    }
    Ok(artifacts)
}

/// Flags that select `target` alone out of `all`.
///
/// The selected packages decide how features are unified, so the user's selection is kept unless
/// it holds a namesake of the target.
fn isolating_flags(
    options: &Options,
    target: &Target,
    features: &[String],
    all: &[Target],
) -> Vec<String> {
    let is_namesake = |other: &Target| other != target && other.flags() == target.flags();
    let mut flags = options.compilation.flags();
    if all.iter().any(is_namesake) {
        flags.extend(["-p".into(), target.package.clone()]);
        flags.extend(options.features.flags_for(features));
    } else {
        flags.extend(options.packages.flags());
        flags.extend(options.features.flags());
    }
    flags.extend(target.flags());
    flags
}
