//! What `track` costs, with a test to record a call and without, and how that scales.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Instant;

use session_test::prelude::*;
use session_test::track;
use tokio::runtime::Builder;

use crate::manager::Manager;
use crate::report;

const ROUNDS: u32 = 100_000;

#[derive(Default)]
struct Tracked(Manager);

#[track(id = u64, creates(open), closes(close))]
impl Tracked {
    async fn open(&self) -> u64 {
        self.0.open().await
    }

    async fn close(&self, id: u64) {
        self.0.close(id).await;
    }
}

#[session_proxy(manager = Arc<Tracked>, id = u64)]
impl OfTracked {
    #[per_test]
    fn start() -> Arc<Tracked> {
        Arc::default()
    }
    #[creates]
    async fn open(&self) -> u64;
    #[closes]
    async fn close(&self, id: u64);
}

#[session_proxy(manager = Manager, id = u64)]
impl OfPlain {
    #[per_test]
    fn default() -> Manager;
    #[creates]
    async fn open(&self) -> u64;
    #[closes]
    async fn close(&self, id: u64);
}

/// Returns the seconds for one of the round's two calls.
async fn time_call(round: impl AsyncFn()) -> f64 {
    let start = Instant::now();
    for _ in 0..ROUNDS {
        round().await;
    }
    start.elapsed().as_secs_f64() / f64::from(2 * ROUNDS)
}

fn report_without_a_test(name: &str, tracked: &Tracked) {
    let runtime = Builder::new_current_thread().build().unwrap();
    let plain = &tracked.0;
    let baseline = time_call(async || black_box(plain).close(plain.open().await).await);
    let measured = time_call(async || black_box(tracked).close(tracked.open().await).await);
    let baseline = runtime.block_on(baseline);
    report(name, runtime.block_on(measured), baseline);
}

#[test]
fn without_a_test() {
    report_without_a_test("without_a_test", &Tracked::default());
}

/// Each close has to ask whether that test owns the session.
#[session_test]
fn beside_a_test(proxy: OfTracked) {
    let tracked = Arc::clone(Proxy::manager(&proxy));
    let outside = thread::spawn(move || report_without_a_test("beside_a_test", &tracked));
    outside.join().unwrap();
}

#[session_test]
async fn recorded(scope: Scope, plain: OfPlain, declared: OfTracked) {
    let held = OfTracked::wrap(&scope, Arc::default());
    let tracked = Proxy::manager(&held);
    let on_plain = time_call(async || plain.close(plain.open().await).await).await;
    Proxy::finish(plain).await;
    let on_tracked = time_call(async || declared.close(declared.open().await).await).await;
    Proxy::finish(declared).await;
    let measured = time_call(async || tracked.close(tracked.open().await).await).await;
    report("recorded", measured, on_tracked);
    report("recorded_against_plain", measured, on_plain);
}

static MANAGERS: AtomicUsize = AtomicUsize::new(1);

/// Called as a function, so that its teardown can be timed too.
#[session_test]
async fn uses_managers(scope: Scope) {
    let count = MANAGERS.load(Ordering::Relaxed);
    let managers: Vec<Arc<Tracked>> = (0..count).map(|_| scope.manage(Arc::default())).collect();
    for manager in &managers {
        for _ in 0..20 {
            manager.close(manager.open().await).await;
        }
        manager.open().await;
    }
}

#[test]
fn many_managers() {
    let time = |managers| {
        MANAGERS.store(managers, Ordering::Relaxed);
        let start = Instant::now();
        uses_managers();
        start.elapsed().as_secs_f64()
    };
    time(1);
    let few = time(200);
    report("many_managers", time(2_000), few);
}

#[session_fixture(ForAll, shared)]
fn for_all() -> Tracked {
    Tracked::default()
}

static ALL_RUNNING: Mutex<Option<Arc<Barrier>>> = Mutex::new(None);

#[session_test]
async fn runs_beside_others(shared: ForAll, own: OfTracked) {
    let all_running = ALL_RUNNING.lock().unwrap().clone().unwrap();
    all_running.wait();
    for manager in [&*shared, Proxy::manager(&own)] {
        for _ in 0..1_000 {
            manager.close(manager.open().await).await;
        }
    }
    all_running.wait();
}

#[test]
fn many_tests() {
    let time = |tests| {
        *ALL_RUNNING.lock().unwrap() = Some(Arc::new(Barrier::new(tests)));
        let start = Instant::now();
        thread::scope(|threads| {
            for _ in 0..tests {
                threads.spawn(runs_beside_others);
            }
        });
        start.elapsed().as_secs_f64()
    };
    time(2);
    let few = time(20);
    report("many_tests", time(200), few);
}
