//! Which target a test executable was built from.

use std::fmt;
use std::{fs, io};

use cargo_metadata::{Artifact, TargetKind};
use serde::Serialize;
use toml::{Table, Value};

use crate::error::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Target {
    pub package: String,
    /// The word that both the manifest's section and cargo's flag use.
    kind: &'static str,
    name: String,
}

impl Target {
    /// The artifact's target, and whether libtest is its harness.
    ///
    /// Cargo reports `harness` neither in its messages nor in its metadata, and asking the
    /// executable would run a custom harness's tests, so the manifest has to be read.
    pub(super) fn of(artifact: &Artifact) -> Result<(Self, bool)> {
        let path = &artifact.manifest_path;
        let manifest = fs::read_to_string(path)
            .and_then(|text| text.parse::<Table>().map_err(io::Error::other))
            .context(format!("read {path}"))?;
        let package = manifest.get("package").and_then(name_in);
        let target = Self {
            package: package.unwrap_or(&artifact.package_id.repr).to_owned(),
            kind: match artifact.target.kind.first() {
                Some(TargetKind::Bin) => "bin",
                Some(TargetKind::Test) => "test",
                Some(TargetKind::Example) => "example",
                Some(TargetKind::Bench) => "bench",
                _ => "lib",
            },
            name: artifact.target.name.clone(),
        };
        let section = match manifest.get(target.kind) {
            Some(Value::Array(all)) => all.iter().find(|one| name_in(one) == Some(&target.name)),
            library => library,
        };
        let harness = section.and_then(|section| section.get("harness")?.as_bool());
        Ok((target, harness.unwrap_or(true)))
    }

    /// The flags that pick this target out of its package.
    pub(super) fn flags(&self) -> Vec<String> {
        match self.kind {
            "lib" => vec!["--lib".into()],
            kind => vec![format!("--{kind}"), self.name.clone()],
        }
    }

    /// The flags that pick this target out of its workspace.
    pub fn selector(&self) -> String {
        format!("-p {} {}", self.package, self.flags().join(" "))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            "lib" => write!(f, "{} (lib)", self.package),
            kind => write!(f, "{} ({kind} \"{}\")", self.package, self.name),
        }
    }
}

fn name_in(section: &Value) -> Option<&str> {
    section.get("name")?.as_str()
}
