//! The time from the start of a write until the waiter runs again.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use session_test::prelude::*;

use crate::{report, sys};

/// Long enough for the waiter to have gone to sleep. It varies, so as not to keep step with a poller.
fn write_soon(path: PathBuf) -> thread::JoinHandle<Instant> {
    thread::spawn(move || {
        thread::sleep(Duration::from_micros(fastrand::u64(3_000..13_000)));
        let start = Instant::now();
        fs::write(path, "x").unwrap();
        start
    })
}

async fn latency(dir: &Path, wait: impl AsyncFnOnce(&Path)) -> f64 {
    let path = dir.join(fastrand::u64(..).to_string());
    let writer = write_soon(path.clone());
    wait(&path).await;
    Instant::now()
        .duration_since(writer.join().unwrap())
        .as_secs_f64()
}

#[session_test]
async fn wake_up(project: ProjectDir) {
    let (raw_dir, our_dir) = (project.child("raw"), project.child("ours"));
    let mut inotify = sys::inotify(&raw_dir);
    for _ in 0..60 {
        let raw = latency(&raw_dir, async |_| {
            assert!(inotify.read(&mut [0; 1024]).unwrap() > 0)
        })
        .await;
        report(
            "wake_up",
            latency(&our_dir, async |path| wait_for_file(path).await.unwrap()).await,
            raw,
        );
        let polled = latency(&our_dir, async |path| {
            while !path.exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        });
        report("wake_up_polled", polled.await, raw);
    }
}
