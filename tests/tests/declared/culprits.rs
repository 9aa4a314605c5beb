//! Reports lead to whoever is to blame, and teardown takes no other's session for its own.

use std::collections::BTreeSet;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, outside, wait_for_log, wait_for_log_blocking};

use crate::rooms::{ROOMS, on_a_plain_thread};

#[session_test]
#[ignore = "a subject"]
async fn talker(scope: Scope) {
    ROOMS.open("lobby-7");
    ROOMS.open("attic");
    std::fs::write(outside().join("heard"), scope.unique("guest")).unwrap();
    log("talked");
    wait_for_log("done").await;
}

#[session_test]
#[ignore = "a subject"]
async fn hears_a_name(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("talked").await;
    assert_eq!(
        std::fs::read_to_string(outside().join("heard")).unwrap(),
        ""
    );
}

#[session_test]
#[ignore = "a subject"]
async fn hears_an_id(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("talked").await;
    ROOMS.open("mine");
    panic!("a message from lobby-7 about attics");
}

#[session_test]
#[ignore = "a subject"]
async fn misses_its_page(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("talked").await;
    assert_eq!(ROOMS.names().len(), 1);
}

#[test]
fn a_neighbour_is_named_by_its_name_its_id_or_what_a_listing_hid() {
    let beside_the_talker = |subject| Sandbox::new().run(&[subject, "culprits::talker"]);
    beside_the_talker("culprits::hears_a_name")
        .says("a name that `culprits::talker` took from `scope.unique`");
    beside_the_talker("culprits::hears_an_id")
        .says("the id of Rooms \"lobby-7\", which `culprits::talker` created")
        .omits("\"attic\"");
    beside_the_talker("culprits::misses_its_page")
        .says("hid 2 sessions of other tests, such as `culprits::talker`")
        .says("exclusive");
}

fn enter(name: &str) -> String {
    ROOMS.open(name)
}

async fn connect(name: &str) -> String {
    ROOMS.connect(name).await
}

const LEAKING_LINE: u32 = line!() + 6;

#[session_test(deny_leaks)]
#[ignore = "a subject"]
async fn leaks_through_wrappers() {
    ROOMS.close(&enter("a")).unwrap();
    enter("b");
    connect("c").await;
}

#[test]
fn with_backtraces_a_report_has_the_tests_own_line() {
    let lines = [LEAKING_LINE, LEAKING_LINE + 1].map(|line| format!("culprits.rs:{line}:"));
    let launch = || Sandbox::new().launch(&["culprits::leaks_through_wrappers"]);
    launch()
        .env("RUST_BACKTRACE", "1")
        .run()
        .says(&lines[0])
        .says(&lines[1])
        .omits("harness/src")
        .omits("pthread_create");
    launch().run().omits("called from");
}

const DEEP_LINE: u32 = line!() + 13;

fn enter_through(wrappers: u32) {
    match wrappers {
        0 => drop(enter("deep")),
        1 => enter_through(0),
        _ => enter_through(wrappers - 1),
    }
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn leaks_far_down() -> std::io::Result<()> {
    enter_through(2);
    Ok(())
}

#[test]
fn the_outermost_line_is_the_bodys_and_not_the_attributes() {
    for (subject, line, attribute) in [
        ("culprits::leaks_far_down", DEEP_LINE, DEEP_LINE - 3),
        (
            "culprits::leaks_through_wrappers",
            LEAKING_LINE,
            LEAKING_LINE - 4,
        ),
    ] {
        let launch = Sandbox::new().launch(&[subject]);
        let run = launch.env("RUST_BACKTRACE", "1").run();
        run.says(&format!("culprits.rs:{line}:"));
        run.omits(&format!("culprits.rs:{attribute}:"));
    }
}

/// Gives out its lowest free id.
struct Slots(Mutex<BTreeSet<u32>>);

static SLOTS: Slots = Slots(Mutex::new(BTreeSet::new()));

#[track(id = u32, shared = &SLOTS, allow_strays, creates(open, owner = user), closes(close), exists(has))]
impl Slots {
    fn open(&self, user: &str) -> u32 {
        if user == "slow to begin" {
            log("begun");
            wait_for_log_blocking("expired");
        }
        let id = (0..).find(|id| self.0.lock().unwrap().insert(*id)).unwrap();
        if user == "slow to return" {
            log("taken");
            wait_for_log_blocking("asked");
        }
        id
    }

    fn close(&self, id: u32) {
        log(format!("close {id}"));
        self.0.lock().unwrap().remove(&id);
    }

    fn has(&self, id: u32) -> bool {
        let has_it = self.0.lock().unwrap().contains(&id);
        log("asked");
        has_it
    }
}

#[session_test]
#[ignore = "a subject"]
async fn is_named_and_expires(scope: Scope) {
    scope.defer(async { log("torn down") });
    wait_for_log("begun").await;
    let user = scope.unique("ada");
    let id = on_a_plain_thread(|| SLOTS.open(&user));
    SLOTS.0.lock().unwrap().remove(&id);
    log("expired");
    wait_for_log("returned").await;
}

#[session_test]
#[ignore = "a subject"]
async fn gets_the_id_later(scope: Scope) {
    let id = SLOTS.open("slow to begin");
    log("returned");
    wait_for_log("torn down").await;
    assert_eq!(scope.sessions::<u32>(), [id]);
    assert!(SLOTS.has(id));
}

#[test]
fn an_unrelated_owner_does_not_hide_a_later_create() {
    Sandbox::new()
        .run(&[
            "culprits::gets_the_id_later",
            "culprits::is_named_and_expires",
        ])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
async fn loses_its_id_to_a_create_for_nobody() {
    let id = SLOTS.open("ada");
    SLOTS.0.lock().unwrap().remove(&id);
    std::thread::spawn(|| SLOTS.open("slow to return"));
    wait_for_log("taken").await;
}

#[test]
fn teardown_waits_for_a_create_that_runs_for_no_test() {
    let run = Sandbox::new().run(&["culprits::loses_its_id_to_a_create_for_nobody"]);
    run.passed().logged(&["taken", "asked"]);
}
