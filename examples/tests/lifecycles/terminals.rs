//! A manager of real shells.

use std::fs;
use std::path::Path;

use session_test::prelude::*;
use session_test::{Error, Lifecycle};
use session_test_examples::pty::Manager;

/// Counts the processes that work in `dir`.
fn shells_in(dir: &Path) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let dirs = processes.filter_map(|process| fs::read_link(process.path().join("cwd")).ok());
    dirs.filter(|cwd| cwd == dir).count()
}

#[session_test]
async fn terminals_survive_races(project: ProjectDir) -> Result<(), Error> {
    Lifecycle::new(async || Manager::new())
        .create(async |manager, _| manager.open(&project).await)
        .close(async |manager, id| manager.close(&id).await)
        .list(async |manager| manager.ids())
        .gauge("shells", async |_| shells_in(&project))
        .operation("write", async |manager, id| manager.write(&id, "\n"))
        .tries(20)
        .check()
        .await
}
