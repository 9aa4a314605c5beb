//! The panic of a plain thread, which may be the test's own or a pool's.

use std::panic::catch_unwind;
use std::sync::{LazyLock, mpsc};
use std::thread;

use session_test::prelude::*;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Outcome, Sandbox, assert_has};

use crate::slots::OnDrop;

#[session_test]
#[ignore = "a subject"]
fn a_neighbour() {}

/// Runs it alone, and in a process that has another test.
fn in_both_settings(subject: &str) -> [Outcome; 2] {
    let subject = format!("threads::{subject}");
    [
        Sandbox::new().run(&[&subject]),
        Sandbox::new().run(&[&subject, "threads::a_neighbour"]),
    ]
}

#[session_test]
#[ignore = "a subject"]
fn returns_as_it_unwinds() {
    let (done, finished) = mpsc::channel::<()>();
    thread::spawn(move || {
        let _done = done;
        panic!("boom");
    });
    let _ = finished.recv();
}

#[session_test]
#[ignore = "a subject"]
async fn waits_for_a_grandchild() {
    thread::spawn(|| thread::spawn(|| panic!("boom")));
    std::future::pending::<()>().await;
}

#[session_test]
#[ignore = "a subject"]
fn has_a_runtime_of_its_own() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _ = runtime.block_on(runtime.spawn(async { panic!("boom") }));
}

#[session_test]
#[ignore = "a subject"]
fn joins_it_in_the_drop_of_a_local() {
    let (cue, cued) = mpsc::channel();
    let mut worker = Some(thread::spawn(move || {
        cued.recv().unwrap();
        panic!("boom");
    }));
    let _pool = OnDrop(|| {
        cue.send(()).unwrap();
        let _ = worker.take().unwrap().join();
    });
}

#[test]
fn it_fails_the_test_that_has_started_the_thread() {
    for subject in [
        "returns_as_it_unwinds",
        "waits_for_a_grandchild",
        "has_a_runtime_of_its_own",
        "joins_it_in_the_drop_of_a_local",
    ] {
        let [alone, in_company] = in_both_settings(subject);
        alone.failed("a thread of the test panicked").says(": boom");
        in_company.failed("boom").omits("timed out");
        in_company.test_passed("threads::a_neighbour");
    }
}

/// The thread panics before the body has returned, but only for its hanging up.
#[session_test]
#[ignore = "a subject"]
fn hangs_up_on_a_thread(scope: Scope) {
    scope.defer(wait_for_log("unwound"));
    let ours = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        log("panicking");
        ours(info);
    }));
    let _slow_to_drop = OnDrop(|| wait_for_log_blocking("panicking"));
    let (_requests, inbox) = mpsc::channel::<()>();
    thread::spawn(move || {
        let _witness = OnDrop(|| log("unwound"));
        inbox.recv().unwrap();
    });
    if std::hint::black_box(true) {
        return;
    }
    let _never_made = String::new();
}

#[session_test]
#[deny(unreachable_code)]
fn a_let_in_a_condition_gets_no_marker() {
    let mut numbers = vec![1, 2];
    while let Some(number) = numbers.pop() {
        if number == 1 {
            return;
        }
    }
    panic!("not found");
}

#[test]
fn one_that_the_end_of_the_body_has_caused_fails_nobody() {
    let launch = Sandbox::new().launch(&["threads::hangs_up_on_a_thread"]);
    launch
        .env("SESSION_TEST_TIMEOUT_SCALE", "20")
        .run()
        .passed();
}

static POOL: LazyLock<mpsc::Sender<fn()>> = LazyLock::new(|| {
    let (jobs, queue) = mpsc::channel::<fn()>();
    thread::spawn(move || {
        for job in queue {
            let _ = catch_unwind(job);
            log("job done");
        }
    });
    jobs
});

#[session_test]
#[ignore = "a subject"]
async fn starts_the_pool() {
    LazyLock::force(&POOL);
    log("started");
    wait_for_log("job done").await;
}

#[test]
#[ignore = "a subject"]
fn sends_a_job_that_panics() {
    wait_for_log_blocking("started");
    POOL.send(|| panic!("boom")).unwrap();
}

#[test]
fn the_test_that_has_started_a_pool_is_not_blamed_for_anothers_job() {
    let run = Sandbox::new().run(&[
        "threads::starts_the_pool",
        "threads::sends_a_job_that_panics",
    ]);
    assert_has(&run.passed().stderr, "may be serving other tests");
}

#[session_test]
#[ignore = "a subject"]
async fn sends_its_own_pool_a_job() {
    POOL.send(|| panic!("boom")).unwrap();
    std::future::pending::<()>().await;
}

#[test]
fn a_pools_job_is_the_tests_if_no_other_can_be_running() {
    let subjects = ["threads::sends_its_own_pool_a_job", "threads::a_neighbour"];
    let run = Sandbox::new().launch(&subjects).one_at_a_time().run();
    run.failed("boom").omits("timed out");
}

#[session_test]
#[ignore = "a subject"]
fn only_starts_the_pool() {
    LazyLock::force(&POOL);
}

#[session_test]
#[ignore = "a subject"]
async fn uses_an_ended_tests_pool() {
    POOL.send(|| panic!("boom")).unwrap();
    wait_for_log("job done").await;
}

#[test]
fn a_panic_in_the_pool_of_an_ended_test_gets_a_line() {
    let subjects = [
        "threads::only_starts_the_pool",
        "threads::uses_an_ended_tests_pool",
    ];
    let run = Sandbox::new().launch(&subjects).one_at_a_time().run();
    assert_has(&run.passed().stderr, "may be serving other tests");
}
