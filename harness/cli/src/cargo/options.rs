//! The flags of `cargo test` that choose what is built.

use std::env;
use std::process::Command;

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
    pub(super) target: Option<String>,
    /// Directory for all generated artifacts
    #[arg(long, value_name = "DIR")]
    target_dir: Option<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<String>,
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

impl Options {
    /// `cargo test` with all these flags.
    pub(super) fn cargo_test(&self) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command
            .arg("test")
            .args(self.compilation.flags())
            .args(self.packages.flags())
            .args(self.features.flags())
            .args(self.targets.flags());
        command
    }
}

impl Packages {
    pub(super) fn flags(&self) -> Vec<String> {
        values("-p", &self.package)
            .chain(switch("--workspace", self.workspace))
            .chain(values("--exclude", &self.exclude))
            .collect()
    }
}

impl Targets {
    pub(super) fn flags(&self) -> Vec<String> {
        switch("--lib", self.lib)
            .chain(values("--bin", &self.bin))
            .chain(switch("--bins", self.bins))
            .chain(values("--test", &self.test_target))
            .chain(switch("--tests", self.tests))
            .chain(values("--example", &self.example))
            .chain(values("--bench", &self.bench))
            .chain(switch("--all-targets", self.all_targets))
            .collect()
    }
}

impl Features {
    pub(super) fn flags(&self) -> Vec<String> {
        values("--features", &self.features)
            .chain(switch("--all-features", self.all_features))
            .chain(switch("--no-default-features", self.no_default_features))
            .collect()
    }

    /// Flags that give one package the features that were `active` in it. The user's own flags
    /// may name features of other packages, which cargo rejects once those are not selected.
    pub(super) fn flags_for(&self, active: &[String]) -> Vec<String> {
        let mut named = active.to_vec();
        named.retain(|feature| feature != "default");
        let list = (!named.is_empty()).then(|| named.join(","));
        let had_default = named.len() < active.len();
        values("--features", &list)
            .chain(switch(
                "--no-default-features",
                self.no_default_features && !had_default,
            ))
            .collect()
    }
}

impl Compilation {
    pub(super) fn flags(&self) -> Vec<String> {
        values("--manifest-path", &self.manifest_path)
            .chain(switch("--release", self.release))
            .chain(values("--profile", &self.profile))
            .chain(values("--target", &self.target))
            .chain(values("--target-dir", &self.target_dir))
            .chain(switch("--locked", self.locked))
            .chain(switch("--offline", self.offline))
            .chain(switch("--frozen", self.frozen))
            .collect()
    }
}

fn switch(flag: &str, on: bool) -> impl Iterator<Item = String> {
    on.then(|| flag.to_owned()).into_iter()
}

fn values<'a>(
    flag: &'a str,
    values: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = String> {
    values
        .into_iter()
        .flat_map(move |value| [flag.to_owned(), value.clone()])
}
