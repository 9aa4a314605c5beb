//! What `track` costs, with a test to record a call and without.

use std::hint::black_box;
use std::sync::Arc;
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
