//! In every flavor and however it ends, a check leaves nothing open.

use std::fs;
use std::path::{Path, PathBuf};

use session_test::Lifecycle;
use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Outcome, run_all};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::flavors::{EVERY, each_flavor, launch_flavors};
use crate::manager::{Created, Manager, lifecycle};
use crate::sound::Table;

/// Each session is a file, which outlives the manager. Its limit can be overbooked.
struct Spool {
    dir: PathBuf,
    lock: Mutex<()>,
}

impl Spool {
    async fn create(&self, name: &str) -> Created {
        if self.list().await.len() >= 2 {
            return Err("full");
        }
        let _lock = self.lock.lock().await;
        fs::File::create_new(self.dir.join(name)).map_err(|_| "taken")?;
        Ok(name.to_owned())
    }

    async fn list(&self) -> Vec<String> {
        let _lock = self.lock.lock().await;
        files_in(&self.dir)
    }
}

fn files_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

/// Logs the files that are left when the test has ended.
fn spooled(project: &ProjectDir, scope: &Scope) -> Lifecycle<'static, Spool, String> {
    let dir = project.to_path_buf();
    let left = dir.clone();
    scope.defer(async move { log(format!("left: {:?}", files_in(&left))) });
    let new = async move || Spool {
        dir: dir.clone(),
        lock: Mutex::default(),
    };
    Lifecycle::new(new)
        .create(async |spool, name| spool.create(name).await)
        .close(async |spool, id| fs::remove_file(spool.dir.join(id)))
        .list(async |spool| spool.list().await)
}

subjects! {
    #[session_test]
    async fn passes() {
        lifecycle::<Table>().tries(5).check().await.unwrap();
    }

    #[session_test]
    async fn finds(project: ProjectDir, scope: Scope) -> Result<(), session_test::Error> {
        spooled(&project, &scope).check().await
    }

    #[session_test]
    async fn panics(project: ProjectDir, scope: Scope) -> Result<(), session_test::Error> {
        let checked = spooled(&project, &scope).operation("resume", async |_, _| -> bool { panic!("no transcript") });
        checked.check().await
    }

    #[session_test(timeout = "100ms")]
    async fn times_out(project: ProjectDir, scope: Scope) -> Result<(), session_test::Error> {
        let endless = spooled(&project, &scope).create(async |spool, name| {
            fs::write(spool.dir.join(name), "").map(|()| name.to_owned())
        });
        endless.tries(usize::MAX).check().await
    }
}

fn failures(subject: &str, cause: &str) -> Vec<Outcome> {
    let runs = each_flavor(subject);
    for run in &runs {
        run.says(cause).logged(&["left: []"]);
    }
    runs
}

#[test]
fn a_sound_manager_passes_in_every_flavor() {
    for run in each_flavor("endings::passes") {
        run.passed();
    }
}

#[test]
fn a_finding_leaves_nothing() {
    for run in failures("endings::finds", "a race") {
        run.says("1. A runs to its 1st await");
    }
}

#[test]
fn a_panic_leaves_nothing() {
    failures("endings::panics", "no transcript");
}

#[test]
fn a_timeout_leaves_nothing() {
    // The scale lengthens the grace in which the check closes its sessions, as six checks share the cores.
    let launches = launch_flavors("endings::times_out", EVERY, &[]).into_iter();
    for run in run_all(launches.map(|launch| launch.env("SESSION_TEST_TIMEOUT_SCALE", "20"))) {
        run.says("timed out").omits("left behind");
        run.logged(&["left: []"]);
    }
}

#[session_test]
async fn the_manager_may_need_a_task_of_the_test(scope: Scope) {
    let (server, mut requests) = mpsc::unbounded_channel::<oneshot::Sender<()>>();
    scope.spawn(async move {
        while let Some(reply) = requests.recv().await {
            let _ = reply.send(());
        }
    });
    let remote = lifecycle::<Table>().create(async |table, name| {
        let (reply, replied) = oneshot::channel();
        server.send(reply).unwrap();
        replied.await.unwrap();
        table.create(name).await
    });
    remote.tries(5).check().await.unwrap();
}

#[derive(Default)]
struct Tracked(std::sync::Mutex<Vec<u64>>);

#[session_test::track(id = u64, creates(open), closes(close), lists(ids))]
impl Tracked {
    fn open(&self) -> u64 {
        let id = fastrand::u64(..);
        self.0.lock().unwrap().push(id);
        id
    }

    fn close(&self, id: u64) {
        self.0.lock().unwrap().retain(|other| *other != id);
    }

    fn ids(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }
}

#[session_test(deny_leaks)]
async fn a_tracked_manager_records_nothing_for_the_test(scope: Scope) {
    let checked = Lifecycle::new(async || Tracked::default())
        .create(async |tracked, _| Ok::<_, ()>(tracked.open()))
        .close(async |tracked, id| tracked.close(id))
        .list(async |tracked| tracked.ids())
        .check();
    checked.await.unwrap();
    assert!(scope.sessions::<u64>().is_empty());
}
