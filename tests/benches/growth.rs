//! The subjects of the benchmark's groups `growth`, `children`, `memory` and `lifecycle`. `SIZE` is how much they make.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, fs, io, process};

use session_test::prelude::*;
use session_test::{Lifecycle, Logs, SharedScope};
use tokio::sync::Mutex;

fn size() -> usize {
    env::var("SIZE").unwrap().parse().unwrap()
}

#[session_proxy(manager = AtomicU64, id = (u32, u64))]
impl Jobs {
    #[shared(external = "jobs")]
    fn default() -> AtomicU64;

    #[creates]
    fn submit(&self) -> (u32, u64) {
        (process::id(), self.fetch_add(1, Ordering::Relaxed))
    }

    #[closes]
    fn cancel(&self, _id: (u32, u64)) {}
}

/// Keeps its sessions until it is killed.
#[session_test(timeout = "0")]
fn holds_sessions(jobs: Jobs) {
    for _ in 0..size() {
        jobs.submit();
    }
    eprintln!("holding");
    io::stdin().read_line(&mut String::new()).unwrap();
}

#[session_test]
fn sweeps(_jobs: Jobs) {}

#[session_proxy(manager = (), id = u32)]
impl Dirs {
    #[shared]
    fn start(scope: SharedScope) {
        for _ in 0..size() {
            scope.dir().unwrap();
        }
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
fn makes_dirs(_dirs: Dirs) {}

#[session_test]
fn has_a_dir(_project: ProjectDir) {}

fn sleeper() -> Command {
    let mut command = Command::new("sleep");
    command.arg("600");
    command
}

/// They all run at once, until teardown.
#[session_test(timeout = "0")]
fn owns_children(scope: Scope) {
    for _ in 0..size() {
        scope.spawn_child(sleeper()).unwrap();
    }
}

/// Each keeper must be rid of that heap.
#[session_test(timeout = "0")]
fn owns_children_beside_a_heap(scope: Scope) {
    let _heap = std::hint::black_box(vec![1_u8; 10 << 20]);
    for _ in 0..size() {
        scope.spawn_child(sleeper()).unwrap();
    }
}

#[session_test(timeout = "0")]
fn kills_bare_children() {
    let mut children = Vec::new();
    for _ in 0..size() {
        children.push(sleeper().spawn().unwrap());
    }
    for mut child in children {
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

fn printer(megabytes: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("yes 'GET / 200' | head -c {megabytes}MB")]);
    command
}

#[session_test(isolate = "process")]
fn is_isolated_and_prints() {
    printer(size()).status().unwrap();
}

#[session_test]
fn logs(_logs: Logs) {
    let line = "x".repeat(1_000);
    for _ in 0..size() * 1_000 {
        log::info!("{line}");
    }
}

#[session_fixture(Chatty, shared = "run")]
fn chatty() {
    printer(size()).status().unwrap();
}

#[session_test]
fn fails_beside_a_host_that_prints(_chatty: Chatty) {
    panic!("for a report");
}

#[session_test]
fn has_children_that_print(scope: Scope) {
    for _ in 0..size() / 10 {
        let child = scope.spawn_child(printer(10)).unwrap();
        child.wait_for_exit().blocking().unwrap();
    }
}

/// `SIZE` is in megabytes.
#[session_test(timeout = "0")]
fn follows_a_log(scope: Scope, project: ProjectDir) {
    let path = project.join("log");
    let mut log = fs::File::create(&path).unwrap();
    scope.spawn_thread(move || {
        let lines = format!("{{\"text\":\"{}\"}}\n", "x".repeat(988)).repeat(10);
        for _ in 0..size() * 100 {
            log.write_all(lines.as_bytes()).unwrap();
        }
        log.write_all(b"{\"done\":true}\n").unwrap();
    });
    let done = wait_for_line(path, "done").timeout(Duration::from_secs(600));
    done.blocking().unwrap();
}

/// Its name sorts last.
#[test]
fn tells_the_peak() {
    let status = fs::read("/proc/self/status").unwrap();
    io::stderr().write_all(&status).unwrap();
}

#[session_test]
async fn checks_a_lifecycle() -> Result<(), session_test::Error> {
    Lifecycle::new(async || Mutex::new(BTreeSet::new()))
        .create(async |names, name| {
            let mut names = names.lock().await;
            let is_admitted = names.len() < 4 && names.insert(name.to_owned());
            is_admitted.then(|| name.to_owned()).ok_or("full or taken")
        })
        .close(async |names, id| names.lock().await.remove(&id))
        .list(async |names| names.lock().await.iter().cloned().collect())
        .gauge("open", async |names| names.lock().await.len())
        .check()
        .await
}
