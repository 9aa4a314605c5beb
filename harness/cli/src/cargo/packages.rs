//! What cargo knows about the packages in a build, as far as printed commands need it.

use cargo_metadata::{Artifact, Metadata, Package, PackageId};

use super::options::Options;
use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};

/// Returns the workspace's members that have these ids.
pub fn describe(options: &Options, ids: &[&PackageId]) -> Result<Vec<Package>> {
    let child = Child::spawn(options.cargo_metadata(), Piped::Stdout).context("run cargo")?;
    let Finished { status, output } = child.finish()?;
    if !status.success() {
        return Err(Error::Build);
    }
    let metadata: Metadata = serde_json::from_slice(&output).context("read cargo's metadata")?;
    let mut packages = metadata.packages;
    packages.retain(|package| ids.contains(&&package.id));
    Ok(packages)
}

/// Returns the names by which `--features` knows the package's dependencies.
pub fn dependency_names(package: &Package) -> Vec<&str> {
    package
        .dependencies
        .iter()
        .map(|dependency| dependency.rename.as_deref().unwrap_or(&dependency.name))
        .collect()
}

/// Returns the value for `-p`: the package's name, or its whole id if the build has a namesake.
pub fn spec(id: &PackageId, artifacts: &[Artifact]) -> String {
    let name = name_in(id);
    let has_namesake = artifacts
        .iter()
        .any(|other| other.package_id != *id && name_in(&other.package_id) == name);
    if has_namesake {
        id.repr.clone()
    } else {
        name.to_owned()
    }
}

/// An id is `url#name@version`, or `url#version` if the URL's path ends in the name.
fn name_in(id: &PackageId) -> &str {
    let (url, fragment) = id.repr.rsplit_once('#').unwrap_or((&id.repr, ""));
    if let Some((name, _version)) = fragment.split_once('@') {
        return name;
    }
    let path = url.split('?').next().unwrap_or(url);
    path.rsplit('/').next().unwrap_or(path)
}
