//! When threads or descriptors run out, tests may fail. The run still ends, its sessions are closed,
//! and later tests recover.

use std::fs::File;
use std::sync::{Barrier, Once};
use std::time::Duration;

use session_test::prelude::*;
use session_test::{BoxError, Needs};
use session_test_tests::subject::{log, outside};
use session_test_tests::{Outcome, Sandbox};

use crate::files::Files;
use crate::sys::{self, Resource};

/// Asks for all that the harness makes on first use.
async fn use_everything(scope: &Scope) -> anyhow::Result<()> {
    let never = wait_for_file(outside().join("never")).timeout(Duration::from_millis(20));
    assert!(never.await.unwrap_err().is_timeout());
    let project = scope.fixture::<ProjectDir>().await;
    let files = scope.fixture::<Files>().await;
    let child = scope.spawn_child(std::process::Command::new("true"));
    project?.write("file", "");
    files?.create()?;
    child?.wait_for_exit().await?;
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
async fn a_has_no_descriptors(scope: Scope) {
    let _limit = sys::limit(Resource::Descriptors, 128);
    let _all: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    use_everything(&scope).await.unwrap_err();
}

#[session_test]
#[ignore = "a subject"]
async fn a_has_no_threads(scope: Scope) {
    sys::leave_root(outside().parent().unwrap());
    let _limit = sys::limit(Resource::Threads, 1);
    use_everything(&scope).await.unwrap_err();
}

#[session_test]
#[ignore = "a subject"]
async fn b_has_them_again(scope: Scope) -> anyhow::Result<()> {
    use_everything(&scope).await
}

#[test]
fn a_shortage_is_not_remembered() {
    for earlier in [
        "shortages::a_has_no_descriptors",
        "shortages::a_has_no_threads",
    ] {
        let launch = Sandbox::new().launch(&["shortages::b_has_them_again", earlier]);
        launch.one_at_a_time().run().passed().left(&[]);
    }
}

#[session_test]
#[ignore = "a subject"]
async fn runs_out_before_teardown(scope: Scope, files: Files) {
    files.create().unwrap();
    // With a task alive, teardown would like a second thread.
    scope.spawn(std::future::pending::<()>());
    scope.defer(async { log("torn down") });
    sys::leave_root(outside().parent().unwrap());
    std::mem::forget(sys::limit(Resource::Threads, 1));
}

#[test]
fn teardown_needs_no_new_thread() {
    let run = Sandbox::new().run(&["shortages::runs_out_before_teardown"]);
    run.test_passed(run.subject())
        .logged(&["torn down"])
        .left(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn keeps_every_descriptor(files: Files) {
    files.create().unwrap();
    files.create().unwrap();
    std::mem::forget(sys::limit(Resource::Descriptors, 128));
    while let Ok(file) = File::open("/dev/null") {
        std::mem::forget(file);
    }
}

#[test]
fn teardown_needs_no_new_descriptor() {
    let run = Sandbox::new().run(&["shortages::keeps_every_descriptor"]);
    run.test_passed(run.subject()).left(&[]);
}

const CROWD: usize = 16;

/// Sets the limit once libtest has started all its threads, and before any test has begun.
#[derive(Clone)]
struct Limited;

impl Fixture for Limited {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self)
    }

    fn needs(_: &mut Needs) {
        static ALL_HERE: Barrier = Barrier::new(CROWD);
        static LIMIT: Once = Once::new();
        ALL_HERE.wait();
        LIMIT.call_once(|| {
            sys::leave_root(outside().parent().unwrap());
            let limit = match std::env::var("SUBJECT_LIMIT").unwrap().as_str() {
                "threads" => sys::limit(Resource::Threads, 40),
                _ => sys::limit(Resource::Descriptors, 64),
            };
            std::mem::forget(limit);
        });
    }
}

macro_rules! crowd {
    ($($name:ident)*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];

        $(mod $name {
            use super::*;

            #[session_test]
            #[ignore = "a subject"]
            async fn current_thread(_: Limited, scope: Scope) -> anyhow::Result<()> {
                use_everything(&scope).await
            }

            #[session_test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "a subject"]
            async fn multi_thread(_: Limited, scope: Scope) -> anyhow::Result<()> {
                use_everything(&scope).await
            }

            #[session_test(flavor = "shared", lock = "crowd")]
            #[ignore = "a subject"]
            async fn shared(_: Limited, scope: Scope) -> anyhow::Result<()> {
                use_everything(&scope).await
            }

            #[session_test]
            #[ignore = "a subject"]
            fn sync(_: Limited, scope: Scope) -> anyhow::Result<()> {
                tokio::runtime::Handle::current().block_on(use_everything(&scope))
            }
        })*
    };
}

crowd!(first second third fourth);

#[test]
fn a_crowd_under_a_low_limit_ends_and_leaves_nothing() {
    let mut tests = Vec::new();
    for name in NAMES {
        for flavor in ["current_thread", "multi_thread", "shared", "sync"] {
            tests.push(format!("shortages::{name}::{flavor}"));
        }
    }
    let tests: Vec<_> = tests.iter().map(String::as_str).collect();
    for resource in ["threads", "descriptors"] {
        let sandbox = Sandbox::new();
        let run = sandbox.launch(&tests).env("SUBJECT_LIMIT", resource).run();
        assert_eq!(sandbox.sessions(), [""; 0], "{run}");
        for test in &tests {
            assert_passed_or_names_the_shortage(&run, test);
        }
    }
}

fn assert_passed_or_names_the_shortage(run: &Outcome, test: &str) {
    if run.stdout.contains(&format!("test {test} ... ok")) {
        return;
    }
    let output = run.failure_of(test);
    let causes = ["Too many open files", "Resource temporarily unavailable"];
    assert!(
        causes.iter().any(|cause| output.contains(cause)),
        "{output}"
    );
}

#[session_fixture(Greeting, shared)]
fn greeting() -> std::io::Result<usize> {
    log("start");
    let socket = std::net::UdpSocket::bind("127.0.0.1:0")?;
    socket.set_read_timeout(Some(Duration::from_millis(1)))?;
    socket.recv(&mut [0])
}

#[session_test]
#[ignore = "a subject"]
fn gets_no_greeting(_greeting: Greeting) {}

#[test]
fn a_sockets_timeout_is_no_shortage() {
    let run = Sandbox::new().run(&["shortages::gets_no_greeting"]);
    run.failed("failed to start").logged(&["start"]);
}
