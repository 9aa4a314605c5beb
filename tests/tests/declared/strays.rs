//! Sessions on a shared manager that reach no test.

use std::sync::Mutex;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::{log, wait_for_log, wait_for_log_blocking};
use session_test_tests::{Outcome, Sandbox, assert_has, assert_has_all};

use crate::rooms::{ROOMS, on_a_plain_thread};

fn run(subjects: &[&str]) -> Outcome {
    Sandbox::new().run(subjects)
}

#[session_test]
#[ignore = "a subject"]
fn creates_on_a_plain_thread() {
    on_a_plain_thread(|| {
        ROOMS.open("a");
        ROOMS.close(&ROOMS.open("tidy")).unwrap();
        ROOMS.expire(&ROOMS.open("expired"));
    });
}

#[session_test(flavor = "shared")]
#[ignore = "a subject"]
async fn creates_on_the_shared_runtime() {
    tokio::spawn(async { ROOMS.open("a") }).await.unwrap();
}

#[test]
fn a_stray_is_closed_and_fails_the_run_with_its_line_and_a_cure() {
    for subject in [
        "strays::creates_on_a_plain_thread",
        "strays::creates_on_the_shared_runtime",
    ] {
        let run = run(&[subject]);
        run.test_passed(subject).exited_with(101).left(&[]);
        let line = concat!("Rooms \"a\", from `open` at ", file!());
        assert_has_all(
            &run.stderr,
            &[
                "1 session of Rooms reached no test",
                line,
                "owner = ",
                "allow_strays",
            ],
        );
    }
}

#[test]
#[ignore = "a subject"]
fn is_outside_the_harness() {
    wait_for_log_blocking("started");
    ROOMS.open("a plain test's");
    log("created");
}

#[session_test]
#[ignore = "a subject"]
async fn is_inside() {
    log("started");
    wait_for_log("created").await;
    ROOMS.claim("a plain test's");
}

#[test]
fn what_a_plain_test_creates_is_left_alone() {
    let run = run(&["strays::is_inside", "strays::is_outside_the_harness"]);
    assert_eq!(run.passed().left(&["a plain test's"]).stderr, "");
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "only Linux tells which test has started a thread"
)]
fn a_stray_is_told_from_a_plain_tests_session() {
    let stray = "strays::creates_on_a_plain_thread";
    let run = run(&[stray, "strays::is_inside", "strays::is_outside_the_harness"]);
    run.exited_with(101).left(&["a plain test's"]);
    assert_has(&run.stderr, &format!("on a thread that `{stray}` started"));
}

#[session_test]
#[ignore = "a subject"]
fn starts_a_pool() {
    std::thread::spawn(|| {
        ROOMS.open("for anyone");
        log("served");
        loop {
            std::thread::park();
        }
    });
    wait_for_log_blocking("served");
}

#[test]
#[ignore = "a subject"]
fn may_have_used_the_pool() {}

#[test]
fn a_session_that_may_be_a_plain_tests_is_left_and_announced() {
    let run = run(&["strays::starts_a_pool", "strays::may_have_used_the_pool"]);
    assert_has_all(
        &run.passed().left(&["for anyone"]).stderr,
        &["cannot tell", "for anyone"],
    );
}

#[session_fixture(Seeded, shared)]
fn seeded() {
    ROOMS.open("seed");
}

#[session_test]
#[ignore = "a subject"]
fn takes_a_fixture_that_creates(_seeded: Seeded) {
    assert_eq!(ROOMS.names(), [""; 0]);
}

#[test]
fn what_a_shared_thing_creates_as_it_starts_is_no_stray() {
    let run = run(&["strays::takes_a_fixture_that_creates"]);
    assert_eq!(run.passed().left(&["seed"]).stderr, "");
}

struct Cache(Mutex<Vec<u8>>);

static CACHE: Cache = Cache(Mutex::new(Vec::new()));

#[track(id = u8, shared = &CACHE, allow_strays, creates(fill, claims = id), closes(evict))]
impl Cache {
    fn fill(&self, id: u8) {
        self.0.lock().unwrap().push(id);
    }

    fn evict(&self, id: u8) {
        log(format!("evict {id}"));
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_a_stray_that_is_allowed() {
    on_a_plain_thread(|| CACHE.fill(1));
    CACHE.fill(2);
}

#[test]
fn allow_strays_leaves_them() {
    run(&["strays::has_a_stray_that_is_allowed"])
        .passed()
        .logged(&["evict 2"]);
}

struct Untracked(Mutex<Vec<u8>>);

static UNTRACKED: Untracked = Untracked(Mutex::new(Vec::new()));

impl Untracked {
    fn take(&self, id: u8) -> u8 {
        self.0.lock().unwrap().push(id);
        id
    }

    /// It goes on listing the session.
    fn leave(&self, _id: u8) {}

    fn page(&self, _limit: usize) -> Vec<u8> {
        Vec::new()
    }

    fn all(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

macro_rules! proxy {
    ($name:ident, $($option:ident)?) => {
        #[session_proxy(manager = &'static Untracked, id = u8)]
        impl $name {
            #[shared($($option)?)]
            fn start() -> &'static Untracked {
                UNTRACKED.take(1);
                &UNTRACKED
            }
            #[creates]
            fn take(&self, id: u8) -> u8;
            #[closes]
            fn leave(&self, id: u8);
            #[lists]
            fn page(&self, limit: usize) -> Vec<u8>;
            #[lists]
            fn all(&self) -> Vec<u8>;
        }
    };
}

proxy!(Audited,);
proxy!(Lenient, allow_strays);

#[session_fixture(Later, shared)]
fn later() {
    UNTRACKED.take(2);
}

fn handler(manager: &Untracked) {
    manager.take(4);
}

#[session_test]
#[ignore = "a subject"]
fn coerces_its_proxy(proxy: Audited, _later: Later) {
    proxy.take(3);
    handler(&proxy);
}

#[session_test]
#[ignore = "a subject"]
fn coerces_a_lenient_proxy(proxy: Lenient) {
    handler(&proxy);
}

#[test]
fn an_untracked_proxy_is_audited_through_its_listing() {
    let alone = run(&["strays::coerces_its_proxy"]);
    let finding = "1 session appeared that no test created: 4\n";
    assert_has_all(
        &alone.exited_with(101).stderr,
        &["the audit of Audited failed", finding, "allow_strays"],
    );

    let beside_a_plain_test = run(&[
        "strays::coerces_its_proxy",
        "strays::may_have_used_the_pool",
    ]);
    assert_has_all(
        &beside_a_plain_test.passed().stderr,
        &["cannot tell", finding],
    );
    assert_eq!(
        run(&["strays::coerces_a_lenient_proxy"]).passed().stderr,
        ""
    );
}
