//! Locks, slots and exclusivity, within a process and between processes.

use std::fs::{self, File};

use session_test::prelude::*;
use session_test::{BoxError, Needs};
use session_test_tests::subject::{pause, pause_blocking};
use session_test_tests::{Running, Sandbox, assert_has};

use crate::files::{Files, Store, holder};

#[session_proxy(manager = Store, id = String)]
pub impl Seats {
    #[shared(external = "seats", slots = 2)]
    fn connect() -> std::io::Result<Store>;

    #[closes]
    async fn remove(&self, id: &str) -> std::io::Result<()>;
}

/// Proxies of managers that live in the process, and have nothing to them but being shared.
macro_rules! local_proxies {
    ($($name:ident: #[$sharing:meta]),*) => {$(
        #[session_proxy(manager = (), id = u32)]
        pub impl $name {
            #[$sharing]
            fn start() {}

            #[cleanup]
            fn forget(&self, _id: &u32) {}
        }
    )*};
}

local_proxies! {
    Left: #[shared],
    Right: #[shared],
    Pair: #[shared(slots = 2)],
    Lazy: #[shared(runtime)]
}

/// Keeps a test from joining the queue until the check gives the cue.
#[derive(Clone)]
struct OnCue;

impl Fixture for OnCue {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self)
    }

    fn needs(_: &mut Needs) {
        pause_blocking("cue");
    }
}

/// Subjects that take these fixtures, and pause at the given point.
macro_rules! holders {
    ($($name:ident($($fixture:ty),*) $([$($option:tt)*])? => $point:literal;)*) => {$(
        #[session_test($($($option)*)?)]
        #[ignore = "a subject"]
        async fn $name($(_: $fixture),*) {
            pause($point).await;
        }
    )*};
}

#[track_caller]
fn admitted(sandbox: &Sandbox, subject: &str) -> Running {
    let run = sandbox.start(&[subject]);
    run.wait_for("in");
    run
}

#[track_caller]
fn queued(sandbox: &Sandbox, subject: &str, reason: &str) -> Running {
    let run = sandbox.launch(&[subject]).without_limits().start();
    run.wait_for_stderr(reason);
    assert!(!run.has_reached("in"));
    run
}

/// Starts one run, in which the first subject is admitted before the others join the queue.
#[track_caller]
fn in_turn(sandbox: &Sandbox, subjects: &[&str]) -> Running {
    let run = sandbox.launch(subjects).without_limits().start();
    run.wait_for("in").resume("cue");
    run
}

#[track_caller]
fn finish(run: Running, points: &[&str]) {
    for point in points {
        run.resume(point);
    }
    run.wait().passed();
}

holders! {
    locks() [lock = "port"] => "in";
    locks_another() [lock = "other"] => "in";
}

#[test]
fn a_lock_holds_across_processes_until_its_holder_is_killed() {
    let sandbox = Sandbox::new();
    let first = admitted(&sandbox, "queueing::locks");
    let reason = format!(
        "for exclusive use of the lock \"port\", held by `queueing::locks` in process {}",
        first.id()
    );
    let second = queued(&sandbox, "queueing::locks", &reason);
    finish(admitted(&sandbox, "queueing::locks_another"), &["in"]);
    first.end_by(libc::SIGKILL);
    finish(second, &["in"]);
}

#[test]
fn a_killed_waiter_leaves_the_queue() {
    let sandbox = Sandbox::new();
    let first = admitted(&sandbox, "queueing::locks");
    let second = queued(&sandbox, "queueing::locks", "has waited");
    let third = queued(&sandbox, "queueing::locks", "has waited");
    second.end_by(libc::SIGKILL);
    finish(first, &["in"]);
    finish(third, &["in"]);
}

#[test]
fn a_rival_that_cannot_be_read_is_waited_for() {
    let sandbox = Sandbox::new();
    finish(admitted(&sandbox, "queueing::locks"), &["in"]);
    let path = sandbox.state().join("queue/unknown.claims2");
    fs::write(&path, "from a later release").unwrap();
    let rival = File::open(path).unwrap();
    rival.lock().unwrap();

    let run = queued(
        &sandbox,
        "queueing::locks",
        "unknown.claims2, which cannot be read",
    );
    rival.unlock().unwrap();
    finish(run, &["in"]);
}

#[test]
fn what_is_held_stays_held_when_the_state_directory_is_removed() {
    const REASON: &str = "has been removed";
    for (holders, subject) in [(1, "queueing::locks"), (2, "queueing::sits")] {
        let sandbox = Sandbox::new();
        let mut first: Vec<_> = (0..holders).map(|_| admitted(&sandbox, subject)).collect();
        let waiting = queued(&sandbox, subject, "has waited");
        // The waiting run may be making the directory again meanwhile.
        fs::rename(sandbox.state(), sandbox.root().join("removed")).unwrap();
        fs::remove_dir_all(sandbox.root().join("removed")).unwrap();

        waiting.wait_for_stderr(REASON);
        waiting.end_by(libc::SIGKILL);
        let newcomer = queued(&sandbox, subject, REASON);
        first.clear();
        newcomer.wait_for("in");
    }
}

holders! {
    sits(Seats) => "in";
}

#[test]
fn slots_hold_across_processes_until_a_holder_is_killed() {
    let sandbox = Sandbox::new();
    let first = admitted(&sandbox, "queueing::sits");
    let _second = admitted(&sandbox, "queueing::sits");
    let third = queued(&sandbox, "queueing::sits", "for a slot of Seats (it has 2)");
    first.end_by(libc::SIGKILL);
    third.wait_for("in");
    queued(&sandbox, "queueing::sits", "for a slot of Seats");
}

holders! {
    shares_files(Files) => "in";
    has_files_alone(Exclusive<Files>) => "in";
}

#[test]
fn exclusivity_holds_across_processes_and_is_not_overtaken() {
    let sandbox = Sandbox::new();
    let first = holder(&sandbox, "a");
    let second = admitted(&sandbox, "queueing::shares_files");
    let alone = queued(
        &sandbox,
        "queueing::has_files_alone",
        "for exclusive use of Files",
    );
    let last = queued(
        &sandbox,
        "queueing::shares_files",
        "for Files, held by `queueing::has_files_alone`",
    );
    first.end_by(libc::SIGKILL);
    finish(second, &["in"]);

    alone.wait_for("in");
    assert!(!last.has_reached("in"));
    assert!(sandbox.sessions().is_empty());
    alone.end_by(libc::SIGKILL);
    finish(last, &["in"]);
}

holders! {
    shares_left(Left) => "in";
    then_has_left_alone(OnCue, Left, Exclusive<Left>) => "alone";
    then_shares_right(OnCue, Right) => "right";
}

#[test]
fn an_exclusive_test_waits_for_holders_of_its_proxy_only() {
    let sandbox = Sandbox::new();
    let subjects = [
        "queueing::shares_left",
        "queueing::then_has_left_alone",
        "queueing::then_shares_right",
    ];
    let run = in_turn(&sandbox, &subjects);
    run.wait_for_stderr("for exclusive use of Left, held by `queueing::shares_left`")
        .wait_for("right");
    assert!(!run.has_reached("alone"));
    run.resume("in");
    run.wait_for("alone");
    finish(run, &["alone", "right"]);
}

holders! {
    then_locks(OnCue) [lock = "port"] => "second";
}

#[test]
fn a_lock_holds_within_a_process() {
    let sandbox = Sandbox::new();
    let run = in_turn(&sandbox, &["queueing::locks", "queueing::then_locks"]);
    run.wait_for_stderr("`queueing::then_locks` has waited")
        .wait_for_stderr("held by `queueing::locks`");
    assert!(!run.has_reached("second"));
    finish(run, &["in", "second"]);
}

holders! {
    locks_briefly() [lock = "port", timeout = "9s"] => "in";
}

#[test]
fn time_in_the_queue_does_not_count() {
    let sandbox = Sandbox::new();
    let first = admitted(&sandbox, "queueing::locks");
    let second = sandbox
        .launch(&["queueing::locks_briefly"])
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.2")
        .start();
    // Scaled, its timeout is 1.8 s.
    second.wait_for_stderr("has waited 2s").resume("in");
    finish(first, &["in"]);
    second.wait().passed();
}

#[session_test]
#[ignore = "a subject"]
async fn asks_late_twice(scope: Scope) {
    scope.fixture::<Left>().await.unwrap();
    pause("in").await;
    scope.fixture::<Right>().await.unwrap();
}

holders! {
    then_has_both_alone(OnCue, Exclusive<Left>, Exclusive<Right>) => "alone";
}

#[test]
fn a_second_late_request_does_not_queue_behind_who_waits_for_the_first() {
    let sandbox = Sandbox::new();
    let run = in_turn(
        &sandbox,
        &["queueing::asks_late_twice", "queueing::then_has_both_alone"],
    );
    run.wait_for_stderr("has waited");
    finish(run, &["in", "alone"]);
}

#[session_test(lock = "port")]
#[ignore = "a subject"]
async fn locks_and_asks_late(scope: Scope) {
    pause("in").await;
    scope.fixture::<Left>().await.unwrap();
    scope.fixture::<Files>().await.unwrap();
}

holders! {
    locks_and_has_files_alone(Exclusive<Files>) [lock = "port"] => "in";
}

#[test]
fn a_late_request_does_not_queue_behind_another_process_that_waits_for_it() {
    let sandbox = Sandbox::new();
    let first = admitted(&sandbox, "queueing::locks_and_asks_late");
    let second = queued(
        &sandbox,
        "queueing::locks_and_has_files_alone",
        "has waited",
    );
    finish(first, &["in"]);
    finish(second, &["in"]);
}

holders! {
    then_locks_and_has_left_alone(OnCue, Exclusive<Left>) [lock = "other"] => "alone";
    locks_both() [lock = "port", lock = "other"] => "in";
}

#[test]
fn a_test_that_waits_for_another_process_holds_nothing_meanwhile() {
    let sandbox = Sandbox::new();
    let first = sandbox
        .launch(&[
            "queueing::locks_and_asks_late",
            "queueing::then_locks_and_has_left_alone",
        ])
        .without_limits()
        .start();
    first.wait_for("in");
    let second = queued(&sandbox, "queueing::locks_both", "has waited");
    first.resume("cue");
    first.wait_for_stderr("has waited");
    second.resume("in");
    finish(first, &["in", "alone"]);
    second.wait().passed();
}

#[session_test]
#[ignore = "a subject"]
async fn asks_late_for_files(scope: Scope) {
    scope.fixture::<Files>().await.unwrap();
}

#[test]
fn an_undeclared_proxy_waits_on_the_tests_own_time() {
    let sandbox = Sandbox::new();
    let _alone = admitted(&sandbox, "queueing::has_files_alone");
    let outcome = sandbox
        .launch(&["queueing::asks_late_for_files"])
        .env("SESSION_TEST_TIMEOUT", "1s")
        .run();
    let report = outcome.failure();
    assert_has(report, "Files, held by `queueing::has_files_alone`");
}
