//! Runs killed at seeded random moments, each followed by a clean run.

use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use session_test::prelude::*;
use session_test_tests::subject::{log, mark};
use session_test_tests::{Sandbox, WAIT_LIMIT, tree};

use crate::files::{Files, holder, journals, next_run, plant};

/// `SESSION_TEST_KILLS=200` makes the long check.
const KILLS: u64 = 40;
const SUBJECTS: [&str; 3] = [
    "kills::churns",
    "kills::churns_too",
    "kills::comes_and_goes",
];

/// Creates, closes and spawns at random, and logs each session whose create has returned.
async fn churn(scope: &Scope, files: &Files, project: &ProjectDir, steps: usize) {
    let seed: u64 = env::var("SUBJECT_SEED").unwrap().parse().unwrap();
    let mut rng = fastrand::Rng::with_seed(seed ^ steps as u64);
    mark("churning");
    for step in 0..steps {
        match (rng.u8(..16), rng.choice(Proxy::owned(files))) {
            (0, _) if step < 200 => {
                let script = "sleep 120 & setsid sleep 120 & wait";
                scope
                    .spawn_child(Command::new("sh").args(["-c", script]))
                    .unwrap();
            }
            (1, _) => {
                project.write(format!("{}/file", step % 8), "");
            }
            (2..9, Some(id)) => files.remove(&id).await.unwrap(),
            _ => log(files.create().unwrap()),
        }
    }
}

#[session_test]
#[ignore = "a subject"]
async fn churns(scope: Scope, files: Files, project: ProjectDir) {
    churn(&scope, &files, &project, usize::MAX).await;
}

#[session_test(flavor = "multi_thread", worker_threads = 1, lock = "churn")]
#[ignore = "a subject"]
async fn churns_too(scope: Scope, files: Files, project: ProjectDir) {
    churn(&scope, &files, &project, usize::MAX - 1).await;
}

/// So that some kills fall into a teardown.
#[session_test]
#[ignore = "a subject"]
async fn comes_and_goes(scope: Scope, files: Files, project: ProjectDir) {
    churn(&scope, &files, &project, 30).await;
}

/// The processes that have inherited the environment of a killed run.
fn survivors(sandbox: &Sandbox) -> Vec<String> {
    let marker = format!("SUBJECT_VICTIM={}\0", sandbox.root().display());
    let processes = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    let is_marked = |environment: Vec<u8>| String::from_utf8_lossy(&environment).contains(&marker);
    let marked = processes.filter(|process| fs::read(process.join("environ")).is_ok_and(is_marked));
    marked
        .map(|process| fs::read_to_string(process.join("stat")).unwrap_or_default())
        .collect()
}

fn kill_one(sandbox: &Sandbox, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let run = sandbox
        .launch(&SUBJECTS)
        .env("SUBJECT_SEED", seed.to_string())
        .env("SUBJECT_VICTIM", sandbox.root())
        .start();
    // Most count from the first step, so that a slow machine does not kill them all as they start.
    if rng.u8(..4) > 0 {
        run.wait_for("churning");
    }
    thread::sleep(Duration::from_micros(rng.u64(..25_000)));
    let outcome = run.end_by(libc::SIGKILL);
    assert!(!outcome.stdout.contains("FAILED"), "seed {seed}: {outcome}");

    let gone = wait_until("the children's end", || survivors(sandbox).is_empty())
        .timeout(WAIT_LIMIT)
        .blocking();
    assert!(gone.is_ok(), "seed {seed}: {:?}", survivors(sandbox));
}

#[test]
fn leave_no_journalled_session_no_process_and_close_nothing_wrongly() {
    let kills = env::var("SESSION_TEST_KILLS").map_or(KILLS, |kills| kills.parse().unwrap());
    let sandbox = Sandbox::new();
    plant(&sandbox, "unrecorded");
    let live = holder(&sandbox, "live");
    let state = tree(&sandbox.state());
    let mut others = sandbox.sessions();
    let mut swept = 0;

    for seed in 0..kills {
        sandbox.clear_log();
        kill_one(&sandbox, seed);
        let before = sandbox.sessions().len();
        let said = next_run(&sandbox).stderr;
        assert!(
            said.lines()
                .all(|line| line.starts_with("session-test: closed")),
            "seed {seed}: {said}"
        );

        let left = sandbox.sessions();
        let returned = sandbox.log().into_iter().collect::<HashSet<_>>();
        assert!(
            others.iter().all(|id| left.contains(id)),
            "seed {seed}: of {others:?} only {left:?} are left"
        );
        assert!(
            left.iter().all(|id| !returned.contains(id)),
            "seed {seed}: {left:?} were not all closed"
        );
        // Each test may have been killed between the manager's create and its return.
        assert!(
            left.len() <= others.len() + SUBJECTS.len(),
            "seed {seed}: {left:?}"
        );
        assert_eq!(tree(&sandbox.state()), state, "seed {seed}");
        swept += before - left.len();
        others = left;
    }
    println!(
        "{kills} kills: {swept} sessions swept, {} lost before their create returned",
        others.len() - 2
    );
    assert!(swept > 0);

    live.resume("holding");
    live.wait().passed();
    assert!(journals(&sandbox).is_empty());
}
