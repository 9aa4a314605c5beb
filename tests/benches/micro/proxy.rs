//! What recording costs, and how it scales.

use std::collections::HashSet;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use session_test::prelude::*;

use crate::manager::Manager;
use crate::{report, sys};

#[session_proxy(manager = Manager, id = u64)]
impl Sessions {
    #[shared]
    fn default() -> Manager;
    #[creates]
    async fn open(&self) -> u64;
    #[closes]
    async fn close(&self, id: u64);
}

/// The manager's own insert and remove are part of our time.
#[session_test]
async fn create_and_close(sessions: Sessions) {
    const ROUNDS: u32 = 100_000;
    let each = |start: Instant| start.elapsed().as_secs_f64() / f64::from(ROUNDS);

    let (set, start) = (Mutex::new(HashSet::new()), Instant::now());
    for id in 0..u64::from(ROUNDS) {
        black_box(&set).lock().unwrap().insert(id);
        black_box(&set).lock().unwrap().remove(&id);
    }
    let (baseline, start) = (each(start), Instant::now());
    for _ in 0..ROUNDS {
        sessions.close(sessions.open().await).await;
    }
    report("create_and_close", each(start), baseline);
}

static SESSIONS_TO_LEAVE: AtomicU32 = AtomicU32::new(1);

/// Called as a function, so that its teardown can be timed too.
#[session_test]
async fn leaves_sessions(sessions: Sessions) {
    for _ in 0..SESSIONS_TO_LEAVE.load(Ordering::Relaxed) {
        sessions.open().await;
    }
}

#[test]
fn many_sessions() {
    let time = |sessions| {
        SESSIONS_TO_LEAVE.store(sessions, Ordering::Relaxed);
        let start = Instant::now();
        leaves_sessions();
        start.elapsed().as_secs_f64()
    };
    time(1);
    let few = time(10_000);
    report("many_sessions", time(100_000), few);
}

#[test]
fn memory_kept() {
    let in_use_after = |tests| {
        (0..tests).for_each(|_| leaves_sessions());
        // The last test's thread, and the allocator's cache for it, outlive the test by a moment.
        std::thread::sleep(std::time::Duration::from_millis(100));
        sys::bytes_in_use() as f64
    };
    let few = in_use_after(1_000);
    report("memory_kept", in_use_after(9_000), few);
}
