//! Three hundred tests at once, with every ending on every flavor, against an independent oracle.
//!
//! Their managers always give out the lowest free id. A seed decides each test's way in, and what it
//! does with its sessions, some of which expire. The managers log who really has each id, and the check
//! replays that log without asking the harness anything.

#[macro_use]
#[path = "../support/flavors.rs"]
mod flavors;
mod guards;
mod ways;

use std::collections::BTreeMap;
use std::future::pending;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use session_test::prelude::*;
use session_test_tests::{Outcome, Sandbox};
use tokio::task::yield_now;

use self::guards::{Guard, Pool};
use self::ways::{Way, caller};

const SEED: &str = "SUBJECT_SEED";

async fn use_sessions(scope: &Scope) -> Way {
    let mut hasher = DefaultHasher::new();
    (env::var(SEED).unwrap(), caller()).hash(&mut hasher);
    let mut rng = fastrand::Rng::with_seed(hasher.finish());
    let seats = Way::choose(scope, &mut rng).await;

    let mut open = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let delay = Duration::from_millis(rng.u64(..20));
        open.extend(seats.open(delay, rng.u8(..8) != 0).await);
        if rng.bool()
            && let Some(id) = open.pop()
        {
            seats.close(id).await;
        }
    }
    open.sort();
    assert_eq!(seats.ids(), open);
    for id in open {
        if rng.u8(..3) == 0 {
            seats.slots().free(id, "vanish");
        }
    }
    seats
}

/// Each ending, and the cause that its report gives if it fails.
const ENDINGS: [(&str, Option<&str>); 18] = [
    ("returns", None),
    ("finishes_early", None),
    ("returns_during_a_create", None),
    ("creates_in_teardown", None),
    ("panics_as_expected", None),
    ("leaves_a_guard_in_a_task", None),
    ("leaves_a_guard_on_a_thread", None),
    ("leaves_a_guard_in_a_fixture", None),
    ("waits_for_a_dead_task", Some("in a task")),
    ("waits_for_a_dead_thread", Some("on a thread")),
    ("has_a_child_that_crashes", Some("SIGSEGV")),
    ("returns_an_error", Some("returned an error")),
    ("panics", Some("boom")),
    ("leaves_a_panicked_task", Some("nobody joined")),
    ("has_a_step_that_panics", Some("teardown failed")),
    ("has_a_step_that_fails", Some("teardown failed")),
    ("hangs", Some("timed out")),
    ("blocks", Some("timed out")),
];

macro_rules! every_ending {
    ($($copy:ident),*) => {
        const COPIES: &[&str] = &[$(stringify!($copy)),*];

        $(mod $copy {
            use super::*;

            subjects!(
                #[session_test]
                async fn returns(scope: Scope) {
                    use_sessions(&scope).await;
                }

                #[session_test]
                async fn finishes_early(scope: Scope) {
                    use_sessions(&scope).await.finish().await;
                }

                #[session_test]
                async fn returns_during_a_create(scope: Scope) {
                    let seats = use_sessions(&scope).await;
                    scope.spawn(async move { seats.open(Duration::ZERO, true).await });
                    yield_now().await;
                }

                #[session_test]
                async fn creates_in_teardown(scope: Scope) {
                    let seats = use_sessions(&scope).await;
                    scope.defer(async move { seats.open(Duration::ZERO, true).await });
                }

                #[session_test]
                #[should_panic(expected = "boom")]
                async fn panics_as_expected(scope: Scope) {
                    use_sessions(&scope).await;
                    panic!("boom");
                }

                #[session_test]
                async fn leaves_a_guard_in_a_task(scope: Scope) {
                    let guard = Guard::open(use_sessions(&scope).await).await;
                    tokio::spawn(async move {
                        let _guard = guard;
                        pending::<()>().await;
                    });
                }

                #[session_test]
                async fn leaves_a_guard_on_a_thread(scope: Scope) {
                    let thread = guards::thread_that_outlasts_the_closes(&scope);
                    thread.send(Guard::open(use_sessions(&scope).await).await).unwrap();
                }

                #[session_test]
                async fn leaves_a_guard_in_a_fixture(scope: Scope, pool: Pool) {
                    let guard = Guard::open(use_sessions(&scope).await).await;
                    pool.lock().unwrap().push(guard);
                }

                #[session_test]
                async fn waits_for_a_dead_task(scope: Scope) {
                    use_sessions(&scope).await;
                    tokio::spawn(scope.bind(async { panic!("in a task") }));
                    pending::<()>().await;
                }

                #[session_test]
                async fn waits_for_a_dead_thread(scope: Scope) {
                    use_sessions(&scope).await;
                    thread::spawn(|| panic!("on a thread"));
                    pending::<()>().await;
                }

                #[session_test]
                async fn has_a_child_that_crashes(scope: Scope) {
                    use_sessions(&scope).await;
                    let mut command = Command::new("sh");
                    command.args(["-c", "ulimit -c 0; kill -SEGV $$"]);
                    let process = format!("/proc/{}", scope.spawn_child(command).unwrap().id());
                    wait_for_removal(process).await.unwrap();
                }

                #[session_test]
                async fn returns_an_error(scope: Scope) -> Result<(), u32> {
                    use_sessions(&scope).await;
                    Err(7)
                }

                #[session_test]
                async fn panics(scope: Scope) {
                    use_sessions(&scope).await;
                    panic!("boom");
                }

                #[session_test]
                async fn leaves_a_panicked_task(scope: Scope) {
                    use_sessions(&scope).await;
                    let task = scope.spawn(async { panic!("in a task") });
                    wait_until("its end", || task.is_finished()).await.unwrap();
                }

                #[session_test]
                async fn has_a_step_that_panics(scope: Scope) {
                    use_sessions(&scope).await;
                    scope.defer(async { panic!("in a step") });
                }

                #[session_test]
                async fn has_a_step_that_fails(scope: Scope) {
                    use_sessions(&scope).await;
                    scope.defer(async { Err::<(), _>("in a step") });
                }

                #[session_test(timeout = "500ms")]
                async fn hangs(scope: Scope) {
                    use_sessions(&scope).await;
                    pending::<()>().await;
                }

                #[session_test(timeout = "500ms")]
                async fn blocks(scope: Scope) {
                    use_sessions(&scope).await;
                    thread::sleep(Duration::MAX);
                }
            );
        })*
    };
}

every_ending!(first, second, third);

#[test]
fn every_verdict_and_every_close_agrees_with_the_oracle() {
    let mut causes = BTreeMap::new();
    for copy in COPIES {
        for (ending, cause) in ENDINGS {
            for flavor in flavors::EVERY {
                causes.insert(format!("{copy}::{ending}::{flavor}"), cause);
            }
        }
    }
    let tests: Vec<_> = causes.keys().map(String::as_str).collect();
    assert!(tests.len() >= 300);

    for seed in ["1", "2", "3"] {
        println!("seed {seed}");
        let sandbox = Sandbox::new();
        // The scale keeps a slow machine from turning a grace period into a lost thread.
        let launch = sandbox
            .launch(&tests)
            .envs(&[(SEED, seed), ("SESSION_TEST_TIMEOUT_SCALE", "3")]);
        let run = with_two_cores_busy(|| launch.run());
        check_verdicts(&run, &causes);
        check_closes(&sandbox.log());
    }
}

fn with_two_cores_busy<T>(work: impl FnOnce() -> T + Send) -> T
where
    T: Send,
{
    let is_done = AtomicBool::new(false);
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let outcome = threads.spawn(work).join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap()
    })
}

fn check_verdicts(run: &Outcome, causes: &BTreeMap<String, Option<&str>>) {
    for (test, cause) in causes {
        let Some(cause) = cause else {
            run.test_passed(test);
            continue;
        };
        let output = run.failure_of(test);
        let reported = output
            .lines()
            .find(|line| line.trim_start().starts_with("cause: "));
        assert!(
            reported.is_some_and(|line| line.contains(cause)),
            "{test}: {output}"
        );
    }
}

/// Each session must end once, and by the hand of the test that it was given to.
fn check_closes(log: &[String]) {
    let mut holders = BTreeMap::new();
    let mut vanished = Vec::new();
    let mut reused_after_vanishing = 0;
    for line in log {
        let [event, id, test] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if event == "open" {
            assert_eq!(holders.insert(id, test), None, "{line}");
            reused_after_vanishing += usize::from(vanished.contains(&id));
        } else {
            assert_eq!(holders.remove(id), Some(test), "{line}");
        }
        if event == "vanish" {
            vanished.push(id);
        }
    }
    assert!(holders.is_empty(), "left open: {holders:?}");
    assert!(reused_after_vanishing > 20, "ids were hardly reused");
}
