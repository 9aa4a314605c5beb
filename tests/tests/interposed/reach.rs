//! Which threads see a test's changes: all of its own, while it runs, and no others.

use std::sync::{Barrier, LazyLock, Mutex, mpsc};
use std::thread;

use anyhow::Result;
use session_test::Env;
use session_test::prelude::*;
use session_test_tests::Sandbox;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use crate::sys::{PROBE, Reading};
use crate::view::{Disguise, View};

async fn assert_seen_everywhere(scope: Scope, view: View) -> Result<()> {
    assert_eq!(View::here(), view);
    assert_eq!(tokio::spawn(async { View::here() }).await?, view);
    assert_eq!(spawn_blocking(View::here).await?, view);
    assert_eq!(scope.spawn_thread(View::here).join().unwrap(), view);
    assert_eq!(
        thread::spawn(|| thread::spawn(View::here).join())
            .join()
            .unwrap()
            .unwrap(),
        view
    );
    scope.defer(async move { assert_eq!(View::here(), view) });
    Ok(())
}

#[session_test]
async fn all_of_a_current_thread_test(scope: Scope, Disguise(view): Disguise) -> Result<()> {
    scope.spawn(std::future::pending::<()>());
    assert_seen_everywhere(scope, view).await
}

#[session_test(flavor = "multi_thread", worker_threads = 3)]
async fn all_of_a_multi_thread_test(scope: Scope, Disguise(view): Disguise) -> Result<()> {
    assert_seen_everywhere(scope, view).await
}

#[session_test]
fn all_of_a_sync_test(scope: Scope, Disguise(view): Disguise) -> Result<()> {
    assert_eq!(View::here(), view);
    Handle::current().block_on(assert_seen_everywhere(scope, view))
}

/// A thread that the process keeps, as a pool does. It belongs to whoever started it.
struct Worker(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl Worker {
    fn start() -> Self {
        let (sender, jobs) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        thread::spawn(|| {
            for job in jobs {
                job();
            }
        });
        Self(sender)
    }

    fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        let reply = move || sender.send(job()).unwrap();
        self.0.send(Box::new(reply)).unwrap();
        result.recv().unwrap()
    }
}

struct Service {
    at_start: View,
    runtime: Handle,
    worker: Worker,
}

#[session_proxy(manager = Service, id = u8)]
impl Shared {
    #[shared]
    async fn start() -> Service {
        Service {
            at_start: View::here(),
            runtime: Handle::current(),
            worker: Worker::start(),
        }
    }

    #[cleanup]
    fn cleanup(&self, id: &u8) {
        unreachable!("the service has no sessions, yet {id} was recorded");
    }
}

#[test]
fn nothing_shared_takes_after_the_test_that_starts_it() {
    session_test_tests::Sandbox::new()
        .run(&["reach::starts_a_shared_manager"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn starts_a_shared_manager(scope: Scope, Disguise(view): Disguise) -> Result<()> {
    let shared = scope.fixture::<Shared>().await?;
    shared.at_start.assert_real();
    shared.worker.run(View::here).assert_real();
    shared
        .runtime
        .spawn(async { View::here() })
        .await?
        .assert_real();
    shared
        .runtime
        .spawn_blocking(View::here)
        .await?
        .assert_real();

    let _ = wait_for_file("absent")
        .timeout(std::time::Duration::from_millis(1))
        .await;
    let is_real = |task: &std::path::Path| {
        let is_shared = std::fs::read_to_string(task.join("comm"))
            .is_ok_and(|name| name.starts_with("session-test-"));
        !is_shared || task.join("cwd").read_link().ok() == std::fs::read_link("/proc/self/cwd").ok()
    };
    let threads = || {
        std::fs::read_dir("/proc/self/task")
            .unwrap()
            .map(|task| task.unwrap().path())
    };
    wait_until("the harness's threads to leave", || {
        threads().all(|task| is_real(&task))
    })
    .await?;
    assert_eq!(View::here(), view);
    Ok(())
}

#[session_test]
async fn a_tests_threads_are_its_own_whoever_starts_them(
    shared: Shared,
    scope: Scope,
    Disguise(view): Disguise,
) {
    let runtime = Handle::current();
    assert_eq!(
        shared
            .worker
            .run(move || runtime.spawn_blocking(View::here))
            .await
            .unwrap(),
        view
    );
    assert_eq!(
        shared
            .worker
            .run(move || scope.spawn_thread(View::here).join().unwrap()),
        view
    );
}

#[session_test]
fn a_stranger_can_set_variables_but_not_the_directory(shared: Shared, env: Env) {
    let error = shared.worker.run(move || {
        env.set(PROBE, "from afar");
        env.set_current_dir("/").unwrap_err()
    });
    assert!(error.to_string().contains("own threads"), "{error}");
    assert_eq!(std::env::var(PROBE).unwrap(), "from afar");
    shared.worker.run(View::here).assert_real();
}

mod neighbours {
    use super::*;

    fn look_together() -> View {
        static ALL: Barrier = Barrier::new(3);
        ALL.wait();
        let view = View::here();
        ALL.wait();
        view
    }

    #[session_test]
    #[ignore = "a subject"]
    fn disguised(Disguise(view): Disguise) {
        assert_eq!(look_together(), view);
    }

    #[session_test]
    #[ignore = "a subject"]
    fn bare(_env: Env, _clock: Clock) {
        look_together().assert_real();
    }

    #[test]
    #[ignore = "a subject"]
    fn plain() {
        look_together().assert_real();
    }
}

#[test]
fn neighbours_see_their_own_values_at_the_same_moment() {
    let tests = [
        "reach::neighbours::disguised",
        "reach::neighbours::bare",
        "reach::neighbours::plain",
    ];
    Sandbox::new().run(&tests).passed();
}

mod in_turn {
    use super::*;

    static POOL: LazyLock<Worker> = LazyLock::new(Worker::start);
    static FIRST: Mutex<Option<(Env, Reading)>> = Mutex::new(None);

    #[session_test]
    #[ignore = "a subject"]
    fn a_starts_the_pool(Disguise(view): Disguise, env: Env) {
        assert_eq!(POOL.run(View::here), view);
        *FIRST.lock().unwrap() = Some((env, Reading::take()));
    }

    #[session_test]
    #[ignore = "a subject"]
    fn b_uses_the_pool(Disguise(view): Disguise) {
        let (stale, reading) = FIRST.lock().unwrap().take().unwrap();
        stale.set(PROBE, "too late");
        assert_eq!(View::here(), view);
        assert_eq!(reading.probe[0], Some(c"disguised"));
        POOL.run(View::here).assert_real();
    }
}

#[test]
fn a_thread_that_outlives_its_test_sees_real_values() {
    let tests = [
        "reach::in_turn::a_starts_the_pool",
        "reach::in_turn::b_uses_the_pool",
    ];
    Sandbox::new().launch(&tests).one_at_a_time().run().passed();
}
