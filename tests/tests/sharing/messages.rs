//! What shared tasks, threads and children have to say reaches the tests that need it.

use std::process::Command;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use session_test::prelude::*;
use session_test::{Child, SharedScope};
use session_test_tests::{Outcome, Sandbox, assert_has};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::queueing::Left;

/// Runs the subjects in the order of their names. The first in the list is *the* subject.
fn in_turn(subjects: &[&str]) -> Outcome {
    let names: Vec<_> = subjects
        .iter()
        .map(|name| format!("messages::{name}"))
        .collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    Sandbox::new().launch(&names).one_at_a_time().run()
}

type Job = (&'static str, oneshot::Sender<()>);

#[session_proxy(manager = UnboundedSender<Job>, id = u32)]
impl Worker {
    #[shared]
    async fn start() -> UnboundedSender<Job> {
        let (jobs, mut inbox) = unbounded_channel::<Job>();
        tokio::spawn(async move {
            while let Some((job, _done)) = inbox.recv().await {
                assert_ne!(job, "poison", "the worker died");
                println!("job of {job}");
            }
        });
        jobs
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

/// It is no declared call, so the harness does not see it.
async fn submit(worker: &Worker, job: &'static str) {
    let (done, ended) = oneshot::channel();
    worker.send((job, done)).unwrap();
    ended.await.unwrap_err();
}

#[session_test]
#[ignore = "a subject"]
async fn a_starts_the_worker(_worker: Worker) {}

#[session_test]
#[ignore = "a subject"]
async fn b_submits_a_job(worker: Worker) {
    submit(&worker, "b").await;
}

#[test]
fn a_shared_tasks_output_is_not_captured_by_the_first_test() {
    let run = in_turn(&["b_submits_a_job", "a_starts_the_worker"]);
    assert_has(&run.exited_with(0).stdout, "job of b");
}

#[session_test]
#[ignore = "a subject"]
async fn b_kills_the_worker(worker: Worker) {
    submit(&worker, "poison").await;
}

#[session_test]
#[ignore = "a subject"]
async fn c_needs_the_worker(worker: Worker) {
    submit(&worker, "c").await;
}

#[test]
fn a_shared_tasks_panic_is_never_silent() {
    let run = in_turn(&["b_kills_the_worker", "a_starts_the_worker"]);
    assert_has(&run.passed().stderr, "the worker died");
}

#[test]
fn a_shared_tasks_panic_is_in_a_later_holders_report() {
    let run = in_turn(&[
        "c_needs_the_worker",
        "b_kills_the_worker",
        "a_starts_the_worker",
    ]);
    run.says("before this test, a task on the shared runtime panicked")
        .says("the worker died");
}

#[session_proxy(manager = mpsc::Sender<mpsc::Sender<()>>, id = u32)]
impl Threads {
    #[shared]
    fn start() -> mpsc::Sender<mpsc::Sender<()>> {
        let (jobs, inbox) = mpsc::channel();
        std::thread::spawn(move || {
            let _reply = inbox.recv();
            panic!("the thread lost its socket");
        });
        jobs
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
fn a_starts_the_thread(_threads: Threads) {}

#[session_test]
#[ignore = "a subject"]
fn b_needs_the_thread(threads: Threads) {
    let (reply, answer) = mpsc::channel();
    threads.send(reply).unwrap();
    answer.recv().unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn c_fails_with_another_manager(_left: Left) {
    panic!("unrelated");
}

#[test]
fn a_shared_threads_panic_is_in_the_reports_of_its_managers_tests_only() {
    let other = "c_fails_with_another_manager";
    let run = in_turn(&["b_needs_the_thread", "a_starts_the_thread", other]);
    run.says("a thread of a shared manager panicked")
        .says("lost its socket");
    assert!(
        !run.failure_of(&format!("messages::{other}"))
            .contains("lost its socket")
    );
}

#[session_proxy(manager = Child, id = u32)]
impl Server {
    #[shared]
    fn start(scope: SharedScope) -> Result<Child, session_test::Error> {
        scope.spawn_child(Command::new("sh").args(["-c", "read _; echo out of memory; exit 3"]))
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_server(server: Server) {
    drop(server.take_stdin());
    server.wait_for_exit().await.unwrap();
    panic!("connection refused");
}

#[test]
fn a_shared_childs_death_is_in_the_report() {
    in_turn(&["loses_its_server"])
        .says("exit status: 3")
        .says("| out of memory");
}

type LazyTimer = Mutex<Option<std::pin::Pin<Box<tokio::time::Sleep>>>>;

/// Like a client that connects lazily, it ties itself to the runtime of its first caller.
#[session_proxy(manager = LazyTimer, id = u32)]
impl LazyClient {
    #[shared]
    fn default() -> LazyTimer;

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
#[ignore = "a subject"]
async fn a_connects(client: LazyClient) {
    *client.lock().unwrap() = Some(Box::pin(tokio::time::sleep(Duration::from_secs(3_600))));
}

#[session_test]
#[ignore = "a subject"]
async fn b_uses_the_connection(client: LazyClient) {
    let connection = client.lock().unwrap().take().unwrap();
    connection.await;
}

#[test]
fn a_dead_runtime_points_to_the_shared_one() {
    let run = in_turn(&["b_uses_the_connection", "a_connects"]);
    run.failed("is being shutdown")
        .says("LazyClient")
        .says("`#[shared(runtime)]`");
}
