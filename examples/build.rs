//! Sets `cfg(postgres)` and `cfg(redis)` when those servers are at hand. libtest cannot ignore a test
//! at run time.

use std::path::PathBuf;
use std::{env, fs};

const URL_VARIABLE: &str = "EXAMPLES_POSTGRES_URL";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(postgres, redis)");
    println!("cargo::rerun-if-env-changed={URL_VARIABLE}");

    let redis = find("redis-server");
    let initdb = find("initdb");
    if redis.is_some() {
        println!("cargo::rustc-cfg=redis");
    }
    if initdb.is_some() || env::var_os(URL_VARIABLE).is_some() {
        println!("cargo::rustc-cfg=postgres");
    }
    // Installing either of them changes this directory.
    if (redis.is_none() || initdb.is_none()) && fs::exists("/usr/bin").unwrap_or(false) {
        println!("cargo::rerun-if-changed=/usr/bin");
    }
    let initdb = initdb.unwrap_or_default();
    println!("cargo::rustc-env=EXAMPLES_INITDB={}", initdb.display());
}

fn find(program: &str) -> Option<PathBuf> {
    let mut dirs: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    // Debian keeps PostgreSQL's programs off the PATH, in a directory for each major version.
    if let Ok(versions) = fs::read_dir("/usr/lib/postgresql") {
        dirs.extend(versions.flatten().map(|version| version.path().join("bin")));
    }
    let mut paths = dirs.into_iter().map(|dir| dir.join(program));
    paths.find(|path| path.is_file())
}
