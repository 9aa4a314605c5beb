//! An external manager whose sessions are files, and the subjects that most checks need.

#![allow(dead_code, reason = "each suite needs only some")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, io, process, thread};

use session_test::prelude::*;
use session_test_tests::subject::{log, pause, sessions_dir};
use session_test_tests::{Outcome, Running, Sandbox, WAIT_LIMIT, tree};

pub const PASSWORD: &str = "hunter2";
/// Set for a run whose closes are to `fail`, `panic`, `pause`, `hang` or `block`.
pub const CLOSES: &str = "SUBJECT_CLOSES";

pub fn url() -> String {
    env::var("SUBJECT_URL").unwrap_or_else(|_| format!("files://user:{PASSWORD}@store"))
}

pub struct Store(PathBuf);

impl Store {
    pub fn connect() -> io::Result<Self> {
        let dir = sessions_dir();
        fs::create_dir_all(&dir)
            .map_err(|error| io::Error::other(format!("no way to {}: {error}", url())))?;
        Ok(Self(dir))
    }

    pub fn create(&self) -> io::Result<String> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.create_as(&format!("{}-{number}", process::id()))
    }

    pub fn create_as(&self, id: &str) -> io::Result<String> {
        File::create_new(self.0.join(id)).map(|_| id.to_owned())
    }

    pub async fn remove(&self, id: &str) -> io::Result<()> {
        match env::var(CLOSES).as_deref() {
            Ok("fail") => return Err(io::Error::other(format!("{} is busy", url()))),
            Ok("panic") => panic!("the client broke at {}", url()),
            Ok("pause") => pause("closing").await,
            Ok("hang") => hang().await,
            Ok("block") => thread::sleep(WAIT_LIMIT),
            _ => {}
        }
        fs::remove_file(self.0.join(id))
    }

    fn has(&self, id: &str) -> bool {
        self.0.join(id).exists()
    }
}

/// Never returns, and logs when it is dropped.
async fn hang() {
    struct LogOnDrop;

    impl Drop for LogOnDrop {
        fn drop(&mut self) {
            log("the close was dropped");
        }
    }

    let _guard = LogOnDrop;
    std::future::pending().await
}

#[session_proxy(manager = Store, id = String)]
pub impl Files {
    #[shared(external = url())]
    fn connect() -> io::Result<Store>;

    #[creates]
    pub fn create(&self) -> io::Result<String>;

    #[creates]
    pub fn create_as(&self, id: &str) -> io::Result<String>;

    #[closes]
    pub async fn remove(&self, id: &str) -> io::Result<()>;

    #[exists]
    pub fn has(&self, id: &str) -> bool;
}

/// Creates a session that no run has recorded.
pub fn plant(sandbox: &Sandbox, id: &str) {
    let dir = sandbox.sessions_dir();
    fs::create_dir_all(&dir).unwrap();
    File::create(dir.join(id)).unwrap();
}

pub fn journals(sandbox: &Sandbox) -> Vec<PathBuf> {
    let is_journal = |path: &Path| {
        path.extension()
            .is_some_and(|extension| extension == "journal")
    };
    tree(&sandbox.state())
        .into_iter()
        .filter(|path| is_journal(path))
        .collect()
}

#[session_test]
#[ignore = "a subject"]
async fn holds(files: Files, project: ProjectDir) {
    let ids: Vec<_> = env::var("SUBJECT_IDS")
        .unwrap()
        .split(' ')
        .map(|id| files.create_as(id).unwrap())
        .collect();
    log(project.display());
    pause("holding").await;
    assert!(project.exists());
    assert!(ids.iter().all(|id| files.has(id)));
}

#[session_test]
#[ignore = "a subject"]
fn starts(_files: Files) {}

/// Starts a run that holds these sessions and logs its project dir. When it is resumed, it asserts
/// that all are still there.
pub fn holder(sandbox: &Sandbox, ids: &str) -> Running {
    let run = sandbox
        .launch(&["files::holds"])
        .env("SUBJECT_IDS", ids)
        .start();
    run.wait_for("holding");
    run
}

/// Leaves these sessions behind, as a killed run does.
pub fn abandon(sandbox: &Sandbox, ids: &str) {
    holder(sandbox, ids).end_by(libc::SIGKILL);
}

/// Runs a subject that only starts the manager, and asserts that it passes.
#[track_caller]
pub fn next_run(sandbox: &Sandbox) -> Outcome {
    next_run_with(sandbox, CLOSES, "work")
}

#[track_caller]
pub fn next_run_with(sandbox: &Sandbox, variable: &str, value: &str) -> Outcome {
    let outcome = sandbox
        .launch(&["files::starts"])
        .env(variable, value)
        .run();
    outcome.passed();
    outcome
}
