//! Which target a test executable was built from.

use std::{fmt, fs, io};

use cargo_metadata::{Artifact, Package, TargetKind};
use serde::Serialize;
use toml::{Table, Value};

use crate::error::{Context, Result};
use crate::shell;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Target {
    package: String,
    /// The word that both the manifest's section and cargo's flag use.
    kind: &'static str,
    name: String,
    /// The value with which `-p` selects the package.
    #[serde(skip)]
    package_spec: String,
}

impl Target {
    pub(super) fn new(artifact: &Artifact, manifest: &Manifest, package_spec: String) -> Self {
        let package = manifest.package_name().unwrap_or(&artifact.package_id.repr);
        Self {
            package: package.to_owned(),
            kind: kind_of(&artifact.target),
            package_spec,
            name: artifact.target.name.clone(),
        }
    }

    /// Returns whether [`Self::flags`] would also pick a target of `package`.
    pub(super) fn has_namesake_in(&self, package: &Package) -> bool {
        package
            .targets
            .iter()
            .filter(|other| !other.is_custom_build() && kind_of(other) == self.kind)
            .any(|other| self.kind == "lib" || other.name == self.name)
    }

    pub(super) fn package_flags(&self) -> Vec<String> {
        vec!["-p".to_owned(), self.package_spec.clone()]
    }

    /// Returns the flags that pick this target out of its package.
    pub(super) fn flags(&self) -> Vec<String> {
        match self.kind {
            "lib" => vec!["--lib".into()],
            kind => vec![format!("--{kind}"), self.name.clone()],
        }
    }

    /// Returns the flags that pick this target out of its workspace.
    pub fn selector(&self) -> String {
        let mut words = self.package_flags();
        words.extend(self.flags());
        shell::join(words)
    }
}

fn kind_of(target: &cargo_metadata::Target) -> &'static str {
    match target.kind.first() {
        Some(TargetKind::Bin) => "bin",
        Some(TargetKind::Test) => "test",
        Some(TargetKind::Example) => "example",
        Some(TargetKind::Bench) => "bench",
        _ => "lib",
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

/// A package's `Cargo.toml`.
pub struct Manifest {
    table: Table,
}

impl Manifest {
    pub fn read(artifact: &Artifact) -> Result<Self> {
        let path = &artifact.manifest_path;
        let action = format!("read {path}");
        let text = fs::read_to_string(path).context(&action)?;
        let table = text.parse().map_err(io::Error::other).context(&action)?;
        Ok(Self { table })
    }

    fn package_name(&self) -> Option<&str> {
        name_in(self.table.get("package")?)
    }

    /// Returns whether libtest is the target's harness.
    ///
    /// Only the manifest can tell. Cargo reports `harness` neither in its messages nor in its
    /// metadata, and asking the executable would run a custom harness's tests.
    pub fn uses_libtest(&self, target: &Target) -> bool {
        let Some(section) = self.section_of(target) else {
            return true;
        };
        let harness = section.get("harness").and_then(Value::as_bool);
        harness.unwrap_or(true)
    }

    /// Returns the section that declares the target, or `None` if cargo found it by its path.
    fn section_of(&self, target: &Target) -> Option<&Value> {
        match self.table.get(target.kind)? {
            Value::Array(sections) => sections
                .iter()
                .find(|section| name_in(section) == Some(&target.name)),
            // `[lib]` is a single table.
            library => Some(library),
        }
    }
}

fn name_in(section: &Value) -> Option<&str> {
    section.get("name")?.as_str()
}
