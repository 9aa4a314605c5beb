//! One PostgreSQL cluster for the whole run.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use session_test::prelude::*;
use session_test::{SharedScope, Signal};

pub const URL_VARIABLE: &str = "EXAMPLES_POSTGRES_URL";

const PATIENCE: Duration = Duration::from_secs(50);

/// The server refuses to run as root.
const NOBODY: u32 = 65_534;

pub fn given_url() -> Option<String> {
    env::var(URL_VARIABLE).ok()
}

/// The cluster's URL.
#[session_fixture(Cluster, shared = "run")]
pub async fn cluster(scope: SharedScope) -> Result<String> {
    if let Some(url) = given_url() {
        return Ok(url);
    }
    // `scope.dir()` would do, but that root's is closed to the server's user.
    let temporary = tempfile::tempdir_in("/tmp")?;
    let dir = temporary.path().to_owned();
    scope.defer(async { temporary.close() });
    let is_root = dir.metadata()?.uid() == 0;
    if is_root {
        chown(&dir, Some(NOBODY), Some(NOBODY))?;
    }
    let command = |program: &str| {
        let mut command = Command::new(Path::new(env!("EXAMPLES_INITDB")).with_file_name(program));
        command.current_dir(&dir).args(["-D", "data"]);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };

    // No password is needed: the only way in is a socket in a directory that others cannot enter.
    fs::set_permissions(&dir, Permissions::from_mode(0o700))?;
    let mut initdb = command("initdb");
    initdb.args([
        "--username=postgres",
        "--auth=trust",
        "--encoding=UTF8",
        "--no-locale",
        "--no-sync",
    ]);
    let status = scope
        .spawn_child(initdb)?
        .wait_for_exit()
        .timeout(PATIENCE)
        .await?;
    ensure!(status.success(), "initdb ended with {status}");

    let mut postgres = command("postgres");
    postgres
        .args(["-h", "", "-p", "5432", "-N", "300", "-F", "-k"])
        .arg(&dir);
    let server = scope
        .child(postgres)
        .must_stay_up()
        .stop_with(Signal::Quit)
        .spawn()?;
    server
        .wait_for_line("ready to accept connections")
        .timeout(PATIENCE)
        .await?;
    Ok(format!(
        "postgresql:///postgres?host={}&port=5432&user=postgres",
        dir.display()
    ))
}
