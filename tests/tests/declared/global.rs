//! `shared = …`: one manager for the process.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

use crate::rooms::{ROOMS, on_a_plain_thread};

#[session_test]
#[ignore = "a subject"]
fn leaves_two(scope: Scope) {
    ROOMS.open("a");
    scope.defer(async { log("deferred") });
    ROOMS.open("b");
    ROOMS.close(&ROOMS.open("c")).unwrap();
    assert_eq!(scope.sessions::<String>(), ["a", "b"]);
    assert_eq!(scope.sessions::<u8>(), [0; 0]);
    panic!("boom");
}

#[test]
fn teardown_closes_newest_first_without_any_parameter() {
    let run = Sandbox::new().run(&["global::leaves_two"]);
    run.failed("boom").omits("also:").left(&[]);
    run.logged(&[
        "open a", "open b", "open c", "close c", "close b", "deferred", "close a",
    ]);
}

#[session_test]
#[ignore = "a subject"]
async fn owns_one() {
    ROOMS.open("theirs");
    log("owned");
    wait_for_log("done").await;
    assert_eq!(ROOMS.names(), ["theirs"]);
}

#[session_test]
#[ignore = "a subject"]
async fn closes_a_neighbours(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    ROOMS.open("mine");
    assert_eq!(ROOMS.names(), ["mine"]);
    ROOMS.close("theirs").unwrap();
}

#[test]
fn a_neighbours_session_is_hidden_and_guarded() {
    let run = Sandbox::new().run(&["global::closes_a_neighbours", "global::owns_one"]);
    run.failed("interference")
        .says("belongs to `global::owns_one`");
    run.test_passed("global::owns_one").left(&[]);
}

#[session_test]
#[ignore = "a subject"]
fn claims_what_was_there(scope: Scope) {
    ROOMS.plant("old");
    ROOMS.claim("old");
    ROOMS.claim("new");
    ROOMS.expire(&ROOMS.open("expired"));
    assert_eq!(scope.sessions::<String>(), ["new", "expired"]);
}

#[test]
fn exists_keeps_teardown_off_what_was_there_and_what_has_gone() {
    let run = Sandbox::new().run(&["global::claims_what_was_there"]);
    run.passed()
        .logged(&["open expired", "close new"])
        .left(&["old"]);
}

#[derive(Default)]
struct Desks(BTreeSet<u32>);

static DESKS: LazyLock<Arc<Mutex<Desks>>> = LazyLock::new(|| {
    let desks = Arc::new(Mutex::new(Desks::default()));
    desks.lock().unwrap().take(0);
    desks
});

#[track(id = u32, shared = DESKS, creates(take, claims = id), closes(leave), exists(is_taken), lists(ids))]
impl Desks {
    fn take(&mut self, id: u32) {
        self.0.insert(id);
    }

    fn leave(&mut self, id: u32) {
        assert!(self.0.remove(&id));
        log(format!("leave {id}"));
    }

    fn is_taken(&self, id: u32) -> bool {
        self.0.contains(&id)
    }

    fn ids(&self) -> Vec<u32> {
        self.0.iter().copied().collect()
    }
}

#[session_test]
#[ignore = "a subject"]
fn panics_under_the_lock() {
    let mut desks = DESKS.lock().unwrap();
    desks.take(0);
    desks.take(1);
    assert_eq!(desks.ids(), [1]);
    panic!("boom");
}

#[test]
fn a_lazy_manager_keeps_its_own_sessions_and_a_poisoned_lock_is_taken() {
    let run = Sandbox::new().run(&["global::panics_under_the_lock"]);
    run.failed("boom").omits("also:").logged(&["leave 1"]);
    assert_eq!(run.stderr, "");
}

struct Unfilled(#[expect(dead_code, reason = "it gives the type a size")] u8);

static UNFILLED: OnceLock<Unfilled> = OnceLock::new();

/// It runs in every process, and panics in those that ask for that.
fn unfilled() -> &'static Unfilled {
    if std::env::var_os("SUBJECT_FILLS_IT").is_some() {
        return UNFILLED.get().expect("not filled yet");
    }
    UNFILLED.get_or_init(|| Unfilled(0))
}

#[track(id = u8, shared = unfilled(), creates(open), closes(close))]
impl Unfilled {
    fn open(&self) -> u8 {
        0
    }

    fn close(&self, _id: u8) {}
}

#[session_test]
#[ignore = "a subject"]
fn fills_its_global_itself() {
    UNFILLED.get_or_init(|| Unfilled(0)).open();
}

#[test]
fn a_shared_expression_that_fails_is_named_by_the_test_that_needs_it() {
    let run = Sandbox::new()
        .launch(&["global::fills_its_global_itself"])
        .env("SUBJECT_FILLS_IT", "1")
        .run();
    run.failed("teardown cannot reach")
        .says("the `shared` expression of Unfilled failed")
        .says("not filled yet");
}

struct Leases(Mutex<Vec<SystemTime>>);

static LEASES: Leases = Leases(Mutex::new(Vec::new()));

#[track(id = usize, shared = &LEASES, creates(begin), closes(end), uses(renew))]
impl Leases {
    fn begin(&self) -> usize {
        let mut leases = self.0.lock().unwrap();
        leases.push(SystemTime::UNIX_EPOCH);
        leases.len() - 1
    }

    fn renew(&self, id: usize) -> SystemTime {
        tracing::info!("renewed {id}");
        session_test::now()
    }

    fn end(&self, id: usize) -> SystemTime {
        tracing::info!("ended {id}");
        session_test::now()
    }
}

#[session_test]
async fn a_shared_task_closes_and_uses_on_the_owners_clock_and_logs(
    clock: Clock,
    logs: session_test::Logs,
    scope: Scope,
) {
    let lease = LEASES.begin();
    clock.advance(Duration::from_secs(3_600));
    let (renewed, ended) = on_a_plain_thread(|| (LEASES.renew(lease), LEASES.end(lease)));
    assert_eq!([renewed, ended], [clock.now(); 2]);
    logs.wait_for(format!("renewed {lease}")).await.unwrap();
    logs.wait_for(format!("ended {lease}")).await.unwrap();
    assert_eq!(scope.sessions::<usize>(), [0; 0]);
}
