//! Building the test binaries.
//!
//! Cargo compiles them, says which [`runners`] it would use, and then runs with [`probe`] as its
//! runner, to show the directory and environment in which it would start each binary.

mod binary;
mod options;
mod packages;
pub mod probe;
mod runners;
mod target;

use std::path::PathBuf;

use cargo_metadata::{Artifact, Message, Package, PackageId};

pub use self::binary::Binary;
use self::binary::Launch;
pub use self::options::Options;
use self::target::Manifest;
pub use self::target::Target;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};
use crate::{output, shell};

#[derive(Debug)]
pub struct Build {
    pub binaries: Vec<Binary>,
    /// Targets with `harness = false`.
    pub skipped: Vec<Target>,
}

/// An executable that `cargo test` would run, whatever its harness.
struct Executable {
    target: Target,
    package_id: PackageId,
    launch: Launch,
    /// The features of its package that were active in the build.
    features: Vec<String>,
    uses_libtest: bool,
}

/// Builds the selected targets, and warns of those that libtest does not run.
pub fn build(options: &Options) -> Result<Build> {
    let executables = build_executables(options)?;
    let mut ids: Vec<_> = executables
        .iter()
        .map(|executable| &executable.package_id)
        .collect();
    ids.dedup();
    // A single package has no other to be told from.
    let tested_packages = if ids.len() > 1 {
        packages::describe(options, &ids)?
    } else {
        Vec::new()
    };

    let mut binaries = Vec::new();
    let mut skipped = Vec::new();
    for executable in executables {
        let flags = isolating_flags(options, &executable, &tested_packages);
        if executable.uses_libtest {
            binaries.push(Binary {
                flags,
                target: executable.target,
                launch: executable.launch,
            });
        } else {
            warn_of_custom_harness(&executable.target, &flags);
            skipped.push(executable.target);
        }
    }
    Ok(Build { binaries, skipped })
}

/// Returns the executables that `cargo test` would run, sorted by target.
fn build_executables(options: &Options) -> Result<Vec<Executable>> {
    let artifacts = compile(options)?;
    let paths: Vec<_> = artifacts
        .iter()
        .filter(|artifact| artifact.profile.test)
        .filter_map(|artifact| artifact.executable.clone())
        .map(PathBuf::from)
        .collect();
    let mut launches = probe::launches(options, &paths)?;

    let mut executables = Vec::new();
    for artifact in &artifacts {
        let Some(path) = &artifact.executable else {
            continue;
        };
        // Cargo also builds programs that it does not run as tests, such as examples.
        let Some(launch) = launches.remove(path.as_std_path()) else {
            continue;
        };
        let manifest = Manifest::read(artifact)?;
        let spec = packages::spec(&artifact.package_id, &artifacts);
        let target = Target::new(artifact, &manifest, spec);
        executables.push(Executable {
            uses_libtest: manifest.uses_libtest(&target),
            target,
            launch,
            package_id: artifact.package_id.clone(),
            features: artifact.features.clone(),
        });
    }
    // Cargo reports artifacts in the order in which they happen to finish.
    executables.sort_by(|a, b| a.target.cmp(&b.target));
    Ok(executables)
}

/// Builds what `cargo test` would, with cargo's diagnostics on standard error.
fn compile(options: &Options) -> Result<Vec<Artifact>> {
    let mut cargo = options.cargo_test();
    cargo.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let child = Child::spawn(cargo, Piped::Stdout).context("run cargo")?;
    let Finished { status, output } = child.finish()?;
    if !status.success() {
        return Err(Error::Build);
    }
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(output.as_slice()) {
        let message = message.context("read cargo's messages")?;
        if let Message::CompilerArtifact(artifact) = message {
            artifacts.push(artifact);
        }
    }
    Ok(artifacts)
}

/// Returns the flags that select `executable` alone.
///
/// The selected packages decide how features are unified. So the user's selection is kept, unless
/// another of its packages has a target that the same flags would select, built or not.
fn isolating_flags(
    options: &Options,
    executable: &Executable,
    tested_packages: &[Package],
) -> Vec<String> {
    let target = &executable.target;
    let mut dependencies = Vec::new();
    let mut is_ambiguous = false;
    for package in tested_packages {
        if package.id == executable.package_id {
            dependencies = packages::dependency_names(package);
        } else if target.has_namesake_in(package) {
            is_ambiguous = true;
        }
    }

    let mut flags = options.compilation.flags();
    if is_ambiguous {
        flags.extend(target.package_flags());
        flags.extend(
            options
                .features
                .flags_for_package(&executable.features, &dependencies),
        );
    } else {
        flags.extend(options.packages.flags());
        flags.extend(options.features.flags());
    }
    flags.extend(target.flags());
    flags
}

fn warn_of_custom_harness(target: &Target, flags: &[String]) {
    output::warn(format_args!(
        "skipping {target}: it has `harness = false`, so its tests cannot be listed or chosen; \
         run it with `{}`",
        shell::cargo_test(flags, &[])
    ));
}
