//! The flags of `cargo test` that choose what is built.

use std::env;
use std::process::Command;

use crate::shell;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub(super) packages: Packages,
    #[command(flatten)]
    pub(super) targets: Targets,
    #[command(flatten)]
    pub(super) features: Features,
    #[command(flatten)]
    pub(super) compilation: Compilation,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Package selection")]
pub struct Packages {
    /// Package to test
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Test every package in the workspace
    #[arg(long, alias = "all")]
    workspace: bool,
    /// Leave a package out of --workspace
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Target selection")]
pub struct Targets {
    /// Test the library
    #[arg(long)]
    lib: bool,
    /// Test this binary
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Test every binary
    #[arg(long)]
    bins: bool,
    /// Test this integration test target
    #[arg(long = "test", value_name = "NAME")]
    test_target: Vec<String>,
    /// Test every target that has `test = true`
    #[arg(long)]
    tests: bool,
    /// Test this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Test this bench target
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    /// Test every target
    #[arg(long)]
    all_targets: bool,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Feature selection")]
pub struct Features {
    /// Features to activate, separated by spaces or commas
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Activate every feature
    #[arg(long)]
    all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long)]
    no_default_features: bool,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Compilation")]
pub struct Compilation {
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME", conflicts_with = "release")]
    profile: Option<String>,
    /// Build for this target triple
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Directory for all generated artifacts
    #[arg(long, value_name = "DIR")]
    target_dir: Option<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<String>,
    /// Override a value of cargo's configuration, or add a file to it
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    config: Vec<String>,
    /// Require that Cargo.lock stays as it is
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
}

/// Returns a command for the cargo that started this program, or else for the one on the `PATH`.
pub(super) fn cargo_command() -> Command {
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    Command::new(cargo)
}

impl Options {
    /// Returns a `cargo test` command with all these flags.
    pub(super) fn cargo_test(&self) -> Command {
        let mut command = cargo_command();
        command.arg("test").args(self.flags());
        command
    }

    /// Returns a command that describes the workspace's members. It needs no network or lock file.
    pub(super) fn cargo_metadata(&self) -> Command {
        let mut flags = Flags::default();
        flags.add_values("--manifest-path", &self.compilation.manifest_path);
        flags.add_values("--config", &self.compilation.config);
        let mut command = cargo_command();
        command.args(["metadata", "--no-deps", "--format-version=1", "--quiet"]);
        command.args(flags.words);
        command
    }

    /// Returns a shell command that passes `libtest_flag` to the selected binaries.
    pub fn shell_command(&self, libtest_flag: &str) -> String {
        shell::cargo_test(&self.flags(), &[libtest_flag.to_owned()])
    }

    fn flags(&self) -> Vec<String> {
        let mut flags = self.compilation.flags();
        flags.extend(self.packages.flags());
        flags.extend(self.features.flags());
        flags.extend(self.targets.flags());
        flags
    }
}

impl Packages {
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        flags.add_values("-p", &self.package);
        flags.add_if("--workspace", self.workspace);
        flags.add_values("--exclude", &self.exclude);
        flags.words
    }
}

impl Targets {
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        flags.add_if("--lib", self.lib);
        flags.add_values("--bin", &self.bin);
        flags.add_if("--bins", self.bins);
        flags.add_values("--test", &self.test_target);
        flags.add_if("--tests", self.tests);
        flags.add_values("--example", &self.example);
        flags.add_values("--bench", &self.bench);
        flags.add_if("--all-targets", self.all_targets);
        flags.words
    }
}

impl Features {
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        flags.add_values("--features", &self.features);
        flags.add_if("--all-features", self.all_features);
        flags.add_if("--no-default-features", self.no_default_features);
        flags.words
    }

    /// Returns the flags that give one package the features that were `active` in it.
    ///
    /// The user's own flags cannot be reused. They may name features of other packages, which
    /// cargo rejects once those packages are not selected. Only those of the package's
    /// `dependencies` are kept.
    pub(super) fn flags_for_package(
        &self,
        active: &[String],
        dependencies: &[&str],
    ) -> Vec<String> {
        let has_default = active.iter().any(|feature| feature == "default");
        let mut named = active.to_vec();
        named.retain(|feature| feature != "default");
        for feature in self.features.iter().flat_map(|list| list.split([' ', ','])) {
            if let Some((owner, _)) = feature.split_once('/')
                && dependencies.contains(&owner.trim_end_matches('?'))
            {
                named.push(feature.to_owned());
            }
        }

        let mut flags = Vec::new();
        if !named.is_empty() {
            flags.push("--features".into());
            flags.push(named.join(","));
        }
        if self.no_default_features && !has_default {
            flags.push("--no-default-features".into());
        }
        flags
    }
}

impl Compilation {
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        flags.add_values("--manifest-path", &self.manifest_path);
        flags.add_if("--release", self.release);
        flags.add_values("--profile", &self.profile);
        flags.add_values("--target", &self.target);
        flags.add_values("--target-dir", &self.target_dir);
        flags.add_values("--config", &self.config);
        flags.add_if("--locked", self.locked);
        flags.add_if("--offline", self.offline);
        flags.add_if("--frozen", self.frozen);
        flags.words
    }
}

/// Parsed options, turned back into the words of a command line.
#[derive(Default)]
struct Flags {
    words: Vec<String>,
}

impl Flags {
    fn add_if(&mut self, flag: &str, is_set: bool) {
        if is_set {
            self.words.push(flag.to_owned());
        }
    }

    /// Adds `flag value` for each value of a `Vec` or an `Option`.
    fn add_values<'a>(&mut self, flag: &str, values: impl IntoIterator<Item = &'a String>) {
        for value in values {
            self.words.push(flag.to_owned());
            self.words.push(value.clone());
        }
    }
}
