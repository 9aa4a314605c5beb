//! `Scope`, its tasks and threads, and fixtures of one's own.

use std::future::pending;
use std::net::TcpStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc;
use std::{fs, thread};

use session_test::prelude::*;
use session_test::{BoxError, Error, Needs, Task, Thread};

use crate::support::{TestResult, passes, subject};

#[derive(Clone)]
struct Config(PathBuf);

impl Fixture for Config {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        let project: Result<ProjectDir, Error> = scope.fixture().await;
        Ok(Self(project?.write(scope.unique("config"), "port = 0")))
    }

    fn needs(needs: &mut Needs) {
        needs.fixture::<ProjectDir>();
        needs.lock("first-release config");
    }
}

/// It has no `needs`, is not `Sync`, and its set-up is not `Send`.
#[derive(Clone)]
struct Minimal(std::cell::Cell<u8>);

impl Fixture for Minimal {
    #[expect(clippy::future_not_send, reason = "a set-up need not be `Send`")]
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        let value = Rc::new(7);
        tokio::task::yield_now().await;
        Ok(Self((*value).into()))
    }
}

#[session_test]
async fn a_test_has_one_instance_of_each_fixture(
    scope: Scope,
    config: Config,
    project: ProjectDir,
    minimal: Minimal,
) -> TestResult {
    assert!(config.0.starts_with(&project));
    assert_eq!(scope.fixture::<Config>().await?.0, config.0);
    assert_eq!(minimal.0.get(), 7);
    Ok(())
}

#[session_test]
fn names_and_ports_are_the_tests_own(scope: Scope) -> TestResult {
    let name: String = scope.unique("job");
    assert!(name.starts_with("job"));
    assert_ne!(name, scope.unique(String::from("job")));
    assert_eq!(
        scope.test_name(),
        "scope::names_and_ports_are_the_tests_own"
    );

    let listener = scope.listener()?;
    let client = TcpStream::connect(listener.local_addr()?)?;
    assert_eq!(listener.accept()?.1, client.local_addr()?);
    Ok(())
}

#[session_test]
async fn tasks_are_joined_or_aborted(scope: Scope) -> TestResult {
    let task: Task<bool> = scope.spawn(async { Scope::current().is_some() });
    assert!(task.await?);

    let endless = scope.spawn(pending::<()>());
    assert!(!endless.is_finished());
    endless.abort();
    assert!(endless.await.unwrap_err().is_cancelled());
    Ok(())
}

#[session_test]
fn threads_are_joined(scope: Scope) -> TestResult {
    let (sender, receiver) = mpsc::channel();
    let thread: Thread<u8> = scope.spawn_thread(move || receiver.recv().unwrap());
    assert!(!thread.is_finished());
    sender.send(7)?;
    let joined: thread::Result<u8> = thread.join();
    assert_eq!(joined.unwrap(), 7);
    Ok(())
}

#[session_test]
fn a_bound_future_has_the_scope_on_any_runtime(scope: Scope) {
    let bound = scope.bind(async { Scope::current() });
    let elsewhere = thread::spawn(|| {
        assert!(Scope::current().is_none());
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(bound)
    });
    let current = elsewhere.join().unwrap().unwrap();
    assert_eq!(current.test_name(), scope.test_name());
}

#[session_test]
fn deferred_steps_run_newest_first(project: ProjectDir) {
    passes(&mut subject(&project, "scope::subjects::defers"));
    assert_eq!(project.read("last"), "newest");
}

mod subjects {
    use super::*;

    #[session_test]
    #[ignore = "a subject"]
    fn defers(scope: Scope) {
        scope.defer(async { fs::rename("first", "last") });
        scope.defer(async { fs::write("first", "newest").unwrap() });
    }
}
